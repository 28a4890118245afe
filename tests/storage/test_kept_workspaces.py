"""A workspace of each release must open whole. If one does not, the change needs a migration."""

import json

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from catalog_crawler.operations.fleet import standings
from catalog_crawler.operations.identity.tokens import caller_with_token
from catalog_crawler.storage.schema import all_tables
from catalog_crawler.storage.tables import metadata
from catalog_crawler.storage.workspace import Workspace
from tests.storage.kept.write import BY, HERE, SOURCES, ask

RELEASES = sorted(path.stem for path in HERE.glob("*.json"))


def keeping(old, new):
    """A later release may say more."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: keeping(old[key], new[key]) for key in old if key in new}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(keeping, old, new))
    return new


def test_there_is_one():
    assert RELEASES


@pytest.mark.parametrize("release", RELEASES)
def test_workspace_of_a_release_says_what_it_said_and_goes_on(release, space, site):
    said = json.loads((HERE / f"{release}.json").read_text(encoding="utf-8"))
    for folder in space.home.iterdir():
        folder.rmdir()
    assert ask(space, "restore", HERE / f"{release}.tar.gz", space.home, "--json")["report"]["findings"] == []
    workspace = Workspace.find()
    with workspace.ledger.database.reading() as connection:
        assert all_tables() and compare_metadata(MigrationContext.configure(connection), metadata) == []
    for question, answer in said["answers"]:
        assert answer and keeping(answer, ask(space, *question)) == answer, question
    runs = {run["state"]: run["run_id"] for run in ask(space, "runs", "--json")}
    assert runs.keys() == {"published", "unchanged", "superseded", "failed", "quarantined", "queued"}
    assert caller_with_token(workspace, f"cct_{said['token']}").name == "dashboard"
    assert standings(workspace)["depths"].next_slot and standings(workspace)["calls"].paused_by == "pilots"

    assert ask(space, "review", "accept", 4, *BY, "--json")[0]["records"] == 1
    assert ask(space, "release", runs["quarantined"], *BY, "--json")["records"] == 5
    assert space.cli("preview", "tides", "--format", "jsonl").rows == [{"berth": "Ferry ramp", "depth": "7.65"}]
    ask(space, "approve", "tides", *BY)
    for name in SOURCES[1:]:
        assert ask(space, "reprocess", name, "--json")[-1]["state"] == "published"
    (rebuilt,) = space.cli("reprocess", "berths", "--run", runs["quarantined"], "--json").json
    assert (rebuilt["provenance"]["depth"]["rung"], rebuilt["provenance"]["depth"]["repair"]) == ("cached", 1)
    entry = space.home / "catalog/depths.yaml"
    entry.write_text(entry.read_text().replace(said["url"], site.url))
    ask(space, "approve", "depths", *BY)
    site.serve("/depths.csv", "berth,depth,note\nNorth quay,12.55,\n")
    assert space.run("depths")["state"] == "published"
    assert ask(space, "verify", "--no-mend", "--json")["findings"] == []
