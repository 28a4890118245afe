// What a person does, as events. This runs in a world of its own, which the page's scripts cannot reach, and heeds
// only what the browser marks as trusted.

const CLICKABLE = `a[href], button, input, select, textarea, summary, label, [onclick], [contenteditable],
  [role=button], [role=link], [role=tab], [role^=menuitem], [role=option], [role=checkbox], [role=radio],
  [role=switch], [role=combobox], [role=treeitem], [role=gridcell]`;
const CHECKABLE = "input[type=checkbox], input[type=radio]";
const STEERING_KEYS = ["Enter", "Tab", "Escape", "ArrowDown", "ArrowUp"];
const CONSENT = new RegExp(settings.consent, "i");
const LONGEST_DRAG = 8;
const NEAR_THE_END = 200;
const GESTURE_MILLISECONDS = 1500;

// Events wait here until the fingerprints from earlier pages have come.
let waiting = [];
let press = null;
let typing = null;
let gesture = { at: -Infinity };
const scrolledTo = new WeakMap();

function post(message) {
  globalThis[settings.binding](JSON.stringify(message, (_, value) => value?.toWellFormed?.() ?? value));
}

function emit(event) {
  if (waiting) return void waiting.push(event);
  const clean = (key, value) => (typeof value === "string" && !["kind", "snapshot", "secret"].includes(key) ? redacted(value) : value);
  const html = event.early && event.snapshot ? withoutKnown(event.snapshot) : event.snapshot;
  post(JSON.parse(JSON.stringify({ ...event, early: undefined, snapshot: html }, clean)));
}

function surroundings(everything = elementsIn(document)) {
  rememberSecretsOfPage(everything);
  return { url: location.href, snapshot: snapshot(), early: waiting !== null };
}

// Taken before the page's own handlers run, which may change or remove the element.
function describe(element) {
  const everything = elementsIn(document);
  return { ...surroundings(everything), targets: targetsOf(element, everything), consent: isInCookieBanner(element) };
}

function isInCookieBanner(element) {
  const names = (node) => ["id", "class", "aria-label"].map((name) => node.getAttribute(name)).join(" ");
  const floats = (node) => node.matches("dialog, [role$=dialog]") || /fixed|sticky/.test(getComputedStyle(node).position);
  return [element, ...ancestorsOf(element)].some((node) => {
    const isNamed = !node.matches("html, body") && CONSENT.test(names(node)) && /cookie|privacy/i.test(node.textContent);
    const isAboutCookies = (floats(node) && /cookies/i.test(node.textContent)) || (isNamed && floats(parentOf(node)));
    return isAboutCookies && !node.querySelector("main, table, input[type=password]");
  });
}

function isEditable(element) {
  return isTextField(element) || element.isContentEditable === true;
}

function isRecent() {
  return performance.now() - gesture.at < GESTURE_MILLISECONDS;
}

function startTyping(field) {
  if (typing?.field === field) return;
  flushTyping();
  kindOfField(field);
  // The snapshot is taken at the end, when the whole of a secret is known, and can be looked for in it.
  typing = { field, from: valueOf(field), value: null, targets: targetsOf(field, elementsIn(document)) };
}

function flushTyping() {
  if (!typing) return;
  const { field, from, value: typed, targets } = typing;
  const value = typed ?? valueOf(field);
  typing = null;
  if (typed === null && value === from) return;
  const secret = value && kindOfSecret(field, value);
  if (secret) remember(value);
  emit({ kind: "input", ...surroundings(), targets, ...(secret ? { secret } : { value }) });
}

function onPointerDown(event, element) {
  flushTyping();
  press = null;
  const isOnScrollbar = element.clientWidth > 0 && event.offsetX > element.clientWidth;
  if (event.button !== 0 || isOnScrollbar || element.closest("select, input[type=range], input[type=file]")) return;
  const path = event.composedPath().filter((node) => node instanceof Element);
  const clickable = path.find((node) => node.matches(CLICKABLE));
  const target = clickable ?? path.find((node) => node instanceof HTMLElement);
  const control = target.control ?? target;
  // A box that is drawn by its label has no place of its own to be clicked in.
  const isBox = control.matches(CHECKABLE) && (control === target || isReachable(control));
  gesture.control = isBox ? control : null;
  if (isBox || control.matches("select")) return;
  const host = hoverHostOf(target);
  const isIdle = !clickable && getComputedStyle(target).cursor !== "pointer";
  const events = [{ kind: "click", ...describe(target), idle: isIdle || (isEditable(control) && !control.readOnly) }];
  if (host) events.unshift({ ...events[0], kind: "hover", idle: false, targets: targetsOf(host, elementsIn(document)) });
  press = { x: event.clientX, y: event.clientY, events };
}

function isReachable(control) {
  const { left, top, width, height } = control.getBoundingClientRect();
  return width > 1 && control.getRootNode().elementFromPoint(left + width / 2, top + height / 2) === control;
}

function onPointerUp(event) {
  const isDrag = press && Math.hypot(event.clientX - press.x, event.clientY - press.y) > LONGEST_DRAG;
  // A slip of the hand on a button is still a click; over text it selects.
  if (press && !(isDrag && press.events.at(-1).idle)) press.events.forEach(emit);
  gesture.clicked = press?.events.at(-1);
  press = null;
}

function onKeyDown(event, element) {
  gesture.control = element.matches(CHECKABLE) ? element : null;
  const isPressed = event.key === "Enter" || (event.key === " " && !element.matches("a"));
  if (isEditable(element)) {
    const isNewLine = event.key === "Enter" && element.localName !== "input";
    if (isNewLine || !STEERING_KEYS.includes(event.key)) return startTyping(element);
  } else if (isPressed && element.matches(CLICKABLE) && !element.matches(`${CHECKABLE}, select`)) {
    flushTyping();
    return emit({ kind: "click", ...describe(element) });
  } else if (event.key !== "Escape" || element.matches("select")) {
    return;
  }
  flushTyping();
  const isOnPage = element === document.body || element === document.documentElement;
  emit({ kind: "key", key: event.key, ...(isOnPage ? surroundings() : describe(element)) });
}

function onInput(event, element) {
  if (element.localName === "select") {
    flushTyping();
    const labels = [...element.options].map((option) => tidy(option.label));
    const isClear = (label) => isUsable(label) && labels.indexOf(label) === labels.lastIndexOf(label);
    const options = [...element.selectedOptions].map(({ label, value }) => (isClear(tidy(label)) ? tidy(label) : value));
    emit({ kind: "select", ...describe(element), options });
  } else if (element.matches(CHECKABLE)) {
    // A script's click() gives a trusted input event too, so it must be the box that the person just touched.
    const touched = gesture.control;
    const isTheirs = touched === element || (element.type === "radio" && touched?.name === element.name);
    if (isTheirs && isRecent()) emit({ kind: "check", ...describe(element), checked: element.checked });
    gesture.control = null;
  } else if (isEditable(element)) {
    // So does execCommand, but with no beforeinput. Pickers and autofill have no inputType.
    if (event.inputType && gesture.edited !== element) return;
    gesture.edited = null;
    startTyping(element);
    typing.value = valueOf(element);
  }
}

function onScroll(event) {
  outline();
  const box = event.target === document ? document.scrollingElement : event.target;
  const isAtEnd = box.scrollTop > 0 && box.scrollHeight - box.scrollTop - box.clientHeight < NEAR_THE_END;
  if (!isAtEnd || !isRecent() || isEditable(box) || scrolledTo.get(box) === box.scrollHeight) return;
  scrolledTo.set(box, box.scrollHeight);
  flushTyping();
  const css = event.target === document ? null : uniqueSelector(box, elementsIn(document));
  emit({ kind: "scroll", ...surroundings(), targets: css ? [{ css: `${css} > :last-child` }] : [] });
}

const handlers = {
  pointerdown: onPointerDown,
  pointerup: onPointerUp,
  dblclick: () => gesture.clicked && emit({ ...gesture.clicked, double: true }),
  keydown: onKeyDown,
  paste: (_, element) => isEditable(element) && startTyping(element),
  beforeinput: (_, element) => (gesture.edited = element),
  input: onInput,
  focusin: (_, element) => isTextField(element) && kindOfField(element),
  focusout: flushTyping,
  submit: flushTyping,
};
const GESTURES = ["pointerdown", "pointerup", "keydown", "wheel", "touchmove"];
const FOR_THE_PANEL = ["click", "auxclick", "mousedown", "mouseup", "pointerover", "keyup", "keypress"];

function listen() {
  for (const type of new Set([...Object.keys(handlers), ...GESTURES, ...FOR_THE_PANEL])) {
    const handle = (event) => {
      if (!event.isTrusted || panelTakes(event)) return;
      if (GESTURES.includes(type)) gesture.at = performance.now();
      const [element] = event.composedPath();
      if (element instanceof Element) handlers[type]?.(event, element);
    };
    addEventListener(type, handle, { capture: true, passive: type === "wheel" || type === "touchmove" });
  }
  addEventListener("scroll", (event) => event.isTrusted && onScroll(event), true);
  addEventListener("beforeunload", flushTyping, true);
  addEventListener("pageshow", (event) => event.isTrusted && event.persisted && post({ kind: "hello" }), true);
  globalThis.navigation?.addEventListener("currententrychange", () => emit({ kind: "at", url: location.href }));
}

// What the recorder calls.
globalThis.recorder = {
  begin(prints, typedAddress) {
    prints.forEach(learn);
    const early = waiting ?? [];
    waiting = null;
    if (typedAddress) emit({ kind: "navigate", value: typedAddress });
    emit({ kind: "at", url: location.href });
    early.forEach(emit);
    if (document.readyState === "loading") addEventListener("DOMContentLoaded", showPanel, { once: true });
    else showPanel();
    // Frameworks that own the whole document drop what they did not put there.
    setInterval(() => document.readyState !== "loading" && showPanel(), 1000);
  },
  learn: (prints) => prints.forEach(learn),
  flush: flushTyping,
  toggleMarking: () => panel && toggleMarking(),
  look: (kind) => emit({ kind, ...surroundings() }),
  downloaded(name) {
    emit({ kind: "download", value: name });
    return true;
  },
  selectorOf: (element) => uniqueSelector(element, elementsIn(document)),
};
listen();
post({ kind: "hello" });
