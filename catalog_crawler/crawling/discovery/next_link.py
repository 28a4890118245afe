"""The link from one HTML page to the next."""

from urllib.parse import urldefrag, urljoin

from catalog_crawler.crawling.requests import Ask
from catalog_crawler.reading.containers.markup import Element, select_css
from catalog_crawler.reading.table import Table
from catalog_crawler.spec.discovery import NextLink
from catalog_crawler.spec.errors import FetchFailed, quoted
from catalog_crawler.storage.raw import RawFile

# What a link that does nothing is given as its address.
_NO_ADDRESS = ("", "#", "javascript:", "javascript:;", "javascript:void(0)", "javascript:void(0);")


def after_link(spec: NextLink, file: RawFile, page: Table) -> Ask | None:
    matches = select_css(page.document, spec.next)
    addresses = [address for match in matches if (address := _address(match)) not in _NO_ADDRESS]
    try:
        urls = dict.fromkeys(urldefrag(urljoin(page.base_url or file.final_url, href)).url for href in addresses)
    except ValueError:
        raise FetchFailed(f"The next link of {file.url} is not an address: {quoted(addresses[0])}.") from None
    # A last page may link to itself.
    onward = [url for url in urls if url not in (file.url, file.final_url)]
    if len(onward) > 1:
        raise FetchFailed(f"next {spec.next} matches {len(onward)} different links in {file.url}. Make it match one.")
    return Ask(onward[0], referrer=file.final_url) if onward else None


def _address(match: Element | str) -> str:
    if isinstance(match, str):
        return match.strip()
    link = match if match.get("href") is not None else match.find(".//*[@href]")
    link = next(match.iterancestors("a"), None) if link is None else link
    if link is None or any(_is_disabled(node) for node in (match, link, link.getparent()) if node is not None):
        return ""
    return link.get("href", "").strip()


def _is_disabled(node: Element) -> bool:
    classes = node.get("class", "").split()
    has_class = any(name == "disabled" or name.endswith("-disabled") for name in classes)
    return has_class or node.get("disabled") is not None or node.get("aria-disabled") == "true"
