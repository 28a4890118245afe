from tests.reading.support import rows
from tests.support import css, field


def table(*lines):
    return "<table>" + "".join(f"<tr>{line}</tr>" for line in lines) + "</table>"


def test_the_table_that_names_the_fields_is_read(space):
    page = table("<td>Menu<td>Help") + table("<th>Ships<th>Port", "<td>1,200<td><b>Fa</b>ro")
    assert rows(space, page, container="html") == [("Faro", 1200)]


def test_a_cell_over_several_rows_gives_its_value_to_each(space):
    page = table("<th>port<th>ships", "<td rowspan=2>Faro<td>1", "<td>2", "<td>Sines<td>3")
    assert rows(space, page, container="html") == [("Faro", 1), ("Faro", 2), ("Sines", 3)]


def test_spans_in_a_header_of_two_rows_and_in_the_data(space):
    page = table(
        "<th rowspan=2>port<th colspan=2>ships", "<th>in<th>out", "<td>Faro<td>1<td>2", "<td>Sines<td colspan=2>3"
    )
    fields = [field("port"), field("ships in", "int"), field("ships out", "int")]
    assert rows(space, page, fields, {"kind": "html", "header_rows": 2}) == [("Faro", 1, 2), ("Sines", 3, None)]


def test_a_cell_across_the_table_is_no_record(space):
    lines = "<th>port<th>agent", "<td>Faro<td>Ria", "<td colspan=2>North", "<td>Porto<td>", "<td colspan=9>Show more"
    fields = [field("port"), field("agent")]
    done = space.preview(table(*lines), fields, "html", checks={"max_rejected_share": 0.5})
    assert [row["port"] for row in done.rows] == ["Faro", "Porto"]
    assert "one cell across the table" in done.err and "Show more" not in done.err

    with_steps = rows(space, table(*lines), fields, "html", steps=[{"kind": "filter", "where": "port <> 'Faro'"}])
    assert with_steps == [("North", None), ("Porto", None)]


def test_cards(space):
    page = "".join(f'<div class="c"><a href="/{name}">{name}</a><i>£{n}.50</i></div>' for n, name in enumerate("ab"))
    fields = [css("link", "a", "url", "href"), css("price", "i", "decimal(4,2)")]
    assert rows(space, page, fields, {"kind": "html", "rows": ".c"}) == [
        ("http://127.0.0.1/a", "0.50"),
        ("http://127.0.0.1/b", "1.50"),
    ]


def test_cells_whose_row_is_never_opened_are_a_row(space):
    page = (
        "<table><tr><th>port<th>ships</tr><td>Faro<td>1</tr></tr>\n<td>Sines<td>2</tr><tr><td>Lagos<td>3</tr></table>"
    )
    assert rows(space, page, container="html") == [("Faro", 1), ("Sines", 2), ("Lagos", 3)]


def test_rows_after_an_early_end_of_the_page_are_read(space):
    item = '<li title="</html>">{}<script>"</html>"</script></li>'.format
    page = f"<html><body><ul>{item('a')}</BODY></html ><!-- </html> -->{item('b')}</html>{item('c')}</ul>"
    fields = [css("name", ":scope"), css("title", ":scope", attr="title"), css("code", "script")]
    found = space.preview(page, fields, {"kind": "html", "rows": "ul > li"}).rows
    assert found == [{"name": name, "title": "</html>", "code": '"</html>"'} for name in "abc"]


def test_raised_digits_do_not_join_the_figure_before_them(space):
    cells = [
        "120<sup>1</sup>",
        "<b>12</b><sup><a>99</a></sup>",
        "12.<sup>99</sup>",
        "5 m<sup>2</sup>",
        "1<sup>st</sup>",
    ]
    found = space.preview(table("<th>v", *(f"<td>{cell}" for cell in cells)), [field("v")], "html").rows
    assert [row["v"] for row in found] == ["120^1", "12^99", "12.99", "5 m2", "1st"]
