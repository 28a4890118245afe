"""Tells a page that scripts have yet to fill from one that is short, or that carries its data in a script."""

import re

from lxml import html

_UNSEEN = "self::script or self::style or self::noscript or self::template or self::svg"
_FRAME = "self::header or self::nav or self::footer or self::aside or self::h1 or self::h2 or self::th or self::button"
_CODE = "//script[not(contains(@type, 'json'))]"
_MOUNTS = (
    "//*[@id='root' or @id='app' or @id='__next' or @id='__nuxt' or @id='___gatsby' or @id='svelte' or @id='q-app'"
    " or @id='react-root' or @id='app-root' or @ng-app or @ng-view or @data-reactroot or self::app-root]"
)
_WAITING = re.compile(
    r"(?:(?:loading|please wait|lädt|chargement|cargando|carregando)(?: \w+){0,3}\W*)+"
    r"|.{0,80}(?:enable|requires?|without|turn on) javascript.{0,80}",
    re.IGNORECASE,
)
_NOTHING = re.compile(r"\b(?:no|0) \w+|nothing|not found|\bend of\b", re.IGNORECASE)
_FETCHES = re.compile(r"\bfetch\s*\(|XMLHttpRequest|\.(?:ajax|getJSON)\s*\(|\baxios\b")
_LISTS = re.compile(r"""[\d"'el]\s?\}\s{0,40},\s{0,40}\{|[\d"']\]\s{0,40},\s{0,40}\[|\[(?:\s?-?[\d.]{1,20},){3}""")
_PAIRS = re.compile(r"""(?<![\w-])([\w@-]{1,40})(?:\\?["'])?\s?:\s?(?:\\?["']|-?\d)""")
_SETTINGS = re.compile(r"(?:config|env|settings|options|datalayer)\w{0,20}\W{0,3}(?:=|\.push)", re.IGNORECASE)
# Keys that frameworks and requests have, whatever the page is about.
_PLUMBING = re.compile(
    r"page|build\w*|locale|lang\w*|method|mode|credentials|accept|content-type|version|env\w*|theme|el|dsn|event"
    r"|(?:api|base|asset|public|csrf|static)\w*",
    re.IGNORECASE,
)
_ABOUT_THE_SITE = re.compile(r'"@type"\s*:\s*"(?!WebSite|WebPage|Organization|SearchAction|EntryPoint|ImageObject)')


def text_of(elements: list[html.HtmlElement], condition: str = "true()") -> str:
    """What a reader sees of them."""
    path = f".//text()[not(ancestor::*[{_UNSEEN}]) and {condition}]"
    return " ".join(" ".join(text for element in elements for text in element.xpath(path)).split())


def is_empty_shell(page: html.HtmlElement) -> bool:
    if not page.xpath(_CODE):
        return False
    body = page.xpath("//body")
    content = text_of(body, f"not(ancestor::*[{_FRAME}])")
    if (content and not _WAITING.fullmatch(content)) or _NOTHING.search(text_of(page.xpath("//h1|//h2"))):
        return False
    is_to_be_filled = (
        bool(content)
        or any(not text_of([mount]) for mount in page.xpath(_MOUNTS))
        or any("javascript" in note.text_content().lower() for note in page.xpath("//noscript"))
        or any(_FETCHES.search(script.text or "") for script in page.xpath(_CODE))
    )
    return is_to_be_filled and not embeds_data(page)


def embeds_data(page: html.HtmlElement) -> bool:
    if any(_ABOUT_THE_SITE.search(text) for text in page.xpath("//script[contains(@type, 'ld+json')]/text()")):
        return True
    scripts = page.xpath("//script[not(contains(@type, 'ld+json') or @type='importmap')]/text()")
    attributes = page.xpath("//@*[starts-with(., '{') or starts-with(., '[')]")
    return any(_is_data(text) for text in (*scripts, *attributes))


def _is_data(code: str) -> bool:
    if _LISTS.search(code) or "__next_f.push" in code:
        return True
    values = [key for key in _PAIRS.findall(code) if not _PLUMBING.fullmatch(key)]
    return len(values) >= (12 if _SETTINGS.search(code) else 2)
