// Whether a person can read a run of text. It scrolls there as they would, and asks what is drawn at that point.

const LEAST_PIXELS = 4;
const LEAST_OPACITY = 0.1;
const LEAST_CONTRAST = 1.12;
const PICTURES = "img, picture, video, canvas, svg, iframe, object";
const BANNERS = "dialog, [role*=dialog], [aria-modal], [id*=cookie i], [class*=cookie i], [id*=consent i], [class*=consent i]";

const palette = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
const colours = new Map();

// Drawn, since a computed colour may be in any colour space.
function rgba(colour) {
  if (!colours.has(colour)) {
    palette.clearRect(0, 0, 1, 1);
    palette.fillStyle = colour;
    palette.fillRect(0, 0, 1, 1);
    const [red, green, blue, alpha] = palette.getImageData(0, 0, 1, 1).data;
    colours.set(colour, [red, green, blue, alpha / 255]);
  }
  return colours.get(colour);
}

const blend = (top, below) => below.map((part, n) => top[n] * top[3] + part * (1 - top[3]));

function contrast(one, other) {
  const linear = (part) => (part <= 10 ? part / 3294 : ((part / 255 + 0.055) / 1.055) ** 2.4);
  const light = ([red, green, blue]) => 0.2126 * linear(red) + 0.7152 * linear(green) + 0.0722 * linear(blue) + 0.05;
  return Math.max(light(one), light(other)) / Math.min(light(one), light(other));
}

function opacityOf(element) {
  const own = (style) => Number(style.opacity) * Number(/opacity\(([\d.]+)\)/.exec(style.filter)?.[1] ?? 1);
  return [...upFrom(element)].reduce((product, at) => product * own(styleOf(at)), 1);
}

const drawnParts = (element) =>
  ["::before", "::after"].map((part) => getComputedStyle(element, part)).filter((style) => style.content !== "none");
const drawerOf = (run) => closest(run.element, (at) => styleOf(at).display !== "contents");
const linesOf = (run) => [...rangeOf(run.node).getClientRects()].filter((line) => line.width > 0);

// Only what a person can scroll: `scrollIntoView` would also move what overflow: hidden cuts off.
function scrollTo(run) {
  for (const at of upFrom(run.element)) {
    const style = styleOf(at), isPage = at === document.body || at === document.documentElement;
    const [across, down] = [style.overflowX, style.overflowY].map((how) => isPage || /auto|scroll/.test(how));
    if (!across && !down) continue;
    const isWindow = at === document.documentElement, [line] = linesOf(run);
    const frame = isWindow ? new DOMRect(0, 0, at.clientWidth, innerHeight) : at.getBoundingClientRect();
    const right = line.left + Math.min(line.width, frame.width / 2);
    const left = across && (line.left < frame.left || right > frame.right - 20) ? line.left - frame.left - frame.width / 3 : 0;
    const top = down && (line.top < frame.top || line.bottom > frame.bottom - 20) ? line.top - frame.top - frame.height / 3 : 0;
    if (left || top) (isWindow ? window : at).scrollBy({ left, top, behavior: "instant" });
  }
}

// Put far beyond its holder, where the page can be scrolled only because it is there.
function isBanished(element) {
  const holder = closest(element.parentElement, (at) => boxes.get(at)?.width > 0);
  if (!holder || (styleOf(element).position === "static" && styleOf(element).transform === "none")) return false;
  const box = boxes.get(element), around = boxes.get(holder), scrolls = /auto|scroll/.test(styleOf(holder).overflow);
  return !scrolls && (box.left > around.right + innerWidth || box.top > around.bottom + 4 * innerHeight);
}

function struckBy(element) {
  for (const at of upFrom(element)) {
    const style = styleOf(at);
    if (style.textDecorationLine.includes("line-through")) return at;
    if (style.display.startsWith("inline-") || /absolute|fixed/.test(style.position) || style.float !== "none") break;
  }
  return null;
}

// It floats over the page, and a person closes it or scrolls from under it.
function bannerOf(cover, run) {
  const floats = (at) => /fixed|sticky/.test(styleOf(at).position) || at.matches(BANNERS);
  return [...upFrom(cover)].findLast((at) => !at.contains(run.element) && floats(at));
}

const isOpaque = (style) => rgba(style.backgroundColor)[3] * style.opacity > 0.9;

// Whether a hit test still finds the element when only its ::before and ::after can be hit.
function hasPartAt(element, x, y) {
  element.style.setProperty("pointer-events", "none", "important");
  const isHit = document.elementsFromPoint(x, y).includes(element);
  element.style.removeProperty("pointer-events");
  return isHit;
}

function covers(element, run, x, y) {
  const isOwn = element === drawerOf(run);
  if ((!isOwn && run.element.contains(element)) || bannerOf(element, run) || opacityOf(element) < 0.9) return false;
  const parts = drawnParts(element).filter((style) => style.position === "absolute" && !(style.zIndex < 0));
  // A link that is stretched over its card is hit everywhere, and paints nothing there.
  if (parts.length && hasPartAt(element, x, y)) return parts.every(isOpaque);
  return !isOwn && isOpaque(styleOf(element));
}

// Null over a picture, which is not loaded and may have any colour.
function backdrop(stack) {
  const layers = [];
  for (const element of stack) {
    const style = styleOf(element);
    const isPainted = (part) => part.backgroundImage !== "none" || rgba(part.backgroundColor)[3] > 0;
    if (style.backgroundImage !== "none" || element.matches(PICTURES)) return null;
    if (drawnParts(element).some((part) => part.position === "absolute" && isPainted(part))) return null;
    layers.unshift(rgba(style.backgroundColor));
    if (layers[0][3] === 1) break;
  }
  const isDark = /^(only )?dark( only)?$/.test(styleOf(document.documentElement).colorScheme);
  return layers.reduce((below, top) => blend(top, below), isDark ? [18, 18, 18] : [255, 255, 255]);
}

function meltsIn(run, below) {
  const style = styleOf(run.element), ink = rgba(style.webkitTextFillColor);
  const isOutlined = style.textShadow !== "none" || parseFloat(style.webkitTextStrokeWidth) > 0;
  if (isOutlined || closest(run.element, (at) => styleOf(at).backgroundClip === "text")) return false;
  // A row and the page itself paint behind the text too, though a hit test passes them over.
  const stack = below.flatMap((at) => (at.matches("td, th") ? [at, at.parentElement, at.parentElement.parentElement] : at));
  const paper = backdrop([...new Set([...stack.filter((at) => !at.matches("html, body")), document.body, document.documentElement])]);
  return ink[3] < LEAST_OPACITY || (paper !== null && contrast(blend(ink, paper), paper) < LEAST_CONTRAST);
}

function faultAt(run, x, y) {
  if (x < 0 || y < 0 || x > innerWidth || y > innerHeight) return { why: "off-screen" };
  const stack = document.elementsFromPoint(x, y);
  const depth = stack.indexOf(drawerOf(run));
  if (depth < 0) {
    const clips = (at) => styleOf(at).overflow !== "visible" || styleOf(at).clipPath !== "none";
    return { why: "clipped", by: closest(run.element, clips) };
  }
  if (stack.slice(0, depth + 1).some((element) => covers(element, run, x, y))) return { why: "covered" };
  return meltsIn(run, stack.slice(depth)) ? { why: "in the colour of its background" } : null;
}

function findFault(run) {
  const { element } = run, outermost = (test) => [...upFrom(element)].findLast((at) => test(styleOf(at), at));
  if (element.closest("option:checked, textarea")) return { why: "in a form control", isUnsure: true };
  let by = outermost((style) => style.display === "none" || style.contentVisibility === "hidden");
  by ??= styleOf(element).visibility === "visible" ? null : outermost((style) => style.visibility !== "visible");
  if (by) return { why: "hidden", by };
  if (opacityOf(element) < LEAST_OPACITY) return { why: "transparent", by: outermost((style) => style.opacity < 0.5) };
  if (!linesOf(run).some((line) => line.height >= LEAST_PIXELS && line.width >= 1)) return { why: "too small to see" };
  if ((by = struckBy(element))) return { why: "struck through", isPlain: by.matches("del, s, strike, [style*=line-through]") };
  if ((by = closest(element, isBanished))) return { why: "off-screen", by };
  scrollTo(run);
  const [line] = linesOf(run), width = Math.min(line.width, innerWidth / 3);
  const points = [Math.min(6, width * 0.2), width * 0.5, width * 0.8];
  const faults = points.map((x) => faultAt(run, line.left + x, line.top + line.height / 2)).filter(Boolean);
  // Words that end in an ellipsis can still be recognised; half a figure cannot.
  return faults.length > (isFigure(run.text) && run.text.length < 16 ? 1 : 2) ? faults[0] : null;
}

function faultOf(run) {
  if (run.fault === undefined) run.fault = findFault(run);
  return run.fault;
}

const isShown = (run) => run.isLaidOut && !faultOf(run);

// Words for screen readers may be part of a value, as in "10 [minutes]". A figure has to be there with every digit.
function faultOfPlace(place) {
  const parts = place.runs.filter((run) => hasWords(run.text)).slice(0, 12);
  const letters = parts.map((run) => run.text).join("").replace(/[^\p{L}]/gu, "").length;
  const digits = letters <= 20 ? parts.filter((run) => /\d/.test(run.text)) : [];
  const struck = parts.find((run) => faultOf(run)?.why === "struck through");
  const culprit = struck ?? (digits.length ? digits.find(faultOf) : parts.every(faultOf) ? parts[0] : null);
  if (!culprit) return null;
  const { why, by, isPlain, isUnsure } = faultOf(culprit);
  // More than the value went with it, as in a tab that a script opens.
  const isInPanel = Boolean(by) && sizeOf(by) > place.runs.length + 1;
  return { why, isInPanel, isPlain: Boolean(isPlain || culprit.isMarkedHidden), isUnsure: Boolean(isUnsure) };
}
