// Finds the claimed rows by their values, reports what is seen there, and outlines it. Python does the judging.

const MOST_PLACES = 12;
const MOST_NEIGHBOURS = 60;
// A script would switch them on.
const LATE_STYLES = "link[onload]:is([as=style], [media=print])";
const isWhole = (place) => !hasWords(place.after) && (!hasWords(place.before) || place.before.endsWith(":"));

function around(places, run, count) {
  const next = places.findIndex((place) => place.runs[0].id >= run.id), at = next < 0 ? places.length : next;
  return places.slice(Math.max(0, at - count), at + count);
}

// How much text the smallest element with both of them holds.
const distance = (one, other) => sizeOf(closest(one.element, (at) => at.contains(other.element)));

// Where the row's values stand closest together. Of two copies of a page's list, the one that is shown.
function anchorOf(values) {
  const all = values.map(placesOf).filter((places) => places.length).sort((one, other) => one.length - other.length);
  const tried = all.filter((places, n) => n === 0 || places.length <= MOST_PLACES).flatMap((places) => places.slice(0, 200));
  const gap = (run, places) => Math.min(...around(places, run, 2).map((place) => distance(run, place.runs[0])));
  const cost = ({ runs: [run] }) => all.reduce((sum, places) => sum + Math.log(gap(run, places)), 0);
  const ranked = tried.map((place) => [cost(place) + (isWhole(place) ? 0 : 0.5), place]).sort(([one], [other]) => one - other);
  const close = ranked.filter(([sum]) => sum <= ranked[0][0] + all.length).slice(0, 30);
  return (close.find(([, place]) => !faultOfPlace(place)) ?? ranked[0])?.[1].runs[0];
}

// The largest element that holds this row and no other. Rows come in pairs of neighbours, so that is the row itself.
function recordOf(anchor, anchors) {
  const others = anchors.filter((other) => other && other !== anchor);
  const isShared = (at) => others.some((other) => at.contains(other.element));
  return closest(anchor.element, (at) => !at.parentElement || isShared(at.parentElement));
}

function isInRow(run, { anchor, record }) {
  if (record.contains(run.element)) return true;
  // A row with no element of its own: cells of one grid, a cell that spans rows, or a dt and its dd.
  const cell = closest(run.element, isCell) ?? blockOf(run), own = closest(anchor.element, isCell) ?? blockOf(anchor);
  const holder = record.parentElement, isLoose = sizeOf(record) <= 3 && Math.abs(run.id - anchor.id) <= 12;
  if (!holder?.contains(run.element)) return false;
  const isSideBySide = isLevel(boxes.get(cell), boxes.get(own)) && (isCell(cell) || sizeOf(record) <= 3);
  const part = closest(run.element, (at) => at.parentElement === holder);
  return isSideBySide || (isLoose && (!run.isLaidOut || part?.localName !== record.localName));
}

// Pence in small print, which the value lacks.
function restOf(place) {
  const last = place.runs.at(-1), next = runs[last.id + 1];
  if (place.after || !/\d$/.test(last.text) || !next?.isLaidOut || blockOf(next) !== blockOf(last)) return "";
  const touches = down(next.box, last.box) > 0 && Math.abs(next.box.left - last.box.right) < 2;
  return touches && /^[.,]\d/.test(next.text) && isShown(next) ? next.text : "";
}

const blockAround = (run) => closest(run.element, (at) => sizeOf(at) > 8) ?? document.body;
const reported = [];

function report(place, row) {
  const fault = faultOfPlace(place), inRow = !row || isInRow(place.runs[0], row);
  const record = row && inRow && sizeOf(row.record) > place.runs.length ? row.record : null;
  return {
    id: reported.push(place) - 1,
    text: textOf(place.runs).slice(0, 300),
    fault,
    isWhole: isWhole(place),
    inRow,
    inOtherRow: !inRow && row.all.some((other) => other?.record.contains(place.runs[0].element)),
    title: place.runs[0].element.closest(HEADINGS)?.localName ?? "",
    rest: fault ? "" : restOf(place),
    labels: fault ? [] : labelsOf(place, record),
    heading: fault ? "" : headingOver(row && inRow ? row.record : blockAround(place.runs[0])),
  };
}

function sightingsOf(value, row, stems) {
  const places = placesOf(value);
  if (row) {
    const own = around(places, row.anchor, MOST_PLACES).filter((place) => isInRow(place.runs[0], row));
    return (own.length ? own : around(places, row.anchor, 1)).map((place) => report(place, row));
  }
  const nearLabel = ({ runs: [run] }) => mentions(textOf(runs.slice(Math.max(0, run.id - 3), run.id + 4)), stems);
  const rank = (place) => 4 * nearLabel(place) + 2 * isWhole(place) + place.runs[0].isLaidOut;
  return places.toSorted((one, other) => rank(other) - rank(one)).slice(0, MOST_PLACES).map((place) => report(place, null));
}

const mentions = (text, stems) => stems.some((stem) => text.toLowerCase().includes(stem));

// The texts that may stand under one of the believed labels, in a row or else anywhere.
function neighboursOf(row, stems) {
  const near = (run, count) => runs.slice(Math.max(0, run.id - 1), run.id + count);
  const named = () => runs.filter((run) => run.isLaidOut && run.text.length <= LONGEST_LABEL && mentions(run.text, stems));
  const inRow = () => runs.slice(Math.max(0, row.anchor.id - 40), row.anchor.id + 40).filter((run) => isInRow(run, row));
  const underHeader = (run) => {
    const line = closest(run.element, isCell)?.parentElement;
    return line ? runs.slice(spans.get(line).to, spans.get(line).to + sizeOf(line) + 2) : [];
  };
  const chosen = new Set(row ? inRow() : named().slice(0, 30).flatMap((run) => [...near(run, 4), ...underHeader(run)]));
  const worded = [...chosen].filter((run) => run.isLaidOut && hasWords(run.text)).slice(0, row ? MOST_NEIGHBOURS : 200);
  return worded.filter(isShown).map((run) => {
    const [, before = "", text = run.text] = /^([^:\d]{2,40}:)\s*(\S.*)/.exec(run.text) ?? [];
    return { ...report({ runs: [run], before, after: "" }, row), text: text.slice(0, 300) };
  });
}

function look({ rows, isList, stems }) {
  prepare();
  measure();
  const anchors = rows.map((values) => (isList ? anchorOf(values.filter(Boolean)) : undefined));
  const places = anchors.map((anchor) => (anchor ? { anchor, record: recordOf(anchor, anchors) } : null));
  for (const place of places.filter(Boolean)) place.all = places;
  const scripts = [...document.scripts].filter((script) => /^$|script|module/i.test(script.type));
  return {
    rows: rows.map((values, n) => ({
      sightings: values.map((value, field) => (value ? sightingsOf(value, places[n], stems[field]) : [])),
      neighbours: places[n] ? neighboursOf(places[n]) : [],
    })),
    elsewhere: neighboursOf(null, stems.flat()),
    hasScripts: scripts.length > 0,
    hasLateStyles: Boolean(document.querySelector(LATE_STYLES) && !document.querySelector("noscript link")),
  };
}

let frames;

// A value that is not drawn has its outline on the nearest element that is.
function outline({ marks, focus }) {
  frames?.remove();
  const drawn = (run) => (run.isLaidOut && faultOf(run)?.why !== "off-screen" ? run : null);
  const [first] = reported[focus]?.runs ?? [];
  const near = first && (drawn(first) ?? runs.slice(0, first.id).findLast(isShown));
  if (near) {
    scrollTo(near);
    const [line] = linesOf(near);
    window.scrollBy({ top: line.top - innerHeight / 3, behavior: "instant" });
    for (const cover of document.elementsFromPoint(line.left + 2, linesOf(near)[0].top + 2)) {
      const banner = bannerOf(cover, near);
      banner?.style.setProperty("opacity", "0.1", "important");
    }
  }
  frames = document.documentElement.appendChild(document.createElement("catalog-outlines"));
  for (const [id, colour] of marks) {
    const parts = reported[id].runs.filter(drawn), range = document.createRange();
    if (parts.length) range.setStartBefore(parts[0].node), range.setEndAfter(parts.at(-1).node);
    const isDrawn = (at) => boxes.get(at).width > 0 && boxes.get(at).right > 0;
    const box = (parts.length ? range : closest(reported[id].runs[0].element, isDrawn))?.getBoundingClientRect();
    if (!box) continue;
    frames.appendChild(document.createElement("catalog-outline")).style.cssText = `all: initial; position: fixed;
      z-index: 2147483647; left: ${box.left}px; top: ${box.top}px; width: ${box.width}px; height: ${box.height}px;
      outline: 2px ${parts.length ? "solid" : "dashed"} ${colour}; outline-offset: 1px`;
  }
}

return { look, outline };
