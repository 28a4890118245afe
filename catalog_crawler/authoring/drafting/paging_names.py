"""What publishers call the parts of paging. A name is compared as `plain` gives it."""

import re
from collections.abc import Mapping
from typing import Any

# Earlier ones come first: a filtered count beats the whole table's.
TOTALS = (
    r"recordsfiltered|itotaldisplayrecords|filtered(?:count|total)",
    r"total(?:count|results?|records?|rows|items|elements|entries|hits|size)?(?:count)?|numfound|nbhits|numbermatched",
    r"(?:odata|results?|records?|rows?|items?|hit)?count|recordstotal|found|numresults|numberofrecords",
)
PAGE_COUNTS = (r"totalpages?(?:count)?|pagecount|lastpage|nbpages|numpages|numberofpages|pages",)
MORE = re.compile(r"has(?:more|next)(?:pages?|results|items|data)?|more(?:results|available)?|exceededtransferlimit")
NEXT = re.compile(
    r"(?:odata)?next(?:page|records)?(?:link|ur[li]|cursor|token|offset|number|key|marker|cursormark|href)?|endcursor"
    r"|cursor|after|continuation(?:token)?|resumptiontoken|scrollid|bookmark"
)
SIZE = re.compile(
    r"limit|(?:page)?size|(?:items|results|hits|rows)?perpage|first|top|take|(?:numof)?rows|length|count"
    r"|max(?:results|items|rows)?|num|resultrecordcount"
)
NUMBER = re.compile(r"(?:current|search)?page(?:no|nr|num|number|index|id)?|p|pg|paged|seite|pagina")
OFFSET = re.compile(r"(?:page|result)?offset|skip|start(?:index|at|row|record|pos)?|from|idisplaystart")
PAGE_IN_PATH = re.compile(r"(?<=/page[/_-])\d{1,4}(?!\w)|(?<=/pages/)\d{1,4}(?!\w)")
_TOTAL_HEADERS = ("x-total-count", "x-wp-total", "x-total", "total-count", "x-pagination-total-count")


def plain(name: object) -> str:
    return re.sub(r"[^a-z0-9]", "", str(name).lower())


def total_in(headers: Mapping[str, str]) -> tuple[Any, int] | None:
    """As an entry writes its place, and the count."""
    if name := next((name for name in _TOTAL_HEADERS if re.fullmatch(r"[0-9]{1,12}", headers.get(name, ""))), None):
        return {"header": name.title()}, int(headers[name])
    ranged = re.search(r"\d/([0-9]{1,12})$", headers.get("content-range", ""))
    return ({"header": "Content-Range"}, int(ranged[1])) if ranged else None


def links_onward(headers: Mapping[str, str]) -> bool:
    return bool(re.search(r"""rel=["']?[\w ]*\bnext\b""", headers.get("link", "")))
