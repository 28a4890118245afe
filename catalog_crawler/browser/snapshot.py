"""The DOM as HTML that reads the same with no browser."""

from playwright.async_api import Frame, Page

# It copies into a document with no window, where nothing loads or runs and the page's own elements stay inert.
_SERIALIZE = """() => {
  const inert = document.implementation.createHTMLDocument(""), {append} = Element.prototype;
  const childrenOf = (node) => {
    if (node.shadowRoot) return node.shadowRoot.childNodes;
    const assigned = node instanceof HTMLSlotElement ? node.assignedNodes() : [];
    return assigned.length ? assigned : node.childNodes;
  };
  const copy = (node) => {
    // With scripts on, it holds text that nobody sees, which a parser would take for markup.
    if (node.localName === "noscript") return "";
    if (node.localName === "meta" && node.matches("[charset], [http-equiv=content-type i]")) return "";
    if (node.localName === "template") return inert.importNode(node, true);
    const twin = inert.importNode(node, false);
    if (node instanceof HTMLInputElement) {
      const isSecret = node.type === "password" || /password|one-time-code|cc-/.test(node.autocomplete);
      if (isSecret) twin.removeAttribute("value");
      else if (node.type === "checkbox" || node.type === "radio") twin.toggleAttribute("checked", node.checked);
      else if (node.type !== "file" && node.value !== node.defaultValue) twin.setAttribute("value", node.value);
    } else if (node instanceof HTMLOptionElement) twin.toggleAttribute("selected", node.selected);
    if (node instanceof HTMLTextAreaElement) twin.textContent = node.value;
    else if (node instanceof Element) for (const child of childrenOf(node)) append.call(twin, copy(child));
    return twin;
  };
  if (!document.documentElement) return "";
  const root = copy(document.documentElement), charset = inert.createElement("meta");
  charset.setAttribute("charset", "utf-8");
  (root.querySelector("head") ?? root).prepend(charset);
  return ("<!DOCTYPE html>\\n" + root.outerHTML).toWellFormed();
}"""


async def dom_of(page: Page | Frame) -> str:
    """Declares UTF-8. Open shadow roots stand where they are shown; fields have their values, except passwords."""
    return str(await page.evaluate(_SERIALIZE))
