import pytest
from lxml import html

from catalog_crawler.operations import inspection
from catalog_crawler.operations.saved.pages import run_page
from catalog_crawler.storage.workspace import Workspace
from tests.support import HTML, field

TABLE = "<table><tr><th>Berth<th>Depth</tr><tr><td>North<td>12</tr><tr><td>South<td>9</tr></table>"


@pytest.mark.parametrize("container", ["html", {"kind": "html", "table": "table"}], ids=["found", "named"])
def test_a_value_of_a_table_is_outlined_in_its_cell(space, site, container):
    menu = "<table><tr><td>Home<td>News</tr></table>"
    space.add("a", site.serve("/a", menu + TABLE, HTML), [field("berth"), field("depth", "int")], container)
    workspace, run_id = Workspace.find(), space.run("a")["run_id"]

    origin = inspection.origin_of(workspace, run_id, 1, "depth")
    page = run_page(workspace, run_id, origin.file, field="depth", position=origin.position)

    assert origin.record == {"berth": "South", "depth": 9}
    assert html.fromstring(page.markup).xpath("//*[@data-cc-mark]/text()") == ["9"]
