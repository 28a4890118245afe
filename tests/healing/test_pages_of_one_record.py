import json

import pytest

from tests.healing.pages import BARE, COLUMNS, PAIR, Change, Design, card, check, detail, lot, page, trials
from tests.support import HTML, css

FACTS = COLUMNS[1:]
LINE = "<tr><th>{label}</th><td>{value}</td></tr>"
TERM = "<dt>{label}</dt><dd>{value}</dd>"
BY_CLASS = {"name": "h1", **{name: f".{name}" for name in FACTS}}
OTHER = lot(50)


def sheet(row, columns=FACTS, **options):
    return detail(row, LINE, columns, "<table>{}</table>", **options)


LABELLED = Design(detail, None, BY_CLASS)
UNLABELLED = Design(lambda r: detail(r, BARE), None, BY_CLASS)
SHEET = Design(sheet, None, {"name": "h1", **{name: f"tr:nth-child({n}) td" for n, name in enumerate(FACTS, 1)}})
TEASER = card(OTHER)


def facts(row, part=PAIR):
    return card(row, part, kind="facts").replace(row["name"], "")


def before_price(html, decoy):
    return html.replace('<span class="price">', decoy + '<span class="price">')


def linked_data(row):
    offer = {"@type": "Product", "name": row["name"], "offers": {"price": row["price"][1:], "priceCurrency": "GBP"}}
    rest = {key: row[key] for key in FACTS[1:]}
    return f'<script type="application/ld+json">{json.dumps(offer | rest)}</script>'


def with_last_year(row):
    lines = "".join(
        f"<tr><th>{label}</th><td>{OTHER[key]}</td><td>{row[key]}</td></tr>"
        for key, label in zip(FACTS, ("Price", "Weight (kg)", "Stock", "Cut on"), strict=True)
    )
    header = "<thead><tr><th></th><th>Last year</th><th>Now</th></tr></thead>"
    return page(f"<h1>{row['name']}</h1><table>{header}<tbody>{lines}</tbody></table>", "")


def across(row):
    header = "<tr><th>Price</th><th>Weight (kg)</th><th>Stock</th><th>Cut on</th></tr>"
    cells = "".join(f"<td>{row[key]}</td>" for key in FACTS)
    return page(f"<h1>{row['name']}</h1><table>{header}<tr>{cells}</tr></table>", "")


CHANGES = {
    "banner": Change(LABELLED, lambda r: detail(r, above="<div><h2>Closed on Monday</h2><p>Sorry.</p></div>")),
    "banner with a main heading": Change(
        LABELLED, lambda r: detail(r).replace("<main>", "<h1>Spring sale</h1><main>"), either=("name",)
    ),
    "teaser below": Change(LABELLED, lambda r: detail(r, below=f"<h2>See also</h2>{TEASER}")),
    "unlabelled teaser below": Change(UNLABELLED, lambda r: detail(r, BARE, below=card(OTHER, BARE))),
    "fact inserted": Change(SHEET, lambda r: sheet(r, ("old", *FACTS), old="Previous price")),
    "fact removed": Change(SHEET, lambda r: sheet(r, ("price", "stock", "cut")), ("weight",)),
    "fact replaced": Change(SHEET, lambda r: sheet(r, ("old", *FACTS[1:]), old="Deposit"), ("price",)),
    "sheet to terms": Change(SHEET, lambda r: detail(r, TERM, wrap="<dl>{}</dl>")),
    "sheet turned across": Change(SHEET, across),
    "sheet gains last year": Change(SHEET, with_last_year, either=COLUMNS),
    "value before its label": Change(LABELLED, lambda r: detail(r, "<p><b>{value}</b> <small>{label}</small></p>")),
    "value before its label, flat": Change(
        LABELLED, lambda r: detail(r, "<b>{value}</b> <small>{label}</small> "), either=FACTS
    ),
    "label in an attribute": Change(LABELLED, lambda r: detail(r, '<p aria-label="{label}">{value}</p>')),
    "label and value in one text": Change(LABELLED, lambda r: detail(r, "<p>{label}: {value}</p>")),
    "classes swapped": Change(LABELLED, lambda r: detail(r).replace('"weight"', '"x"').replace('"stock"', '"weight"')),
    "struck price": Change(LABELLED, lambda r: before_price(detail(r), '<s class="price">£7.77</s> ')),
    "old price by class": Change(
        UNLABELLED, lambda r: before_price(detail(r, BARE), '<i class="price was">£7.77</i> '), either=("price",)
    ),
    "hidden block": Change(LABELLED, lambda r: detail(r, above=f"<div hidden>{facts(OTHER)}</div>")),
    "teaser in a sidebar": Change(LABELLED, lambda r: detail(r, above=f"<aside>{TEASER}</aside>")),
    "teaser above": Change(LABELLED, lambda r: detail(r).replace("<main>", f"<main><h2>Popular</h2>{TEASER}")),
    "only a teaser is left": Change(
        LABELLED, lambda r: detail(r, columns=FACTS[1:], below=f"<h2>See also</h2>{TEASER}"), ("price",)
    ),
    "only a sidebar is left": Change(
        UNLABELLED, lambda r: detail(r, BARE, FACTS[1:], below=f"<aside>{card(OTHER, BARE)}</aside>"), ("price",)
    ),
    "stale block above": Change(
        LABELLED, lambda r: detail(r, above=f"<h2>Last week</h2>{facts(OTHER)}<h2>Now</h2>"), either=FACTS
    ),
    "stale block, no heading": Change(LABELLED, lambda r: detail(r, above=facts(OTHER)), either=FACTS),
    "unit in the label": Change(SHEET, lambda r: sheet(r, weight="Weight (lb)"), ("weight",)),
    "currency": Change(LABELLED, lambda r: detail(r).replace("£", "$"), ("price",)),
    "moved to linked data": Change(LABELLED, lambda r: page("<div></div>", "", head=linked_data(r))),
    "facts moved to linked data": Change(
        LABELLED, lambda r: page(f"<h1>{r['name']}</h1>", "", head=linked_data(r)), either=FACTS
    ),
    "notice": Change(LABELLED, lambda r: page("<h1>Back soon</h1><p>Error 503</p>", ""), COLUMNS),
}
ROLLING = ("fact inserted", "struck price", "only a teaser is left", "sheet gains last year")


@pytest.mark.parametrize(("name", "data", "required"), trials(CHANGES, ROLLING))
def test_a_changed_record_is_right_or_held(space, site, name, data, required):
    check(space, site, CHANGES[name], data, required=required)


def test_a_value_that_is_now_buried_in_other_text_is_not_published_with_it(space, site):
    def show(extra):
        byline = f'<p>By</p><div class="by"><a href="/ana">Ana Ferreira</a>{extra}</div>'
        site.serve("/story", page(f"<h1>Night ferry</h1>{byline}", ""), HTML)

    show("")
    space.add("story", f"{site.url}/story", [css("title", "h1"), css("author", ".by")], "html")
    space.run("story")
    show(f"<div>Ana Ferreira {'writes about ports and the people who work in them. ' * 4}</div>")
    space.run("story")
    assert space.export("story")[0]["author"] in ("Ana Ferreira", None)
