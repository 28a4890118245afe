"""Builds pages of a made-up timber yard, collects one before and after a change, and says how that went."""

import json
import random
from dataclasses import dataclass, field
from decimal import Decimal

from tests.support import HTML, css

LABELS = {"name": "Timber", "price": "Price", "weight": "Weight (kg)", "stock": "Stock", "cut": "Cut on"}
TYPES = {"name": "string", "price": "decimal(14,2)", "weight": "decimal(14,2)", "stock": "int", "cut": "date"}
COLUMNS = tuple(LABELS)
_WOODS = ("Oak", "Ash", "Larch", "Cedar", "Walnut", "Birch", "Maple", "Alder", "Poplar", "Spruce", "Cherry")
_CUTS = ("plank", "beam", "batten", "post", "board", "sleeper", "dowel")


def lot(number):
    dice = random.Random(number)
    return {
        "name": f"{_WOODS[number % 11]} {_CUTS[number % 7]}",
        "price": f"£{dice.uniform(11, 99):.2f}",
        "weight": f"{dice.uniform(11, 99):.1f}",
        "stock": str(dice.randint(100, 999)),
        "cut": f"2025-{dice.randint(1, 12):02}-{dice.randint(13, 28)}",
        "old": f"£{dice.uniform(11, 99):.2f}",
        "length": f"{dice.uniform(11, 99):.1f}",
        "link": f"/lots/{number}",
    }


def lots(first, count=8):
    return [lot(number) for number in range(first, first + count)]


OLD = lots(0)
# In a rolling list some rows survive from one run to the next; in a fresh one every value is new.
DATA = {"rolling": lots(3), "fresh": lots(20)}


def each(rows, template, **changed):
    return "".join(template.format(**row | changed) for row in rows)


def page(content, heading="Timber in stock", above="", below="", head=""):
    menu = "".join(f'<li><a href="/{word}">{word}</a></li>' for word in ("Home", "Yard", "Delivery", "Contact"))
    title = f"<h2>{heading}</h2>" if heading else ""
    return (
        f"<html><head><title>Yard</title>{head}</head><body><nav><ul>{menu}</ul></nav>"
        f"<main>{above}{title}{content}{below}</main><footer><p>Open since 1952</p></footer></body></html>"
    )


def lines(rows, columns=COLUMNS):
    return each(rows, "<tr>" + "".join(f"<td>{{{name}}}</td>" for name in columns) + "</tr>")


def table(rows, columns=COLUMNS, body=None, marks='class="lots"', **labels):
    header = "".join(f"<th>{(LABELS | labels)[name]}</th>" for name in columns)
    return f"<table {marks}><thead><tr>{header}</tr></thead><tbody>{body or lines(rows, columns)}</tbody></table>"


PAIR = '<p><span class="label">{label}</span> <span class="{key}">{value}</span></p>'
BARE = '<span class="{key}">{value}</span> '


def parts(row, part, columns, labels):
    return "".join(part.format(label=(LABELS | labels)[key], key=key, value=row[key]) for key in columns)


def card(row, part=PAIR, columns=COLUMNS[1:], kind="lot", **labels):
    title = f'<h3><a href="{row["link"]}">{row["name"]}</a></h3>'
    return f'<div class="{kind}">{title}{parts(row, part, columns, labels)}</div>'


def cards(rows, *arguments, **options):
    return f'<div class="lots">{"".join(card(row, *arguments, **options) for row in rows)}</div>'


def grid(rows, columns=COLUMNS, **labels):
    header = "".join(f"<div>{(LABELS | labels)[name]}</div>" for name in columns)
    line = '<div class="line">' + "".join(f"<div>{{{name}}}</div>" for name in columns) + "</div>"
    return f'<div class="grid"><div class="top">{header}</div>{each(rows, line)}</div>'


def detail(row, part=PAIR, columns=COLUMNS[1:], wrap='<div class="facts">{}</div>', above="", below="", **labels):
    facts = wrap.format(parts(row, part, columns, labels))
    return page(f"<h1>{row['name']}</h1>{above}{facts}{below}", heading="")


def script(rows, opening='<script type="application/json" id="state">{}</script>'):
    records = [{key: row[key].lstrip("£") for key in COLUMNS} for row in rows]
    return opening.format(json.dumps({"lots": records}))


def changed(rows, **how):
    return [row | {key: change(row) for key, change in how.items()} for row in rows]


def times(key, factor, spelling="{}"):
    return lambda row: spelling.format(f"{(Decimal(row[key].lstrip('£')) * Decimal(factor)).normalize():f}")


@dataclass
class Design:
    """A page as it was approved."""

    build: object
    rows: str | None
    selectors: dict
    attrs: dict = field(default_factory=dict)


@dataclass
class Change:
    design: Design
    build: object
    # Fields that can no longer be proven, and fields where holding and repairing are both right.
    unproven: tuple = ()
    either: tuple = ()
    # The rows that the changed page shows, given those that it was built from.
    shows: object = list


class Yard:
    def __init__(self, space, site, design, *, required, path="/lots", **entry):
        self.space, self.site, self.design = space, site, design
        fields = [
            css(name, selector, TYPES.get(name, "string"), design.attrs.get(name), required=required)
            for name, selector in design.selectors.items()
        ]
        container = {"kind": "html", **({"rows": design.rows} if design.rows else {})}
        space.add("yard", site.url + path, fields, container, **entry)

    def collect(self, content=None):
        if content is not None:
            self.site.serve("/lots", content, HTML)
        self.run = self.space.run("yard")
        assert "A fault in catalog-crawler" not in (self.run["diagnosis"] or ""), self.run["diagnosis"]
        return self.run["state"]

    def verdicts(self, expected):
        """Per field: right, held, or what was wrongly published."""
        is_published = self.run["state"] == "published"
        rows = self.space.export("yard", "--run", self.run["run_id"]) if is_published else []
        verdicts = {}
        for name in self.design.selectors:
            got = [_plain(name, row[name]) for row in rows]
            wanted = [_plain(name, row[name]) for row in expected]
            verdicts[name] = "held" if not any(got) else "right" if got == wanted else f"wrong: {got}"
        return verdicts

    def is_right(self, expected):
        return set(self.verdicts(expected).values()) == {"right"}


def _plain(name, value):
    is_figure = TYPES.get(name, "").startswith(("decimal", "int"))
    return Decimal(str(value).lstrip("£")) if value and is_figure else value or None


def check(space, site, change, data, *, required):
    yard, is_list = Yard(space, site, change.design, required=required), change.design.rows is not None
    old, new = (OLD, DATA[data]) if is_list else (OLD[0], OLD[0] if data == "rolling" else DATA[data][0])
    assert yard.collect(change.design.build(old)) == "published", yard.run["diagnosis"]
    yard.collect(change.build(new))
    verdicts = yard.verdicts(change.shows(new) if is_list else [new])
    for name, verdict in verdicts.items():
        is_unproven = name in change.unproven or (required and change.unproven)
        may_hold = name in change.either or (required and change.either)
        allowed = ["held"] if is_unproven else ["right", "held"] if may_hold else ["right"]
        assert verdict in allowed, f"{verdicts} {yard.run['diagnosis']}"


def trials(changes, rolling):
    """New values in optional fields leave the least to go by. Some changes also meet known rows and required fields."""
    return [(name, "fresh", False) for name in changes] + [(name, "rolling", True) for name in rolling]
