"""Pages that a site sends with status 200 in place of the one that was asked for."""

import re
from collections.abc import Sequence

from catalog_crawler.reading.containers.markup import Element as Node
from catalog_crawler.reading.containers.markup import select
from catalog_crawler.reading.documents.elements import Element

# A longer page has something of its own to say, whatever words it uses.
_LONGEST = 600
_HEADING = re.compile(
    r"(?:oops\W*|sorry\W*)?(?:(?:http )?(?:error )?[45][0-2]\d\W*)?"
    r"(?:error(?: [45]\d\d)?|404|(?:page |file |document )?not found|access denied|forbidden|unauthori[sz]ed"
    r"|service (?:temporarily )?unavailable|(?:internal )?server error|bad gateway|too many requests"
    r"|(?:site |website )?(?:under|down for) maintenance|(?:site|website) maintenance|maintenance mode"
    r"|we.ll be (?:right back|back soon|back shortly)|something went wrong|loading|please wait)\W*",
    re.IGNORECASE,
)
_SENTENCE = re.compile(
    r"\b(?:this|our|the) (?:web ?)?(?:site|page) is (?:currently |temporarily )*"
    r"(?:down|offline|unavailable|under(?:going)? (?:\w+ )?maintenance)"
    r"|\bpage\b[^.]{0,40} (?:(?:could ?n.t|can ?n?.t|was ?n.t) (?:be )?found|does ?n.t exist|no longer exists)"
    r"|\b(?:enable|turn on|requires) javascript|\byour session has (?:expired|timed out)",
    re.IGNORECASE,
)


def is_notice(elements: Sequence[Element], read: Node) -> bool:
    """`read` is the page less what was dropped, such as a sign-in box in its banner."""
    if not elements or sum(len(element.text) for element in elements) > _LONGEST or any(e.cells for e in elements):
        return False
    heading = next((element for element in elements if element.level), elements[0])
    if _HEADING.fullmatch(heading.text) or any(_SENTENCE.search(element.text) for element in elements):
        return True
    return bool(select(read, "//input[@type='password']"))
