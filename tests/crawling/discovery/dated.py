"""A publisher with a file a day."""

from datetime import date

from tests.support import field

FIELDS = [field("day", "date", extract={"strategy": "param", "name": "date"}), field("n", "int", required=True)]


def add_daily(site, space, days=range(1, 32), discovery=None, **parameter):
    """The file of each day of July 2026 holds that day's number."""
    for day in days:
        site.serve(f"/{date(2026, 7, day):%Y%m%d}.csv", f"n\n{day}\n")
    rule = {"kind": "template", "params": {"date": {"period": "day", **parameter}}, **(discovery or {})}
    space.add("s", f"{site.url}/{{date:%Y%m%d}}.csv", FIELDS, discovery=rule, timezone="Asia/Tokyo")


def days_asked(site):
    days = sorted(int(visit.path[7:9]) for visit in site.pages_visited)
    site.visits.clear()
    return days


def exported(space, *arguments):
    return [row["n"] for row in space.export("s", *arguments)]
