"""What the invented port publishes. A page takes the query, and gives a content type and a body."""

import json
from collections.abc import Callable

Page = Callable[[dict[str, str]], tuple[str, str]]

_PAGE_SIZE = 3
_DEPTHS = """\
Port of Alvamar: berth soundings

Sounded at,Berth,Depth (m)
2026-07-01 06:00,North 1,12.40
2026-07-01 06:00,North 2,11.85
2026-07-01 06:00,Ferry quay,7.10
2026-07-01 07:00,North 1,12.95
2026-07-01 07:00,North 2,124.0
2026-07-01 07:00,Ferry quay,7.65

Note: times are local.
"""
_TENDERS = (
    ("T-101", "Dredging of the north channel", "€1,240,000.00", "14 August 2026"),
    ("T-102", "Fenders for the ferry quay", "€86,500.00", "21 August 2026"),
    ("T-103", "Tide gauge upkeep", "€12,300.50", "28 August 2026"),
    ("T-104", "Shore power study", "€45,000.00", "4 September 2026"),
    ("T-105", "Pilot boat refit", "€310,750.00", "18 September 2026"),
)
_CALLS = (
    {"id": 7001, "vessel": {"name": "Petrel"}, "arrived": 1782882000, "status": "departed", "cargo": ["cork", "salt"]},
    {"id": 7002, "vessel": {"name": "Low Tide"}, "arrived": 1782889200, "status": "departed", "cargo": []},
    {"id": 7003, "vessel": {"name": "Gannet"}, "arrived": 1782900000, "status": "moored", "cargo": ["timber"]},
    {"id": 7004, "vessel": {"name": "Westerly"}, "arrived": 1782907200, "status": "moored", "cargo": ["grain"]},
)


def depths(query: dict[str, str]) -> tuple[str, str]:
    return "text/csv", _DEPTHS


def tenders(query: dict[str, str]) -> tuple[str, str]:
    start = int(query.get("from", 0))
    end = start + _PAGE_SIZE
    items = "".join(
        f'<li class="tender"><h2>{title}</h2><dl><dt>Reference</dt><dd class="ref">{reference}</dd>'
        f'<dt>Budget</dt><dd class="budget">{budget}</dd><dt>Closes</dt><dd class="closes">{closes}</dd></dl></li>\n'
        for reference, title, budget, closes in _TENDERS[start:end]
    )
    onward = f'<a rel="next" href="?from={end}">Next</a>' if end < len(_TENDERS) else ""
    return "text/html", f"<html><body><h1>Open tenders</h1>\n<ul>\n{items}</ul>{onward}</body></html>\n"


def redesigned_tenders(query: dict[str, str], *, in_thousands: bool = False) -> tuple[str, str]:
    """The same tenders as a table, in another order and with other labels. No selector survives."""
    start = int(query.get("from", 0))
    end = start + _PAGE_SIZE
    rows = "".join(
        f"<tr><td>{closes}</td><td>{title}</td><td>{_thousands(budget) if in_thousands else budget}</td>"
        f"<td>{reference}</td></tr>\n"
        for reference, title, budget, closes in _TENDERS[start:end]
    )
    header = "".join(f"<th>{label}</th>" for label in ("Deadline", "Works", "Budget", "Notice"))
    table = f'<table class="notices"><thead><tr>{header}</tr></thead><tbody>\n{rows}</tbody></table>'
    table += "<p>Amounts are in thousands.</p>" if in_thousands else ""
    onward = f'<a class="onward" href="?from={end}">Next</a>' if end < len(_TENDERS) else ""
    return "text/html", f"<html><body><main><h1>Open tenders</h1>\n{table}{onward}</main></body></html>\n"


def _thousands(budget: str) -> str:
    return f"€{float(budget[1:].replace(',', '')) / 1000:,.2f}"


def calls(query: dict[str, str]) -> tuple[str, str]:
    start = int(query.get("after", 0))
    end = start + _PAGE_SIZE
    paging = {"next": str(end) if end < len(_CALLS) else None}
    return "application/json", json.dumps({"calls": _CALLS[start:end], "paging": paging})


PAGES: dict[str, Page] = {"/depths.csv": depths, "/tenders": tenders, "/api/calls": calls}
