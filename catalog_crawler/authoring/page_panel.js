// The small panel with which a person marks values and finishes. It takes its events before the page can see them.

let panel = null;
let isMarking = false;

function styled(tag, style, parent, text = "") {
  // No markup and no style sheet, which a page's content security policy could refuse.
  const element = document.createElement(tag);
  element.style.cssText = style;
  element.textContent = text;
  parent?.append(element);
  return element;
}

function showPanel() {
  if (window !== top || !document.documentElement) return;
  panel ??= buildPanel();
  if (panel.host.isConnected) return;
  document.documentElement.append(panel.host);
  panel.host.showPopover();
}

function buildPanel() {
  const host = styled("catalog-recorder", "all: initial; position: fixed; left: 8px; bottom: 8px; z-index: 2147483647");
  host.popover = "manual";
  const root = host.attachShadow({ mode: "closed" });
  const look = "font: 13px system-ui, sans-serif; color: #fff; background: #1d2733; border-radius: 6px; padding: 8px";
  const box = styled("div", `${look}; width: 340px; box-shadow: 0 0 0 1px #fff`, root);
  const status = styled("div", "margin-bottom: 6px; overflow: hidden; white-space: nowrap; text-overflow: ellipsis", box);
  const name = styled("input", "display: none; box-sizing: border-box; width: 100%; margin-bottom: 6px", box);
  name.placeholder = "Name for the next value (optional)";
  const button = (text, act) => [styled("button", "margin-right: 4px; cursor: pointer", box, text), act];
  const buttons = new Map([
    button("Mark values (F8)", toggleMarking),
    button("Unmark", unmark),
    button("Move", () => (host.style.inset = host.style.top === "8px" ? "auto auto 8px 8px" : "8px 8px auto auto")),
    button("Finish (F9)", askToFinish),
  ]);
  const outlines = styled("div", "pointer-events: none", root);
  status.textContent = "● Recording";
  return { host, root, status, name, buttons, outlines };
}

function toggleMarking() {
  isMarking = !isMarking;
  panel.status.textContent = isMarking ? "Click each value to collect. In a list, one row will do." : "● Recording";
  panel.name.style.display = isMarking ? "block" : "none";
  [...panel.buttons.keys()][0].textContent = isMarking ? "Stop marking (F8)" : "Mark values (F8)";
  outline();
}

function outline(pointedAt) {
  if (!panel) return;
  panel.outlines.replaceChildren();
  for (const element of isMarking ? new Set([...marked.keys(), pointedAt]) : []) {
    if (!element?.isConnected) continue;
    const { left, top, width, height } = element.getBoundingClientRect();
    const line = marked.has(element) ? "2px solid #0a8f3c" : "2px dashed #d97706";
    const place = `left: ${left}px; top: ${top}px; width: ${width}px; height: ${height}px`;
    styled("div", `position: fixed; ${place}; outline: ${line}`, panel.outlines);
  }
}

function mark(element) {
  if (marked.has(element)) return;
  if (element.matches("input, select, textarea, iframe, html, body")) {
    panel.status.textContent = "That cannot be read. Mark text, a link or an image.";
    return;
  }
  // Numbers need only tell apart the marks of one page.
  const number = Math.max(0, ...marked.values()) + 1;
  marked.set(element, number);
  emit({ kind: "mark", number, name: panel.name.value.trim() || null, ...surroundings() });
  panel.status.textContent = `Marked: ${panel.name.value.trim() || tidy(element.textContent) || element.localName}`;
  panel.name.value = "";
  outline();
}

function unmark() {
  if (!marked.delete([...marked.keys()].at(-1))) return;
  emit({ kind: "unmark" });
  panel.status.textContent = "The last mark is gone.";
  outline();
}

function askToFinish() {
  flushTyping();
  post({ kind: "finish" });
}

// Whether the event was meant for the panel.
function panelTakes(event) {
  const [element] = event.composedPath();
  const isShortcut = event.key === "F8" || event.key === "F9";
  const isOwn = panel !== null && element === panel.host;
  if (!(isShortcut || isOwn || (isMarking && event instanceof MouseEvent && event.type !== "wheel"))) return false;
  event.stopImmediatePropagation();
  if (!isOwn) event.preventDefault();
  if (isShortcut) {
    if (event.type === "keydown" && event.key === "F9") askToFinish();
    // A frame has no panel, so it asks for the tab's.
    else if (event.type === "keydown") panel ? toggleMarking() : post({ kind: "marking" });
  } else if (event.type === "click" && isOwn) {
    const pressed = event.detail ? panel.root.elementFromPoint(event.clientX, event.clientY) : panel.root.activeElement;
    panel.buttons.get(pressed)?.();
  } else if (event.type === "click") {
    mark(element);
  } else if (event.type === "pointerover") {
    outline(isOwn ? null : element);
  }
  return true;
}
