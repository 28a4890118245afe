"""Pages that are not what was asked for. No draft is made of them."""

import re

from catalog_crawler.authoring.drafting.sketch import NothingToDraft
from catalog_crawler.crawling.routes.blocks import Kind, recognise
from catalog_crawler.reading.containers.markup import Element, readable_text, select
from catalog_crawler.spec.errors import quoted

_SIGN_IN = re.compile(r"\W*(?:please )?(?:log|sign)[ -]?(?:in|on)\b.{0,60}|(?:login|authentication) required", re.I)

_WELCOME = re.compile(r"welcome(?: back)?\W*", re.IGNORECASE)
_ERROR = re.compile(
    r"(?:oops|sorry|error)?\W*(?:(?:40[34]|410|50[023])\W+)?(?:error\W+)?"
    r"(?:(?:page |file )?not found|service unavailable|internal server error"
    r"|(?:down for|under) maintenance|something went wrong)\W*",
    re.IGNORECASE,
)


class EmptyShell(NothingToDraft):
    """Scripts have yet to fill the page. Once rendered, it may well have something to draft."""


def refuse_block_page(markup: str, url: str) -> None:
    block = recognise(200, {}, markup.encode(errors="replace"))
    if block and block.kind == Kind.SHELL:
        raise EmptyShell(f"{url} is {block}. Its data comes once a browser has run them.")
    if block:
        advice = "Ask the publisher for access or for a feed, or save the page from your browser and give that file."
        raise NothingToDraft(f"{url} answered with {block}, not with its content. {advice}")


def refuse_error_page(root: Element, url: str) -> None:
    """One that came with status 200. Its suggested links would pass for a list."""
    for text in map(readable_text, select(root, "//title | (//h1)[1]")):
        if _ERROR.fullmatch(re.split(r" [|·] ", text)[0]):
            raise NothingToDraft(f"{url} is an error page: it says {quoted(text)}. Check the address, or try later.")


def is_login(root: Element) -> bool:
    headings = select(root, "//title | //h1 | //h2")
    asks = bool(select(root, "//form")) and any(_SIGN_IN.fullmatch(readable_text(heading)) for heading in headings)
    # Many ask for the address first, and for the password on a second page.
    lone = select(root, "//form[count(.//input[not(@type='hidden' or @type='submit')]) = 1]//input[@type='email']")
    asks |= bool(lone) and any(_WELCOME.fullmatch(readable_text(heading)) for heading in headings)
    return asks or bool(select(root, "//input[translate(@type, 'PASWORD', 'pasword')='password']"))


def nothing_here(root: Element, url: str, otherwise: str) -> NothingToDraft:
    """Why a page on which nothing was found has nothing."""
    body = root.find("body")
    text = "" if body is None else readable_text(body)
    if is_login(root) and len(text) < 3000:
        advice = "Record the login with `catalog-crawler record`, or save the page once signed in and give that file."
        return NothingToDraft(f"{url} is a login page, and the data is behind it. {advice}")
    if not text:
        kind = EmptyShell if select(root, "//script") else NothingToDraft
        return kind(f"{url} is an empty page: it has no text. Check the address.")
    return NothingToDraft(f"{otherwise} The page reads {quoted(text, 120)}.")
