"""The links of a page that lead somewhere else."""

from urllib.parse import urldefrag, urljoin

from catalog_crawler.reading.containers.markup import Element, select_css
from catalog_crawler.spec.errors import FetchFailed, quoted

# What a link that does nothing is given as its address.
_NO_ADDRESS = ("", "#", "javascript:", "javascript:;", "javascript:void(0)", "javascript:void(0);")


def onward_links(
    root: Element, selector: str, base: str | None, own_urls: tuple[str, ...]
) -> dict[str, Element | None]:
    """Each address with its element. A disabled link leads nowhere, nor does a last page's link to itself."""
    links: dict[str, Element | None] = {}
    for match in select_css(root, selector):
        link = None if isinstance(match, str) else _enabled_link(match)
        address = (match if isinstance(match, str) else "" if link is None else link.get("href", "")).strip()
        try:
            url = urldefrag(urljoin(base or "", address)).url
        except ValueError:
            raise FetchFailed(f"The next link of {base} is not an address: {quoted(address)}.") from None
        if address not in _NO_ADDRESS and url not in own_urls:
            links.setdefault(url, link)
    return links


def _enabled_link(match: Element) -> Element | None:
    link = match if match.get("href") is not None else match.find(".//*[@href]")
    link = next(match.iterancestors("a"), None) if link is None else link
    if link is None or any(is_disabled(node) for node in (match, link, link.getparent()) if node is not None):
        return None
    return link


def is_disabled(node: Element) -> bool:
    classes = node.get("class", "").split()
    has_class = any(name == "disabled" or name.endswith("-disabled") for name in classes)
    return has_class or node.get("disabled") is not None or node.get("aria-disabled") == "true"
