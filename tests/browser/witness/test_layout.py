import pytest

from catalog_crawler.browser.witness.claims import Claim, PageClaims
from catalog_crawler.browser.witness.layout import VIEWPORT, check_layout
from tests.healing.pages import LABELS, card, cards, detail, each, grid, lots, page, table

ROWS = lots(0, 4)
LOT = ROWS[0]
SCRIPT = "<script>/* tabs */</script>"


@pytest.fixture(scope="module")
def look(browser):
    tab = browser.run(browser.new_page(viewport=VIEWPORT))

    def check(html, read="price", rows=ROWS, style="", missing=None, headings=(), values=None, field="price", **claim):
        """The verdict on the claim that `field` has the values of the column `read`."""
        also = claim.pop("also", ["name"])
        claim = {"labels": (LABELS[field],)} | claim
        claims = [Claim(field, field, values or tuple(row[read] for row in rows), **claim)]
        claims += [Claim(name, name, tuple(row[name] for row in rows)) for name in also if len(rows) > 1]
        places = tuple(range(1, len(rows) + 1)) if len(rows) > 1 else ()
        browser.run(tab.set_content(f"<!doctype html>{html}<style>{style}</style>"))
        page_claims = PageClaims("http://yard.example/", html, tuple(claims), places, headings)
        return browser.run(check_layout(tab, page_claims, missing))[field]

    yield check
    browser.run(tab.close())


def priced(cell, rows=ROWS):
    body = each(rows, f"<tr><td>{{name}}</td><td>{cell}</td><td>{{weight}}</td></tr>")
    return page(table(rows, ("name", "price", "weight"), body))


BOTH = ("price", "old")
OLD = {"old": "Was"}
STACKED = "<div class=l>{label}</div><div>{value}</div>"
CAPTIONED = "<div>{value}</div><div>{label}</div>"
SIDE_BY_SIDE = ".lots {display: flex; flex-wrap: wrap} .lot {width: 40%}"
FLAT_GRID = ".grid {display: grid; grid-template-columns: repeat(3, 1fr)} .top, .line {display: contents}"
LAYOUTS = {
    "table": (table(ROWS, ("name", *BOTH), **OLD), ""),
    "table with its header in td": (
        table(ROWS, ("name", *BOTH), **OLD).replace("thead>", "tbody>").replace("th>", "td>"),
        "",
    ),
    "flex rows": (grid(ROWS, ("name", *BOTH), **OLD), ".top, .line {display: flex} .grid div div {width: 200px}"),
    "one css grid": (grid(ROWS, ("name", *BOTH), **OLD), FLAT_GRID),
    "cards side by side": (cards(ROWS, columns=BOTH, **OLD), SIDE_BY_SIDE),
    "cards with labels above": (cards(ROWS, STACKED, BOTH, **OLD), SIDE_BY_SIDE),
    "cards with labels in the text": (cards(ROWS, "<p>{label}: {value}</p>", BOTH, **OLD), ""),
    "cards with drawn labels": (
        cards(ROWS, '<p data-label="{label}">{value}</p>', BOTH, **OLD),
        "p::before {content: attr(data-label)}",
    ),
    "cards right to left": (cards(ROWS, columns=BOTH, **OLD), "p {direction: rtl; display: flex; gap: 1em}"),
}
RECORDS = {
    "terms": detail(LOT, "<dt>{label}</dt><dd>{value}</dd>", BOTH, "<dl>{}</dl>", **OLD),
    "pairs in a table": detail(LOT, "<tr><th>{label}</th><td>{value}</td></tr>", BOTH, "<table>{}</table>", **OLD),
    "one line": detail(LOT, "<b>{label}</b> <span>{value}</span> ", BOTH, **OLD),
    "captions below": detail(LOT, CAPTIONED, BOTH, **OLD),
}


@pytest.mark.parametrize("name", [*LAYOUTS, *RECORDS])
def test_a_value_is_told_from_its_neighbour(look, name):
    html, style, rows = (
        (page(LAYOUTS[name][0]), LAYOUTS[name][1], ROWS) if name in LAYOUTS else (RECORDS[name], "", [LOT])
    )
    right, wrong = (look(html, read, rows, style) for read in BOTH)
    assert right.outcome == "confirmed", right.reason
    assert (wrong.outcome, wrong.fault) == ("wrong", "label"), wrong.reason
    assert all(text in wrong.reason for text in (LOT["old"], "Was", LOT["price"])), wrong.reason
    assert wrong.pictures[0].startswith(b"\x89PNG")


def test_the_header_is_the_one_drawn_above_whatever_the_markup_says(look):
    style = ".top, .line {display: flex} .grid div div {width: 200px} .line :nth-child(2) {order: 1}"
    verdict = look(page(grid(ROWS, ("name", *BOTH), **OLD)), style=style)
    assert verdict.outcome == "wrong" and 'under "Was"' in verdict.reason


COVER = "content: ''; position: absolute; inset: 0; background: #eee"
HIDING = {
    ".x {display: none}": "hidden",
    ".x {visibility: hidden}": "hidden",
    ".x {opacity: 0}": "transparent",
    ".x {font-size: 0}": "too small",
    ".x {display: inline-block; transform: scale(0)}": "too small",
    ".x {display: block; height: 0; overflow: hidden}": "clipped",
    ".x {position: absolute; width: 1px; height: 1px; overflow: hidden; clip: rect(0 0 0 0)}": "clipped",
    ".x {clip-path: inset(50%)}": "clipped",
    ".x {color: transparent}": "colour",
    ".x {color: #fefefe}": "colour",
    "tbody tr {background: navy; color: white} .x {color: navy}": "colour",
    f".x {{position: relative}} .x::after {{{COVER}}}": "covered",
    ".x {position: absolute} b {position: relative; background: white; display: inline-block; width: 80px}": "covered",
    ".x {text-decoration: line-through}": "struck through",
    ".x {position: absolute; left: -9999px}": "off-screen",
    ".x {position: absolute; left: 9999px}": "off-screen",
    ".x {display: block; text-indent: -9999px}": "off-screen",
}


@pytest.mark.parametrize("style", HIDING)
def test_a_decoy_is_wrong_however_it_is_hidden(look, style):
    verdict = look(priced("<span class=x>{old}</span><b>{price}</b>") + SCRIPT, "old", style=style)
    assert (verdict.outcome, verdict.fault) == ("wrong", "hidden"), verdict.reason
    assert HIDING[style] in verdict.reason and f'a person sees "{LOT["price"]}"' in verdict.reason


PLAIN = priced("{price}")
BANNER = '<div style="position: fixed; inset: 0; background: white">We use cookies <button>Fine</button></div>'
IN_SIGHT = {
    "below the fold": (PLAIN, "main {margin-top: 5000px} html {scroll-behavior: smooth}"),
    "in a table that scrolls": (PLAIN, "main {width: 300px; height: 60px; overflow: auto} td {min-width: 900px}"),
    "under a cookie banner": (PLAIN + BANNER, "body {overflow: hidden} main {margin-top: 2000px}"),
    "under a clear link": (
        PLAIN,
        "tr {position: relative} td:first-child::after {content: ''; position: absolute; inset: 0}",
    ),
    "white on a picture": (
        PLAIN,
        "main {background: linear-gradient(black, navy); color: white} td {pointer-events: none}",
    ),
    "fading in": (PLAIN, "table {opacity: 0; animation: in 9s 5s forwards} @keyframes in {to {opacity: 1}}"),
    "in a closed fold": (page(f"<details><summary>Prices</summary>{table(ROWS)}</details>"), ""),
    "beside a copy for phones": (page(f"<div hidden>{cards(ROWS)}</div>{table(ROWS)}"), ""),
    "in several elements": (PLAIN.replace("£", "<i>£</i>").replace(".", "<sup>.</sup>"), ""),
}


@pytest.mark.parametrize("name", IN_SIGHT)
def test_what_a_person_can_get_to_see_is_confirmed(look, name):
    verdict = look(IN_SIGHT[name][0], style=IN_SIGHT[name][1])
    assert verdict.outcome == "confirmed", verdict.reason


@pytest.mark.parametrize("html", [PLAIN, page(cards(ROWS))], ids=["table", "cards"])
def test_a_value_from_the_next_row_is_wrong(look, html):
    verdict = look(html, values=tuple(row["price"] for row in (*ROWS[1:], LOT)), also=["name", "weight"])
    assert verdict.fault == "row", verdict.reason


def test_pounds_without_their_pence_are_wrong(look):
    rows = [row | {"old": row["price"][:-3], "pence": row["price"][-3:]} for row in ROWS]
    assert look(priced("<span>{old}</span><sup>{pence}</sup>", rows), "old", rows).fault == "part"


def test_last_weeks_list_is_wrong_under_the_same_headers(look):
    html = page(table(lots(9, 4)), above=f"<section><h2>Sold last week</h2>{table(ROWS)}</section>")
    verdict = look(html, headings=("timber in stock",))
    assert verdict.fault == "list" and "Sold last week" in verdict.reason


@pytest.mark.parametrize(
    ("header", "claim", "outcome"),
    [
        ("Mass (kg)", {}, "wrong"),
        ("Weight (lb)", {}, "wrong"),
        ("Mass (kg)", {"labels": ("Weight (kg)", "Mass (kg)")}, "confirmed"),
        ("Mass (kg)", {"may_be_reworded": True}, "inconclusive"),
        ("Dry weight (kg)", {}, "inconclusive"),
    ],
)
def test_a_reworded_label_counts_only_if_it_was_proven(look, header, claim, outcome):
    assert look(page(table(ROWS, weight=header)), "weight", field="weight", **claim).outcome == outcome


def test_with_no_label_only_a_title_can_be_confirmed(look):
    html = page("<h1>Oak plank</h1><h4>Ann Lee</h4>")
    outcomes = [
        look(html, rows=[LOT], values=(text,), labels=(), title="h1").outcome for text in ("Oak plank", "Ann Lee")
    ]
    assert outcomes == ["confirmed", "inconclusive"]


def test_a_hidden_zero_is_not_confirmed_by_another_zero(look):
    html = page("<h1>Oak</h1><p><b style='opacity: 0'>0</b></p><p>0 comments</p>")
    assert look(html, rows=[LOT], values=("0",), labels=()).fault == "hidden"


def test_what_a_script_may_show_is_inconclusive_unless_another_list_is_shown(look):
    closed = f"<div class=tab>{table(ROWS)}</div>"
    pages = (page(closed) + SCRIPT, page(closed), page(closed + table(lots(9, 4))) + SCRIPT)
    outcomes = [look(html, style=".tab {display: none}").outcome for html in pages]
    assert outcomes == ["inconclusive", "wrong", "wrong"]


def test_a_value_from_an_attribute_is_inconclusive_unless_it_is_also_shown(look):
    reason = "is read from an attribute"
    assert reason in look(priced('<i data-price="{price}">Ask us</i>'), unseen_because=reason).reason
    bare = tuple(row["price"].lstrip("£") + "0" for row in ROWS)
    assert look(PLAIN, values=bare, unseen_because=reason).outcome == "confirmed"


@pytest.mark.parametrize(
    ("html", "read", "outcome"),
    [
        (PLAIN, "price", "confirmed"),
        (PLAIN, "weight", "wrong"),
        (priced("<span class=x>{old}</span> <b>{price}</b>"), "old", "inconclusive"),
        (page("".join(card(row, STACKED, BOTH, **OLD) for row in ROWS)), "old", "inconclusive"),
    ],
    ids=["alone under its header", "under another header", "one of two", "placed by styles"],
)
def test_a_missing_style_sheet_counts_where_it_matters(look, html, read, outcome):
    verdict = look(html, read, missing="/site.css")
    assert verdict.outcome == outcome
    assert ("/site.css" in verdict.reason) == (outcome == "inconclusive")
