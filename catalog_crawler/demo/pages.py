"""What the invented port publishes. A page takes the query, and gives a content type and a body."""

import json
from collections.abc import Callable
from typing import Any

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
_CALLS: tuple[dict[str, Any], ...] = (
    {"id": 7001, "vessel": {"name": "Petrel"}, "arrived": 1782882000, "status": "departed", "cargo": ["cork", "salt"]},
    {"id": 7002, "vessel": {"name": "Low Tide"}, "arrived": 1782889200, "status": "departed", "cargo": []},
    {"id": 7003, "vessel": {"name": "Gannet"}, "arrived": 1782900000, "status": "moored", "cargo": ["timber"]},
    {"id": 7004, "vessel": {"name": "Westerly"}, "arrived": 1782907200, "status": "moored", "cargo": ["grain"]},
)
_MOORINGS = (
    ("A-01", "Inner basin", "12.0", "€18.50"),
    ("A-02", "Inner basin", "15.5", "€24.00"),
    ("B-01", "Fishing quay", "22.0", "€31.75"),
    ("B-02", "Fishing quay", "18.5", "€27.20"),
    ("C-01", "Outer mole", "40.0", "€64.00"),
)
_FIRST_LOOK = (
    "body{font-family:Georgia,serif;color:#223} h1{color:#14496b} ul{list-style:none;padding:0}"
    "li{border-top:1px solid #ccd;padding:6px 0} h2{font-size:16px;margin:4px 0} dd{margin:0 14px 0 4px}"
    "dl{display:flex;align-items:end;margin:4px 0;font-size:14px} dt{color:#667}"
)
_SECOND_LOOK = (
    "h1{color:#0b6158;font-size:26px} table{border-collapse:collapse;width:100%;margin-bottom:12px;font-size:14px}"
    "th{background:#0b6158;color:#fff;text-align:left} td,th{padding:10px;vertical-align:bottom}"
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
    return "text/html", _page(_FIRST_LOOK, f"<h1>Open tenders</h1>\n<ul>\n{items}</ul>{onward}")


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
    return "text/html", _page(_SECOND_LOOK, f"<main><h1>Open tenders</h1>\n{table}{onward}</main>")


def _thousands(budget: str) -> str:
    return f"€{float(budget[1:].replace(',', '')) / 1000:,.2f}"


def calls(query: dict[str, str], *, later: int = 0) -> tuple[str, str]:
    """`later` calls follow the first four. They come in larger pages."""
    every, start = [*_CALLS, *map(_later_call, range(later))], int(query.get("after", 0))
    end = start + (50 if later else _PAGE_SIZE)
    paging = {"next": str(end) if end < len(every) else None}
    return "application/json", json.dumps({"calls": every[start:end], "paging": paging})


def _later_call(number: int) -> dict[str, Any]:
    model = _CALLS[number % len(_CALLS)]
    cargo = None if number % 4 == 3 else model["cargo"]
    return model | {"id": 7005 + number, "arrived": 1782910800 + 5400 * number, "cargo": cargo}


def moorings(query: dict[str, str]) -> tuple[str, str]:
    items = "".join(
        f'<li class="mooring"><h2>{code}</h2><dl><dt>Place</dt><dd class="place">{place}</dd><dt>Longest boat (m)</dt>'
        f'<dd class="length">{length}</dd><dt>Fee per night</dt><dd class="fee">{fee}</dd></dl></li>\n'
        for code, place, length, fee in _MOORINGS
    )
    return "text/html", _page(_FIRST_LOOK, f"<h1>Visitors' moorings</h1>\n<ul>\n{items}</ul>")


def _page(style: str, body: str) -> str:
    return f"<html><head><style>{style}</style></head><body>{body}</body></html>\n"


PAGES: dict[str, Page] = {"/depths.csv": depths, "/tenders": tenders, "/api/calls": calls, "/moorings": moorings}
