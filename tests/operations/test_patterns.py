from tests.crawling.helpers import FIELDS


def test_a_pattern_fills_in_what_the_entry_leaves_out(site, space):
    site.serve("/2026-07-01.csv", "n\n1\n")
    space.add("s", f"{site.url}/{{date}}.csv", FIELDS, pattern="http-dated-file", timezone="UTC")
    assert space.run("s", "--window", "2026-07-01")["records"] == 1


def test_sources_are_counted_by_the_pattern_that_they_name_or_spell_out(space):
    space.add("a", "https://port.example/a.csv", FIELDS)
    space.add("b", "ftp://port.example/a.csv", FIELDS, approve=False)
    parts = "pattern: ftp-single-file\ntransport: {host: port.example, port: 21, path: /a.csv}\n"
    space.write("catalog/c.yaml", f"name: c\nowner: tests\ncontainer: csv\nschema_ref: a@v1\n{parts}")
    used = {pattern["name"]: pattern["sources"] for pattern in space.cli("patterns", "--json").json}
    assert (used["http-single-file"], used["ftp-single-file"], used["paged-api"]) == (["a"], ["b", "c"], [])


def test_an_unknown_pattern_gets_the_nearest(space):
    space.add("s", "https://port.example/a.csv", FIELDS, pattern="ftp-singel-file", approve=False)
    assert 'Did you mean "ftp-single-file"?' in space.cli("check").err
