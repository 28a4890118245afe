import pytest

from tests.reading.support import held, read, rows
from tests.support import field

CODES = "code,ships\n2,1\n9,2\n1,3\n"
LOOKUP = [{"id": 1, "port": "Faro"}, {"id": 2, "port": "Sines"}]


def join(**options):
    return [{"kind": "join", "on": {"code": "id"}, "take": ["port"], **options}]


@pytest.mark.parametrize(
    ("unmatched", "middle", "rejected"), [("reject", [], [3]), ("keep", [(None, 2)], []), ("drop", [], [])]
)
def test_a_lookup(space, unmatched, middle, rejected):
    outcome = read(space, CODES, steps=join(lookup=LOOKUP, unmatched=unmatched))
    assert (outcome.rows, list(outcome.rejects)) == ([("Sines", 1), *middle, ("Faro", 3)], rejected)


def test_a_lookup_never_doubles_rows(space):
    assert "would double" in held(space, CODES, steps=join(lookup=[*LOOKUP, {"id": 1, "port": "Lagos"}]))


def test_the_latest_run_of_another_source(space, site):
    space.add("ports", site.serve("/ports", "id,port\n1,Faro\n2,Sines\n"), [field("id", "int"), field("port")])
    assert space.run("ports")["state"] == "published"
    assert rows(space, CODES, steps=join(source="ports", unmatched="drop")) == [("Sines", 1), ("Faro", 3)]
