import pytest

from tests.healing.pages import COLUMNS, OLD, Design, Yard, cards, each, grid, lines, lots, page, table
from tests.support import HTML, css

CELLS = {name: f"td:nth-child({n})" for n, name in enumerate(COLUMNS, 1)}
TABLE = Design(lambda rows: page(table(rows)), "table.lots tbody tr", CELLS)
SWAPPED = ("name", "price", "stock", "weight", "cut")
DECOY = lines(lots(60, 1)).replace("<tr>", "<tr hidden>")
TOTAL = "<tr><td>Total</td><td>£412.10</td><td>388.2</td><td>4100</td><td>2025-01-20</td></tr>"
LATER_PAGES = {
    "swapped": lambda rows: table(rows, SWAPPED),
    "cards": cards,
    "hidden row": lambda rows: table(rows, body=DECOY + lines(rows)),
    "total row": lambda rows: table(rows, body=lines(rows) + TOTAL),
}


def three_pages(space, site):
    discovery = {"kind": "template", "params": {"n": {"range": [0, 2]}}}
    return Yard(space, site, TABLE, required=True, path="/lots/{n}", discovery=discovery)


@pytest.mark.parametrize("change", LATER_PAGES)
def test_a_change_on_later_pages_alone_is_repaired(space, site, change):
    yard = three_pages(space, site)
    for first, builders in ((0, [table] * 3), (30, [table, table, LATER_PAGES[change]])):
        for n, build in enumerate(builders):
            site.serve(f"/lots/{n}", page(build(lots(first + 8 * n))), HTML)
        assert yard.collect() == "published", yard.run["diagnosis"]
        assert yard.is_right(lots(first, 24))


def test_one_redesign_after_another_is_repaired(space, site):
    yard = Yard(space, site, TABLE, required=True)
    for n, build in enumerate((table, cards, grid, lambda rows: grid(rows, SWAPPED))):
        assert yard.collect(page(build(lots(10 * n)))) == "published", yard.run["diagnosis"]
        assert yard.is_right(lots(10 * n))


def test_a_label_cannot_slide_to_another_meaning(space, site):
    yard = Yard(space, site, TABLE, required=True)
    assert yard.collect(page(table(OLD))) == "published"
    assert yard.collect(page(table(lots(2), price="Price each"))) == "published"
    assert yard.collect(page(table(lots(20), price="Deposit each"))) == "quarantined"


def test_a_repair_that_leaves_out_a_total_keeps_every_row_once_it_is_gone(space, site):
    yard = Yard(space, site, TABLE, required=True)
    for n, extra in enumerate(("", TOTAL, "", TOTAL)):
        rows = lots(10 * n, 8 + n)
        assert yard.collect(page(table(rows, body=lines(rows) + extra))) == "published", yard.run["diagnosis"]
        assert yard.is_right(rows)


def test_a_total_that_was_approved_as_a_row_stays_one(space, site):
    yard = Yard(space, site, TABLE, required=True)
    for rows in (OLD, lots(20)):
        assert yard.collect(page(table(rows, body=lines(rows) + TOTAL))) == "published"
        assert len(space.export("yard", "--run", yard.run["run_id"])) == 9


def test_all_of_a_renamed_list_is_found(space, site):
    item = '<li class="KIND"><b>{name}</b> <i>{price}</i></li>'
    yard = Yard(space, site, Design(None, "li.plant", {"name": "b", "price": "i"}), required=True)
    for kind, rows in (("plant", OLD), ("site", lots(3))):
        assert yard.collect(page(f"<ul>{each(rows, item.replace('KIND', kind))}</ul>")) == "published"
        assert yard.is_right(rows)


def test_a_look_alike_does_not_stand_in_for_a_removed_value(space, site):
    rest = '<b id="low">12</b> <b hidden>0</b>'
    url = site.serve("/day", page(f'<b id="peak">71</b> {rest}'), HTML)
    space.add("day", url, [css("peak", "#peak", "int"), css("low", "#low", "int")], "html")
    space.run("day")
    site.serve("/day", page(rest), HTML)
    [row] = space.export("day", "--run", space.run("day")["run_id"])
    assert (row["peak"], row["low"]) == (None, 12)


@pytest.mark.parametrize("wrap", ["{}", "<p>Today {}</p>"])
def test_a_neighbour_that_is_not_collected_does_not_stand_in_either(space, site, wrap):
    rest = '<b id="low">12</b> <b hidden>0</b>'
    url = site.serve("/day", page(wrap.format(f'<b id="peak">71</b> {rest}')), HTML)
    space.add("day", url, [css("peak", "#peak", "int", required=True)], "html")
    assert space.run("day")["state"] == "published"
    site.serve("/day", page(wrap.format(rest)), HTML)
    assert space.run("day")["state"] == "quarantined"


def test_a_list_field_whose_class_is_renamed_takes_nothing_else(space, site):
    item = '<div class="lot"><h3>{name}</h3><p><i class="KIND">dry</i> <i class="KIND">{stock}mm</i></p></div>'
    url = site.serve("/lots", page(each(OLD, item.replace("KIND", "tag"))), HTML)
    fields = [css("name", "h3"), css("tags", ".tag", "list<string>", required=True)]
    space.add("yard", url, fields, {"kind": "html", "rows": "div.lot"})
    assert space.run("yard")["state"] == "published"
    site.serve("/lots", page(each(OLD, item.replace("KIND", "chip"))), HTML)
    assert space.run("yard")["state"] == "quarantined"


def test_a_total_that_only_the_last_page_always_had_is_no_alarm(space, site):
    yard = three_pages(space, site)
    for first in (0, 30):
        for n, extra in enumerate(("", "", TOTAL)):
            rows = lots(first + 8 * n)
            site.serve(f"/lots/{n}", page(table(rows, body=lines(rows) + extra)), HTML)
        assert yard.collect() == "published", yard.run["diagnosis"]
        assert len(space.export("yard", "--run", yard.run["run_id"])) == 25


def test_a_release_vouches_for_the_label_of_every_page(space, site):
    yard = three_pages(space, site)

    def collect(first, *labels):
        for n, label in enumerate(labels):
            site.serve(f"/lots/{n}", page(table(lots(first + 8 * n), price=label)), HTML)
        return yard.collect()

    assert collect(0, "Price", "Price", "Price") == "published"
    assert collect(30, "Price", "Tariff", "Price") == "quarantined"
    space.cli("release", yard.run["run_id"], "--by", "yard-office")
    assert collect(60, "Price", "Tariff", "Price") == "published", yard.run["diagnosis"]


def test_a_label_with_no_words_is_no_alarm(space, site):
    yard = Yard(space, site, TABLE, required=True)
    for rows in (OLD, lots(20)):
        assert yard.collect(page(table(rows, stock="#"))) == "published", yard.run["diagnosis"]


def test_a_row_that_loses_its_opening_tag_is_not_dropped(space, site):
    yard = Yard(space, site, TABLE, required=True)
    assert yard.collect(page(table(OLD))) == "published"
    body = lines(lots(20)).removeprefix("<tr>")
    assert yard.collect(page(table(lots(20), body=body))) == "quarantined"
    assert lots(20)[0]["name"] in yard.run["diagnosis"]
