import re
from itertools import product

from tests.support import HTML, ROOT

BLOCKS = dict(re.findall(r"```yaml\n# (.+)\n((?s:.*?))```", (ROOT / "docs/fragments.md").read_text(encoding="utf-8")))
PAGES = {1: ("North", "11.40"), 2: ("Ore", "14.25")}


def parts(kind):
    return [name for name in BLOCKS if name.startswith(kind)]


def publish(site, folder, *, is_api, needs_key):
    def answer(visit):
        number = 2 if visit.query or visit.path.endswith("2") else 1
        berth, depth = PAGES[number]
        if needs_key and "open-sesame" not in str(visit.headers):
            return visit.reply("", 401)
        if is_api:
            rows = [{"berth": berth, "sounding": {"metres": depth}}]
            document = {"data": rows, "meta": {"next": "b" if number == 1 else None}}
            return visit.reply(document, headers={"Content-Type": "application/json"})
        table = f"<table><tr><th>Berth<th>Depth (m)<tr><td>{berth}<td>{depth}</table>"
        block = f"<ul><li class=berth><h2>{berth}</h2><p><b>Depth:</b> {depth}</p></li></ul>"
        return visit.reply(
            table + block + "<a rel=next href=2>Next</a>" * (number == 1), headers={"Content-Type": HTML}
        )

    site.routes |= {f"/{folder}/{number}": answer for number in PAGES}


def test_every_combination_collects_its_rows(space, site, monkeypatch):
    monkeypatch.setenv("PORT_KEY", "open-sesame")
    space.write("schemas/depths@v1.yaml", BLOCKS["schemas/depths@v1.yaml"])
    expected = {}
    for number, chosen in enumerate(product(parts("access"), parts("discovery"), parts("reading"))):
        name, (access, discovery, reading) = f"depths-{number}", chosen
        if ("next link" if "JSON" in reading else "cursor") in discovery:
            continue
        publish(site, name, is_api="JSON" in reading, needs_key="none" not in access)
        start = BLOCKS["catalog/depths.yaml"].replace("name: depths", f"name: {name}").replace("unassigned", "docs")
        entry = "".join(map(BLOCKS.get, chosen)).replace("https://port.example/depths", f"{site.url}/{name}")
        space.write(f"catalog/{name}.yaml", start + entry + "politeness: {max_rps: 5000}\n")
        expected[name] = list(PAGES.values())[: 1 if "one request" in discovery else 2]

    approved = space.cli("approve", "--all", "--by", "docs")
    assert approved.code == 0, approved.err
    done = space.cli("run", "--all")

    assert (done.code, len(expected)) == (0, 27), done.err
    assert {name: [(row["berth"], str(row["depth"])) for row in space.curated(name)] for name in expected} == expected
