"""The web addresses in the text of a mail."""

import re

from parsel import Selector

from catalog_crawler.crawling.transports.mailbox_parts import Part, text_of

_ADDRESS = re.compile(r"""https?://[^\s<>"“”«»]+""", re.IGNORECASE)
_OPENERS = {")": "(", "]": "["}


def links_in(part: Part, content: bytes) -> list[str]:
    try:
        text = content.decode(part.params.get("charset", "utf-8"))
    except (LookupError, ValueError):
        text = text_of(content)
    links = []
    if part.media_type == "text/html":
        page = Selector(text=text, type="html")
        links = [re.sub(r"[\t\r\n]", "", link).strip() for link in page.xpath("//a/@href").getall()]
        text = " ".join(page.xpath("//text()[not(ancestor::a[@href] or parent::style or parent::script)]").getall())
    elif part.params.get("delsp", "").lower() == "yes":
        # RFC 3676: such a line goes on in the next, even in the middle of an address.
        text = re.sub(r" \r?\n", "", text)
    links += map(_without_punctuation, _ADDRESS.findall(text))
    return list(dict.fromkeys(link.partition("#")[0] for link in links if _ADDRESS.match(link)))


def _without_punctuation(link: str) -> str:
    """What ends the sentence, or closes a bracket around the address, is no part of it."""
    link = link.rstrip(".,;:!?'*")
    if (last := link[-1]) in _OPENERS and link.count(last) > link.count(_OPENERS[last]):
        return link[:-1].rstrip(".,;:!?'*")
    return link
