import re

import pytest

from tests.support import HTML, ROOT, field

EXAMPLES = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/discovery.md").read_text(encoding="utf-8"), re.DOTALL)


def add(space, example):
    space.write("schemas/s@v1.yaml", {"schema": "s@v1", "fields": [field("name"), field("berth")]})
    space.write("catalog/s.yaml", "name: s\nowner: tests\nschema_ref: s@v1\npoliteness: {max_rps: 5000}\n" + example)


@pytest.mark.parametrize("example", EXAMPLES, ids=range(len(EXAMPLES)))
def test_example_is_valid(space, example):
    add(space, example)
    done = space.cli("check")
    assert done.code == 0, done.out + done.err


def test_lists_lead_to_their_pages(site, space):
    site.serve("/ships", '<li class="ship"><a class="name" href="/t">T</a> <i class="berth">North</i></li>', HTML)
    site.serve("/t", "<h1>Tern</h1>", HTML)
    ships = [{"id": 1, "status": "scrapped", "updated": 1}, {"id": 2, "status": "afloat", "updated": 1}]
    site.routes["/api/ships"] = lambda visit: visit.reply({"ships": ships[int(visit.query["offset"]) :]})
    site.serve("/api/ships/2", {"name": "Tern", "berth": "North"}, "application/json")
    for example in EXAMPLES[-2:]:
        add(space, example.replace("https://port.example", site.url))
        assert space.cli("approve", "s", "--by", "tests").code == 0
        assert space.cli("preview", "s", "--format", "jsonl").rows == [{"name": "Tern", "berth": "North"}]
