// The page as HTML, without scripts, styles, secrets, what its fields hold, or the recorder's own panel.
// Open shadow roots stand where they are shown, as in the page that a run keeps.

const VOID_TAGS = new Set(["area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "wbr"]);
const LEFT_OUT = "script, style, noscript, template, link, meta, object, embed";
// Marked elements, each with its number. The page itself is not touched.
const marked = new Map();

function escaped(text) {
  return text.replace(/[&<>"]/g, (char) => ({ "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;" })[char]);
}

function attributesOf(element) {
  const holdsInput = isTextField(element) || element.matches("input[type=hidden]");
  const kept = [...element.attributes].filter(({ name, value }) => {
    const isCode = /^on|^srcdoc$/.test(name) || /^(?:data|javascript):/i.test(value);
    return !isCode && !name.startsWith(settings.ownAttributes) && !(holdsInput && /value/.test(name));
  });
  const pairs = kept.map(({ name, value }) => [name, SECRET_NAME.test(name) ? REMOVED : redacted(value)]);
  if (marked.has(element)) pairs.push([settings.markAttribute, String(marked.get(element))]);
  const isHidden = !element.matches("head, head *") && getComputedStyle(element).display === "none";
  if (isHidden) pairs.push([settings.hiddenAttribute, ""]);
  return pairs.map(([name, value]) => ` ${name}="${escaped(value)}"`).join("");
}

// A card's number is often shown as four spans.
function isSplitSecret(element) {
  const parts = [...element.children];
  if (!parts.length || !parts.every((part) => part.matches("span, b") && !part.firstElementChild)) return false;
  const isClean = (node) => redacted(node.textContent) === node.textContent;
  const whole = tidy(element.textContent);
  return withoutCards(withoutKnown(whole)) !== whole && [...element.childNodes].every(isClean);
}

function htmlOf(node) {
  if (node.nodeType === Node.TEXT_NODE) {
    if (node.previousSibling?.nodeType === Node.TEXT_NODE) return "";
    return escaped(redacted(node.wholeText));
  }
  if (node.nodeType !== Node.ELEMENT_NODE || node === panel?.host || node.matches(LEFT_OUT)) return "";
  const [tag, start] = [node.localName, `<${node.localName}${attributesOf(node)}>`];
  if (VOID_TAGS.has(tag)) return start;
  if (tag === "textarea" || tag === "iframe") return `${start}</${tag}>`;
  if (isSplitSecret(node)) return `${start}${REMOVED}</${tag}>`;
  return `${start}${shownIn(node).map(htmlOf).join("")}</${tag}>`;
}

function snapshot() {
  const html = document.documentElement ? htmlOf(document.documentElement) : "";
  return html.length <= settings.longestSnapshot ? html : null;
}
