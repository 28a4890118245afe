import shutil
from types import SimpleNamespace

import pytest

from catalog_crawler.spec.errors import InvalidRequest
from catalog_crawler.storage.workspace import Workspace
from tests.support import Site, Space, field
from tests.web.world import ENTITLEMENT, HIDDEN, app_of, furnish


@pytest.fixture(scope="session")
def furnished(tmp_path_factory):
    space = Space(tmp_path_factory.mktemp("world") / "home")
    with Site() as site, pytest.MonkeyPatch.context() as patch:
        patch.setenv("CATALOG_HOME", str(space.home))
        space.write("policy.yaml", {"fleet": {"attempts": 1}})
        shown = furnish(space, site, "berths")
        hidden = furnish(space, site, HIDDEN, entitlement=ENTITLEMENT, owner=f"{HIDDEN}-desk")
        join = {"kind": "join", "source": HIDDEN, "on": {"berth": "berth"}, "take": ["depth"]}
        url = site.serve("/mix", "berth\nOil jetty\n")
        space.add(f"{HIDDEN}-mix", url, [field("berth"), field("depth")], steps=[join])
        space.add(f"{HIDDEN}-file", url, [field("berth")], entitlement=ENTITLEMENT, approve=False)
        assert space.run(f"{HIDDEN}-mix")["records"] == 1
        patch.undo()
        yield SimpleNamespace(home=space.home, site=site, shown=shown, hidden=hidden)


def without_a_browser(*_, **__):
    raise InvalidRequest("No browser is started for these tests.")


@pytest.fixture
def world(furnished, tmp_path, monkeypatch):
    """A copy, so that a test may change it."""
    home = shutil.copytree(furnished.home, tmp_path / "world")
    monkeypatch.setenv("CATALOG_HOME", str(home))
    workspace = Workspace(home)
    monkeypatch.setattr("catalog_crawler.operations.promotion.promote", without_a_browser)
    return SimpleNamespace(**vars(furnished) | {"home": home}, workspace=workspace, app=app_of(workspace))
