// What a person takes for a value's label: the header above it, and the words beside it. Both go by where they are drawn.

const LONGEST_LABEL = 80;
const HEADINGS = "h1, h2, h3, h4, h5, h6, caption, [role=heading]";

const across = (one, other) => Math.min(one.right, other.right) - Math.max(one.left, other.left);
const down = (one, other) => Math.min(one.bottom, other.bottom) - Math.max(one.top, other.top);
const isLevel = (one, other) => down(one, other) > Math.min(one.height, other.height) * 0.4;
const isInLine = (one, other) => across(one, other) > Math.min(one.width, other.width) * 0.5;
const isCell = (element) => styleOf(element).display === "table-cell";
const blockOf = (run) => closest(run.element, (at) => !/^(inline|contents)$/.test(styleOf(at).display));
const blockBox = (run) => boxes.get(blockOf(run));
const textOf = (chosen) => chosen.map((run) => run.text).join(" ");
const shownText = (element) => textOf(runsIn(element).slice(0, 12).filter(isShown));
const laidOutIn = (element) => [...element.children].filter((child) => boxes.get(child)?.width > 0);

function headersOver(place) {
  const [run] = place.runs, cell = closest(run.element, isCell);
  const table = cell && closest(cell, (at) => /^(inline-)?table$/.test(styleOf(at).display));
  const inTable = table ? tableHeaders(cell, table) : [];
  return inTable.some((label) => label.isFirm) ? inTable : [...inTable, ...gridHeaders(place)];
}

const tables = new Map();

function rowsOf(table) {
  if (!tables.has(table)) {
    const isRow = (element) => styleOf(element).display === "table-row";
    const rows = laidOutIn(table).flatMap((part) => (isRow(part) ? part : laidOutIn(part).filter(isRow)));
    const isHeader = (row) => row.parentElement.localName === "thead" || !row.querySelector(":scope > :not(th):not(:empty)");
    const wide = rows.filter((row) => row.children.length > 1 || row.parentElement.localName === "thead");
    tables.set(table, { rows: wide, headers: wide.filter(isHeader) });
  }
  return tables.get(table);
}

function tableHeaders(cell, table) {
  const box = boxes.get(cell), { rows, headers } = rowsOf(table), isAbove = (row) => boxes.get(row).top < box.top - 1;
  const textIn = (row) => laidOutIn(row).filter((at) => isInLine(boxes.get(at), box)).map(shownText).join(" ");
  const levels = headers.filter(isAbove);
  // A long table may repeat its header, or start another.
  const start = levels.findLastIndex((row, n) => n === 0 || rows[rows.indexOf(row) - 1] !== levels[n - 1]);
  const texts = levels.slice(Math.max(start, 0)).map(textIn).filter(Boolean);
  const isPlain = table.localName === "table";
  if (texts.length) return [{ texts: [texts.join(" "), ...texts], side: "under", isFirm: true, isPlain }];
  const unmarked = rows.slice(0, 2).filter(isAbove).map(textIn);
  return unmarked.filter((text) => !isFigure(text)).map((text) => ({ texts: [text], side: "under" }));
}

// Blocks laid out as a table: the value has a cell in a line, and a line of words stands at the top of its column.
function gridHeaders(place) {
  const besideOf = (element) => {
    const box = boxes.get(element), isBeside = (other) => isLevel(box, other) && across(box, other) < 2;
    const near = [element.previousElementSibling, element.nextElementSibling];
    return near.some((other) => boxes.has(other) && isBeside(boxes.get(other)));
  };
  const cellOf = (run, most) => closest(blockOf(run), (at) => sizeOf(at) <= most && besideOf(at));
  const cell = cellOf(place.runs[0], place.runs.length + 2);
  if (!cell) return [];
  const box = boxes.get(cell), labels = [];
  for (const scope of [...upFrom(cell.parentElement)].slice(0, 5)) {
    const { from, to } = spans.get(scope);
    for (const run of runs.slice(from, Math.min(to, from + 40))) {
      const top = run.isLaidOut && run.box.bottom <= box.top + 1 && cellOf(run, 3);
      if (!top || !isInLine(boxes.get(top), box) || boxes.get(top).width > 2 * box.width + 40 || !isShown(run)) continue;
      const line = laidOutIn(top.parentElement).slice(0, 30).filter((at) => isLevel(boxes.get(at), boxes.get(top)));
      const isWords = line.every((at) => !runsIn(at).some((part) => isFigure(part.text)));
      // Else it is the first of a row of cards, and its words are that card's own.
      const isOwnLine = top.parentElement !== cell.parentElement || sizeOf(cell) === place.runs.length;
      if (isWords && isOwnLine && !top.closest("nav")) labels.push({ texts: [shownText(top)], side: "under" });
      break;
    }
    if (labels.length) break;
  }
  return labels;
}

function labelFrom(parts, side) {
  const last = parts.at(-1), texts = parts.map((_, n) => textOf(parts.slice(n)));
  const isFirm = last.text.endsWith(":") || Boolean(last.element.closest("dt, th, label"));
  return { texts: side === "beside" ? texts.reverse() : texts.slice(0, 1), side, isFirm };
}

// The words that end with this run, on its line and in its block.
function phraseTo(run, stopsAtFigures) {
  const parts = [run];
  for (const other of runs.slice(Math.max(0, run.id - 4), run.id).reverse()) {
    if (!other.isLaidOut || blockOf(other) !== blockOf(run) || !isLevel(other.box, run.box)) break;
    if (stopsAtFigures && isFigure(other.text)) break;
    if (isShown(other)) parts.unshift(other);
  }
  return parts;
}

function nearest(candidates, gap) {
  const sorted = candidates.sort((one, other) => Math.round(gap(one) - gap(other)) || other.id - one.id);
  return sorted.slice(0, 8).find(isShown);
}

// The smallest block around the value that has something before it decides, so the next card's words do not count.
function labelsBeside(place, record) {
  if (hasWords(place.before)) {
    const text = place.before.split(/[|·•;]|\. /).at(-1);
    return [{ texts: [text], side: "beside", isFirm: text.endsWith(":") }];
  }
  const first = place.runs.find(isShown) ?? place.runs[0], last = place.runs.at(-1);
  const labels = hasWords(place.after) ? [{ texts: [place.after], side: "before" }] : [];
  for (const scope of [...upFrom(first.element)].slice(0, 8)) {
    const drawn = /^"(.*\p{L}.*)"$/u.exec(getComputedStyle(scope, "::before").content);
    if (drawn) return [{ texts: [drawn[1]], side: "beside" }, ...labels];
    const { from, to } = spans.get(scope), isOther = (run) => run.isLaidOut && hasWords(run.text) && !place.runs.includes(run);
    const others = runs.slice(Math.max(from, first.id - 60), Math.min(to, last.id + 60)).filter(isOther);
    const cell = closest(first.element, isCell), box = cell && !cell.contains(scope) ? boxes.get(cell) : first.box;
    const flowsOn = (run) => run === others.findLast((o) => o.id < first.id) && blockOf(run) === blockOf(first) &&
      first.box.top - run.box.bottom < first.box.height;
    const left = nearest(others.filter((run) => isLevel(run.box, box) && run.box.right <= box.left + 2), (run) => -run.box.right);
    const right = nearest(others.filter((run) => isLevel(run.box, box) && run.box.left >= box.right - 2), (run) => run.box.left);
    const inColumn = others.filter((run) => isInLine(blockBox(run), blockBox(first)) && !isLevel(run.box, first.box));
    const above = nearest(inColumn.filter((run) => run.box.top < first.box.top), (run) => -run.box.bottom);
    const below = nearest(inColumn.filter((run) => run.box.top > first.box.top), (run) => run.box.top);
    const isRightToLeft = styleOf(scope).direction === "rtl";
    const [leading, trailing] = isRightToLeft ? [right, left] : [left, right];
    const before = leading ?? others.filter(flowsOn).find(isShown) ?? above;
    if (!before || hasCaptions([...others, first], isRightToLeft)) {
      // A figure may have a caption. Words over other words are more often a title, and a colon points forward.
      const isCaption = (run) => run && !run.text.endsWith(":") && (isFigure(first.text) || others.length === 1);
      if (isCaption(below)) labels.push({ texts: [shownText(blockOf(below)), below.text], side: "over" });
      if (isCaption(trailing)) labels.push({ texts: [trailing.text], side: "before" });
      if (before || (below && !isFigure(below.text))) return labels;
    } else {
      const isAbove = before === above && blockOf(before) !== blockOf(first);
      const label = labelFrom(phraseTo(before, before === leading), isAbove || before !== leading ? "under" : "beside");
      // A row's header names the figures in it, however far along they are.
      const head = cell && scope === cell.parentElement && laidOutIn(scope)[0];
      return [label, ...labels, ...(head && head !== cell ? [{ texts: [shownText(head)], side: "beside" }] : [])];
    }
    if (scope === record) break;
  }
  return labels;
}

// Figure, words, figure, words: each label comes after its value.
function hasCaptions(group, isRightToLeft) {
  if (group.length > 24 || group.length % 2) return false;
  const along = (one, other) => (one.left - other.left) * (isRightToLeft ? -1 : 1);
  const inOrder = group.sort(({ box: one }, { box: other }) => (isLevel(one, other) ? along(one, other) : one.top - other.top));
  return inOrder.every((run, n) => isFigure(run.text) === (n % 2 === 0));
}

function labelsOf(place, record) {
  const labels = [...headersOver(place), ...labelsBeside(place, record)];
  const fits = (text) => text && text.length <= LONGEST_LABEL;
  const short = labels.map((label) => ({ ...label, texts: label.texts.map(tidy).filter(fits) }));
  return short.filter((label) => label.texts.length).sort((one, other) => Boolean(other.isFirm) - Boolean(one.isFirm));
}

// Over the whole list, so not the title of this card or of the one before.
function headingOver(record) {
  for (const at of upFrom(record)) {
    let before = at.previousElementSibling;
    for (let steps = 0; before && steps < 400; before = before.previousElementSibling, steps++) {
      const text = before.matches(HEADINGS) && shownText(before);
      if (text) return text;
    }
  }
  return "";
}
