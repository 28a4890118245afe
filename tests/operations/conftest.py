import pytest

from tests.operations.berths import Berths
from tests.support import field


class Depths:
    """A source whose file and definition a test changes between runs."""

    fields = (field("berth", required=True), field("depth", "decimal(6,2)", unit="m"))

    def __init__(self, space, site):
        self.space, self.site = space, site

    def define(self, fields=fields, **options):
        self.space.add("depths", f"{self.site.url}/depths.csv", list(fields), **options)

    def collect(self, *rows, header="berth,depth"):
        self.site.serve("/depths.csv", "\n".join([header, *rows, ""]))
        return self.space.run("depths")

    def exported(self, *arguments):
        return [",".join(str(value) for value in row.values()) for row in self.space.export("depths", *arguments)]


@pytest.fixture
def depths(space, site):
    return Depths(space, site)


@pytest.fixture
def berths(space, site):
    """With one good run behind it."""
    source = Berths(space, site)
    assert source.collect()["state"] == "published"
    return source
