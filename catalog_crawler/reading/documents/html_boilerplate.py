"""What surrounds a page's content. A name in `class` is only a hint: the element must also look the part."""

import re
from collections import Counter
from collections.abc import Collection

from catalog_crawler.reading.containers.markup import UNSEEN_TAGS, Element, is_hidden, readable_text, select

HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_NO_TEXT = UNSEEN_TAGS | {"head", "title", "svg", "canvas", "iframe", "object", "audio", "video", "select", "datalist"}
_ROLES = {"navigation", "contentinfo", "search", "dialog", "alertdialog", "menu", "menubar", "toolbar"}
_NAVIGATION = {
    "nav",
    "navbar",
    "navigation",
    "topnav",
    "sidenav",
    "menu",
    "breadcrumb",
    "breadcrumbs",
    "sidebar",
    "toc",
}
_NAVIGATION |= {"pagination", "pager", "share", "social", "skip", "related", "editsection"}
_FRAME = {"banner", "masthead", "footer", "topbar", "promo", "advert", "advertisement", "ad", "ads", "newsletter"}
_CONSENT = {"cookie", "cookies", "consent", "gdpr"}
_CONSENT_WORDS = re.compile(r"\b(?:uses?|accept\w*|agree\w*|consent)\b", re.IGNORECASE)
_MAIN = "//main | //*[@role='main']"
_CONTROLS = "//*[@aria-controls or @aria-expanded or @data-toggle or @data-bs-toggle][not(@aria-haspopup)]"
_LONGEST_BANNER, _LONGEST_NOTICE, _SHORTEST_LEAD = 400, 1200, 80


def folded_ids(root: Element) -> set[str]:
    """Of what a control on the page unfolds, other than in a pop-up."""
    found: set[str] = set()
    for control in select(root, _CONTROLS):
        if "modal" not in (control.get("data-toggle"), control.get("data-bs-toggle")):
            targets = (control.get(key, "") for key in ("data-target", "data-bs-target", "href"))
            found.update(control.get("aria-controls", "").split(), (to[1:] for to in targets if to.startswith("#")))
    return found - {""}


def is_unseen(element: Element, folded: Collection[str] = ()) -> bool:
    """A tab or a section that is folded away is one click from being read, so it counts as seen."""
    is_folded = element.get("role") == "tabpanel" or element.get("hidden") == "until-found"
    # React sends the late parts of a page hidden, and a script moves them into place.
    is_folded = is_folded or element.get("id") in folded or element.get("id", "").startswith("S:")
    return element.tag in _NO_TEXT or (is_hidden(element) and not is_folded)


class Boilerplate:
    def __init__(self, root: Element) -> None:
        mains = [main for main in select(root, _MAIN) if not is_hidden(main)]
        content = mains or select(root, "//article")
        self._has_main = bool(mains)
        self._content = {inner for outer in content for inner in outer.iter()}
        self._around_content = {above for element in content for above in (element, *element.iterancestors())}
        titles = list(root.iter("h1"))
        self._title = next((title for title in titles if title in self._content), titles[-1] if titles else None)
        self._around_title = set() if self._title is None else {self._title, *self._title.iterancestors()}
        self._length = len(readable_text(root))
        self._alike = Counter(map(_likeness, root.iter("header", "footer")))
        self._is_past_heading = self._is_past_title = False
        self._title_banner: Element | None = None

    def includes(self, element: Element) -> bool:
        """To be asked in the page's order."""
        self._is_past_heading |= element.tag in HEADINGS
        self._is_past_title |= element is self._title
        if element in self._around_content or element.tag in ("html", "body"):
            return False
        if self._is_banner(element):
            self._title_banner = element if element in self._around_title else self._title_banner
            return element not in self._around_title
        if element in self._around_title:
            return False
        if self._title_banner is not None and element.getparent() in self._around_title:
            # Of a banner that has the page's title, the title and its lead stay.
            in_banner = self._title_banner in element.iterancestors()
            if in_banner and len(readable_text(element)) < _SHORTEST_LEAD:
                return True
        return self._is_declared(element) or self._is_control(element) or self._looks_the_part(element)

    def _is_banner(self, element: Element) -> bool:
        if element.tag != "header" or element.get("role") == "banner":
            return element.get("role") == "banner"
        heads_a_section = self._is_past_title and not self._has_main
        return self._is_of_the_page(element) and not heads_a_section

    def _is_of_the_page(self, element: Element) -> bool:
        holders = element.iterancestors("article", "section", "figure", "blockquote", "table")
        # Each card of a list may have a header and a footer, and the page has one.
        is_of_a_card = element.tag in ("header", "footer") and self._alike[_likeness(element)] > 1
        return element not in self._content and next(holders, None) is None and not is_of_a_card

    def _is_declared(self, element: Element) -> bool:
        if element.tag in ("nav", "dialog") or element.get("role") in _ROLES:
            return True
        is_beside = self._has_main and (element.tag == "aside" or element.get("role") == "complementary")
        return (element.tag == "footer" or is_beside) and self._is_of_the_page(element)

    def _is_control(self, element: Element) -> bool:
        if element.tag == "button":
            return element.get("aria-expanded") is None and next(element.iterancestors(*HEADINGS), None) is None
        is_jump = element.tag == "a" and element.get("href", "").startswith("#")
        return is_jump and re.fullmatch(r"[#¶§🔗]|Skip to .*|Back to top", readable_text(element), re.I) is not None

    def _looks_the_part(self, element: Element) -> bool:
        names = set(re.findall("[A-Z]?[a-z]+|[A-Z]+", f"{element.get('class', '')} {element.get('id', '')}"))
        names = {name.lower() for name in names}
        is_outside = element not in self._content
        may_be_menu = is_outside and element.tag in ("ul", "div") and (self._has_main or not self._is_past_heading)
        if not (names & (_NAVIGATION | _FRAME | _CONSENT) or may_be_menu or element.tag == "aside"):
            return False
        text = readable_text(element)
        if 2 * len(text) > self._length > _LONGEST_BANNER or element.find(".//table") is not None:
            return False
        links = [readable_text(link) for link in element.iter("a")]
        linked = sum(map(str.isalnum, "".join(links))) / (sum(map(str.isalnum, text)) or 1)
        if (names & _NAVIGATION or element.tag == "aside") and linked > 0.6:
            return True
        if may_be_menu and len(links) > 2 and linked > 0.9:
            return True
        is_section = next(element.iter(*HEADINGS), None) is not None and element.find(".//button") is None
        if is_section or element.tag in HEADINGS or not is_outside:
            return False
        if names & _CONSENT and len(text) < _LONGEST_NOTICE and _CONSENT_WORDS.search(text):
            return True
        return bool(names & _FRAME) and len(text) < _LONGEST_BANNER and self._is_of_the_page(element)


def _likeness(element: Element) -> tuple[object, ...]:
    """Shared by the same part of blocks that stand side by side."""
    parent = element.getparent()
    if parent is None or parent.tag == "body":
        return (element,)
    place = parent.tag, parent.get("class"), sum(1 for _ in parent.iterancestors())
    return element.tag, element.get("class"), *place
