import pytest

from tests.healing.pages import (
    BARE,
    COLUMNS,
    LABELS,
    OLD,
    PAIR,
    Change,
    Design,
    card,
    cards,
    changed,
    check,
    each,
    grid,
    lines,
    lots,
    page,
    script,
    table,
    times,
    trials,
)

BY_CLASS = {"name": "h3", **{name: f".{name}" for name in COLUMNS[1:]}}
CELLS = {name: f"td:nth-child({n})" for n, name in enumerate(COLUMNS, 1)}
TABLE = Design(lambda r: page(table(r)), "table.lots tbody tr", CELLS)
UNTITLED = Design(lambda r: page(table(r), ""), "table.lots tbody tr", CELLS)
DATED = Design(lambda r: page(table(r), "Stock on 3 May 2025"), "table.lots tbody tr", CELLS)
IN_POUNDS = Design(lambda r: page(table(plain(r)), "Prices in GBP"), "table.lots tbody tr", CELLS)
CARDS = Design(lambda r: page(cards(r)), "div.lot", BY_CLASS)
LINKED = Design(CARDS.build, "div.lot", BY_CLASS | {"link": "h3 a"}, {"link": "href"})
UNLABELLED = Design(lambda r: page(cards(r, BARE)), "div.lot", BY_CLASS)
GRID = Design(lambda r: page(grid(r)), "div.line", {name: f"div.line > {s[2:]}" for name, s in CELLS.items()})
SUFFIXED = Design(lambda r: page(cards(r, suffixed("kg"), weight="Weight")), "div.lot", BY_CLASS)

SWAPPED = ("name", "price", "stock", "weight", "cut")
WITH_OLD = ("name", "old", *COLUMNS[1:])
NO_WEIGHT = ("name", "price", "stock", "cut")
STALE = lots(40)
BANNER = '<div class="notice"><h2>Closed on Monday</h2><p>Call 555 0134 before 12:00.</p></div>'
TOTAL = "<tr><td>Total</td><td>£412.10</td><td>388.2</td><td>4100</td><td></td></tr>"
ADVERT = '<div class="lot sponsored"><h3>Sponsored</h3><p>Saws for hire</p></div>'


def plain(rows):
    return changed(rows, price=lambda row: row["price"][1:])


def suffixed(unit):
    class Part:
        def format(self, **part):
            return PAIR.format(**part).replace("</p>", f" {unit}</p>" if part["key"] == "weight" else "</p>")

    return Part()


def priced(rows, template):
    return changed(rows, price=lambda row: template.format(**row, whole=row["price"][:-3], pence=row["price"][-2:]))


def before_price(html, rows, template):
    for row in rows:
        price = f'<span class="price">{row["price"]}</span>'
        html = html.replace(price, template.format(**row) + price)
    return html


def repriced(rows):
    """The old price moves to a column of its own."""
    return changed(rows, old=lambda row: row["price"], price=lambda row: row["old"])


def transposed(rows):
    across = (f"<tr><th>{LABELS[key]}</th>{each(rows, f'<td>{{{key}}}</td>')}</tr>" for key in COLUMNS)
    return f'<table class="lots"><tbody>{"".join(across)}</tbody></table>'


def with_row(rows, extra, at=4):
    return page(table(rows, body=lines(rows[:at]) + extra + lines(rows[at:])))


def with_card(rows, extra, at=4, part=PAIR):
    made = [card(row, part) for row in rows]
    return page(f'<div class="lots">{"".join([*made[:at], extra, *made[at:]])}</div>')


def renamed(html):
    for n, name in enumerate(("lots", "lot", "label", *COLUMNS)):
        html = html.replace(f'class="{name}"', f'class="x{n}q7z"')
    return html


def swap(html, one, other):
    return html.replace(one, "\0").replace(other, one).replace("\0", other)


def sparse(rows):
    return [row | {"weight": "" if n % 3 else row["weight"]} for n, row in enumerate(rows)]


def sparse_cards(rows):
    return page("".join(card(row, PAIR, COLUMNS[1:] if row["weight"] else NO_WEIGHT[1:]) for row in sparse(rows)))


def jumped(rows):
    return changed(rows, price=times("price", "37", "£{}"), stock=times("stock", "3"))


HARMLESS = {
    "banner under the heading": Change(TABLE, lambda r: page(BANNER + table(r))),
    "banner over an untitled table": Change(UNTITLED, lambda r: page(BANNER + table(r), "")),
    "banner among cards": Change(CARDS, lambda r: with_card(r, BANNER)),
    "heading with another date": Change(DATED, lambda r: page(table(r), "Stock on 14 June 2025")),
    "heading gains words": Change(TABLE, lambda r: page(table(r), "Timber in stock: 8 results")),
    "one row": Change(TABLE, lambda r: page(table(r[:1])), shows=lambda r: r[:1]),
    "one unlabelled card": Change(UNLABELLED, lambda r: page(cards(r[:1], BARE)), shows=lambda r: r[:1]),
    "values jump": Change(TABLE, lambda r: page(table(jumped(r))), shows=jumped),
    "bold values": Change(TABLE, lambda r: page(table(priced(r, "\n <b>{price}</b> ")))),
    "sort buttons": Change(TABLE, lambda r: page(table(r, price='Price <span class="sr-only">sort ascending</span>'))),
    "footnote on a label": Change(TABLE, lambda r: page(table(r, price="Price<sup>1</sup>", stock="Stock*"))),
    "badge on cards": Change(UNLABELLED, lambda r: page(cards(r, BARE).replace("</h3>", "</h3><em>New</em>", 3))),
    "labels appear": Change(UNLABELLED, lambda r: page(cards(r))),
    "total in a footer": Change(TABLE, lambda r: page(table(r).replace("</table>", f"<tfoot>{TOTAL}</tfoot></table>"))),
    "several bodies": Change(TABLE, lambda r: with_row(r, "</tbody><tbody>")),
    "cards in two columns": Change(CARDS, lambda r: page(cards(r[:4]) + cards(r[4:]))),
    "sparse cards": Change(CARDS, sparse_cards, shows=sparse, either=("weight",)),
}

REPAIRED = {
    "columns reversed": Change(TABLE, lambda r: page(table(r, COLUMNS[::-1]))),
    "previous price inserted": Change(
        TABLE, lambda r: page(table(repriced(r), WITH_OLD, old="Previous price")), shows=repriced
    ),
    "bracketed previous price": Change(
        TABLE, lambda r: page(table(repriced(r), WITH_OLD, old="Price (previous)")), shows=repriced
    ),
    "dated price inserted": Change(TABLE, lambda r: page(table(r, WITH_OLD, old="Price 2024"))),
    "names become row headers": Change(
        TABLE,
        lambda r: page(table(r, body=lines(r).replace("<tr><td>", "<tr><th>").replace("</td><td>£", "</th><td>£"))),
    ),
    "struck price in the cell": Change(TABLE, lambda r: page(table(priced(r, "<s>{old}</s> <b>{price}</b>")))),
    "struck price on cards": Change(
        CARDS, lambda r: page(before_price(cards(r), r, '<del class="price">{old}</del> '))
    ),
    "struck price on some cards": Change(
        CARDS, lambda r: page(before_price(cards(r), r[5:7], '<del class="price">{old}</del> '))
    ),
    "struck price on unlabelled cards": Change(
        UNLABELLED, lambda r: page(before_price(cards(r, BARE), r, '<s><span class="price">{old}</span></s> '))
    ),
    "old price by class": Change(
        UNLABELLED,
        lambda r: page(before_price(cards(r, BARE), r, '<span class="price was">{old}</span> ')),
        either=("price",),
    ),
    "old price by class on one card": Change(
        UNLABELLED,
        lambda r: page(before_price(cards(r, BARE), r[5:6], '<span class="price was">{old}</span> ')),
        either=("price",),
    ),
    "hidden price on cards": Change(
        CARDS, lambda r: page(before_price(cards(r), r, '<span class="price" style="display:none">{old}</span>'))
    ),
    "hidden row": Change(TABLE, lambda r: with_row(r, lines(STALE[:1]).replace("<tr>", "<tr hidden>"))),
    "hidden card": Change(CARDS, lambda r: with_card(r, card(STALE[0], kind='lot" style="display:none'))),
    "hidden table": Change(TABLE, lambda r: page(f"<div hidden>{table(STALE)}</div>{table(r)}")),
    "total row": Change(TABLE, lambda r: with_row(r, TOTAL.replace("<tr>", '<tr class="sum">'), at=8)),
    "group row": Change(TABLE, lambda r: with_row(r, '<tr><td colspan="5">Softwoods</td></tr>')),
    "repeated header": Change(TABLE, lambda r: with_row(r, lines([LABELS]).replace("td>", "th>"))),
    "advert among cards": Change(CARDS, lambda r: with_card(r, ADVERT)),
    "value before its label": Change(CARDS, lambda r: page(cards(r, "<p><b>{value}</b> <small>{label}</small></p>"))),
    "value before its label, same classes": Change(
        CARDS, lambda r: page(cards(r, '<p><span class="{key}">{value}</span> <span class="label">{label}</span></p>'))
    ),
    "label in data-label": Change(CARDS, lambda r: page(cards(r, '<p data-label="{label}">{value}</p>'))),
    "label in a title": Change(CARDS, lambda r: page(cards(r, '<p title="{label}">{value}</p>'))),
    "label on an icon": Change(CARDS, lambda r: page(cards(r, '<p><img alt="{label}"><b>{value}</b></p>'))),
    "label and value in one text": Change(CARDS, lambda r: page(cards(r, "<p>{label}: {value}</p>"))),
    "label joins the value": Change(CARDS, lambda r: page(cards(r, '<p class="{key}">{label}: {value}</p>'))),
    "cards to table": Change(CARDS, lambda r: page(table(r, SWAPPED))),
    "unlabelled cards to table": Change(UNLABELLED, lambda r: page(table(r, SWAPPED))),
    "table to cards in two columns": Change(TABLE, lambda r: page(cards(r[:4]) + cards(r[4:]))),
    "table to grid": Change(TABLE, lambda r: page(grid(r, SWAPPED))),
    "grid swapped": Change(GRID, lambda r: page(grid(r, SWAPPED))),
    "table renamed, one row": Change(TABLE, lambda r: page(table(r[:1], marks="")), shows=lambda r: r[:1]),
    "classes swapped": Change(CARDS, lambda r: swap(page(cards(r)), '"weight"', '"stock"')),
    "unlabelled classes renamed": Change(UNLABELLED, lambda r: renamed(page(cards(r, BARE)))),
    "some cards renamed": Change(CARDS, lambda r: page(cards(r).replace('"lot"', '"offer"', 3))),
    "some prices renamed": Change(CARDS, lambda r: page(cards(r).replace('"price"', '"sale"', 3))),
    "links renamed": Change(LINKED, lambda r: renamed(page(cards(r))).replace("h3>", "h4>")),
    "link inserted": Change(LINKED, lambda r: page(cards(r).replace("<h3>", '<h3><a href="/save"></a>'))),
    "price split": Change(CARDS, lambda r: page(cards(priced(r, "<b>{whole}</b><i>.{pence}</i>")))),
    "stale table above": Change(TABLE, lambda r: page(table(r), above=f"<h2>Last week</h2>{table(OLD)}")),
    "stale cards above": Change(CARDS, lambda r: page(cards(r), above=f"<h2>Last week</h2>{cards(OLD)}")),
    "teasers in a sidebar below": Change(CARDS, lambda r: page(cards(r), below=f"<aside>{cards(STALE[:2])}</aside>")),
    "moved to a script": Change(TABLE, lambda r: page(script(r)), either=("weight",)),
}

HELD = {
    "column removed": Change(TABLE, lambda r: page(table(r, NO_WEIGHT)), ("weight",)),
    "price replaced by old price": Change(
        TABLE, lambda r: page(table(r, ("name", "old", *COLUMNS[2:]), old="Old price")), ("price",)
    ),
    "unit in the label": Change(TABLE, lambda r: page(table(r, weight="Weight (lb)")), ("weight",)),
    "unit in the suffix": Change(SUFFIXED, lambda r: page(cards(r, suffixed("lb"), weight="Weight")), ("weight",)),
    "rare unit in the suffix": Change(SUFFIXED, lambda r: page(cards(r, suffixed("st"), weight="Weight")), ("weight",)),
    "currency in the value": Change(TABLE, lambda r: page(table(r)).replace("£", "€"), ("price",)),
    "currency in one value": Change(
        TABLE, lambda r: page(table(r)).replace(r[4]["price"], "$" + r[4]["price"][1:]), ("price",)
    ),
    "currency in the heading": Change(
        IN_POUNDS, lambda r: page(table(plain(r)), "Prices in EUR"), ("price",), either=COLUMNS
    ),
    "pence": Change(TABLE, lambda r: page(table(changed(r, price=times("price", "100")))), ("price",)),
    "folded rows": Change(
        TABLE, lambda r: page(table(r, body=lines(r[:5]) + lines(r[5:]).replace("<tr>", "<tr hidden>"))), COLUMNS
    ),
    "thousands": Change(TABLE, lambda r: page(table(r, stock="Stock ('000)")), ("stock",)),
    "price per another quantity": Change(TABLE, lambda r: page(table(r, price="Price (per 10)")), ("price",)),
    "raised pence": Change(CARDS, lambda r: page(cards(priced(r, "{whole}<sup>{pence}</sup>"))), either=("price",)),
    "transposed": Change(TABLE, lambda r: page(transposed(r)), either=COLUMNS),
    "stale table, no heading": Change(UNTITLED, lambda r: page(table(OLD) + table(r), ""), either=COLUMNS),
    "stale cards, no heading": Change(CARDS, lambda r: page(cards(OLD) + cards(r)), either=COLUMNS),
    "stale table, dated headings": Change(
        DATED,
        lambda r: page(table(r), "Stock on 4 May 2025", above=f"<h2>Stock on 3 May 2025</h2>{table(OLD)}"),
        either=COLUMNS,
    ),
    "stale cards under a paragraph": Change(
        CARDS, lambda r: page(f"{cards(r)}<p>Sold last week</p>{cards(STALE)}"), either=COLUMNS
    ),
    "stale table takes the class": Change(
        TABLE, lambda r: page(table(r, marks='class="now"'), above=f"<h2>Last week</h2>{table(OLD)}"), either=COLUMNS
    ),
    "second half in another table": Change(
        TABLE, lambda r: page(table(r[:4]) + table(r[4:], marks='class="more"')), either=COLUMNS
    ),
    "second half in other cards": Change(
        CARDS, lambda r: page(cards(r[:4]) + cards(r[4:], kind="offer")), either=COLUMNS
    ),
    "table in groups": Change(
        TABLE, lambda r: page(f"<h3>Hard</h3>{table(r[:4])}<h3>Soft</h3>{table(r[4:])}"), either=COLUMNS
    ),
    "another list in its place": Change(TABLE, lambda r: page(table(STALE), "Sold last year"), COLUMNS),
    "header gone and swapped": Change(
        TABLE,
        lambda r: page(f'<table class="lots"><tbody>{lines(r, SWAPPED)}</tbody></table>'),
        either=COLUMNS,
    ),
    "unlabelled classes swapped": Change(
        UNLABELLED, lambda r: swap(page(cards(r, BARE)), '"weight"', '"price"'), either=("weight", "price")
    ),
}
CHANGES = HARMLESS | REPAIRED | HELD
ROLLING = (
    "previous price inserted",
    "old price by class on one card",
    "stale table above",
    "stale table takes the class",
    "table to grid",
    "unit in the label",
    "label joins the value",
    "pence",
)


@pytest.mark.parametrize(("name", "data", "required"), trials(CHANGES, ROLLING))
def test_a_changed_list_is_right_or_held(space, site, name, data, required):
    check(space, site, CHANGES[name], data, required=required)
