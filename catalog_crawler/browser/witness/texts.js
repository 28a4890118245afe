// The page's text nodes, where each is drawn, and where a value is written. No selector of the source is known here.

const NO_TEXT = "script, style, template, noscript, head";
const styles = new Map();
const styleOf = (element) => styles.get(element) ?? styles.set(element, getComputedStyle(element)).get(element);
const tidy = (text) => text.replace(/\s+/g, " ").trim();
const squeezed = (text) => text.replace(/[\s\u0085\u001c-\u001f]+/g, "");
const hasWords = (text) => /[\p{L}\p{N}]/u.test(text);
const isFigure = (text) => /^[^\p{L}\p{N}]{0,3}\p{N}/u.test(text);
const isMarkedHidden = (element) =>
  element.hasAttribute("hidden") || /display\s*:\s*none|visibility\s*:\s*hidden/i.test(element.getAttribute("style"));

function* upFrom(element) {
  for (let at = element; at; at = at.parentElement) yield at;
}

function closest(element, test) {
  for (const at of upFrom(element)) if (test(at)) return at;
  return null;
}

function rangeOf(node) {
  const range = document.createRange();
  range.selectNodeContents(node);
  return range;
}

// What a person gets by waiting a moment, scrolling, or opening a fold.
function prepare() {
  const sheet = new CSSStyleSheet();
  sheet.replaceSync("*, ::before, ::after { pointer-events: auto !important; scroll-snap-type: none !important; }");
  document.adoptedStyleSheets = [sheet];
  for (const element of document.querySelectorAll("*")) {
    element.removeAttribute("inert");
    if (element.localName === "details") element.removeAttribute("name"), (element.open = true);
  }
  const lazy = [...document.querySelectorAll("*")].filter((element) => styleOf(element).contentVisibility === "auto");
  for (const element of lazy) element.style.setProperty("content-visibility", "visible", "important");
  for (const animation of document.getAnimations()) {
    if (Number.isFinite(animation.effect.getComputedTiming().endTime) && animation.playbackRate) animation.finish();
  }
}

// Boxes are kept as they are before anything is scrolled, so that they can be compared.
const boxes = new Map();
const runs = [];
// For each element with text: its runs are runs.slice(from, to).
const spans = new Map();

function measure() {
  const walker = document.createTreeWalker(document.body ?? document.documentElement, NodeFilter.SHOW_TEXT);
  for (let node; (node = walker.nextNode()); ) {
    const element = node.parentElement;
    if (!squeezed(node.data) || element.closest(NO_TEXT)) continue;
    const box = rangeOf(node).getBoundingClientRect();
    const run = { id: runs.length, node, element, box, text: tidy(node.data), isLaidOut: box.width > 0 };
    runs.push(run);
    for (const at of upFrom(element)) {
      if (!spans.has(at)) {
        spans.set(at, { from: run.id, isMarkedHidden: isMarkedHidden(at) });
        boxes.set(at, at.getBoundingClientRect());
      }
      spans.get(at).to = run.id + 1;
      run.isMarkedHidden ||= spans.get(at).isMarkedHidden;
    }
  }
}

const runsIn = (element) => (spans.has(element) ? runs.slice(spans.get(element).from, spans.get(element).to) : []);
const sizeOf = (element) => (spans.has(element) ? spans.get(element).to - spans.get(element).from : 0);

// Text with no spaces, since a value may be spread over several elements.
function indexOf(chosen) {
  const starts = [];
  let text = "";
  for (const run of chosen) starts.push(text.length), (text += squeezed(run.text));
  return { chosen, starts: [...starts, text.length], text };
}

function* placesIn({ chosen, starts, text }, value) {
  const wanted = squeezed(value);
  let first = 0;
  for (let at = wanted ? text.indexOf(wanted) : -1; at >= 0; at = text.indexOf(wanted, at + 1)) {
    while (starts[first + 1] <= at) first++;
    let last = first;
    while (starts[last + 1] < at + wanted.length) last++;
    const [before] = cutAfter(chosen[first].text, at - starts[first]);
    const [, after] = cutAfter(chosen[last].text, at + wanted.length - starts[last]);
    const goesBack = /[\p{L}\p{N}]$/u.test(before) || (isFigure(value) && /(\d[.,:/]|[-−])$/.test(before));
    const goesOn = /^[\p{L}\p{N}]/u.test(after) || (/\d$/.test(value) && /^[-.,:/]\d/.test(after));
    if (goesBack || goesOn) continue;
    yield { runs: chosen.slice(first, last + 1), before: tidy(before), after: tidy(after) };
  }
}

// After so many characters that are not spaces. A space at the cut stays on both sides.
function cutAfter(text, count) {
  let at = 0;
  for (; count > 0; at++) if (squeezed(text[at])) count--;
  return [text.slice(0, text[at] === " " ? at + 1 : at), text.slice(at)];
}

let indexes;
const found = new Map();

// A reader leaves out what the markup hides inside a value, but takes a value that is hidden as a whole.
function placesOf(value) {
  indexes ??= [indexOf(runs.filter((run) => !run.isMarkedHidden)), indexOf(runs)];
  if (!found.has(value)) {
    const places = new Map();
    for (const index of indexes) {
      for (const place of placesIn(index, value)) if (!places.has(place.runs[0])) places.set(place.runs[0], place);
    }
    found.set(value, [...places.values()].sort((one, other) => one.runs[0].id - other.runs[0].id));
  }
  return found.get(value);
}
