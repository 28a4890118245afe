from tests.support import field


def collected(space, site, *bodies):
    space.add("tides", f"{site.url}/tides", [field("gauge"), field("cm", "int")])
    runs = []
    for body in bodies:
        site.serve("/tides", f"gauge,cm\n{body}\n")
        runs.append(space.run("tides"))
    return runs


def test_runs_are_listed_newest_first(space, site):
    collected(space, site, "A,1", "A,1", "A,high")
    runs = space.cli("runs", "tides", "--json").json
    assert [run["state"] for run in runs] == ["quarantined", "unchanged", "published"]
    assert runs[0].keys() >= {"run_id", "source", "records", "quarantined", "bytes", "drift_events", "diagnosis"}
    assert space.cli("runs", "--json", "--limit", 1).json == runs[:1]
    assert space.cli("list", "--json").json[0]["last_run"]["state"] == "quarantined"
    assert "quarantined" in space.cli("list").out


def test_a_schedule_is_listed_as_text(space):
    space.add("tides", "http://127.0.0.1/tides", [field("gauge")], schedule={"when": "0 6 * * *", "timezone": "UTC"})
    assert space.cli("list", "--json").json[0]["schedule"] == "0 6 * * * in UTC"


def test_a_table_is_short_but_a_program_gets_every_run(space, site):
    collected(space, site, *["A,1"] * 21)
    assert space.cli("runs").out.count("tides") == 20
    assert len(space.cli("runs", "--json").json) == 21


def test_show_takes_the_id_that_the_table_prints_and_keeps_page_text_inert(space, site):
    collected(space, site, "A,[red]\x1b[2Jhigh")
    short_id = space.cli("runs").out.splitlines()[2].split()[0]
    shown = space.cli("show", short_id).out
    assert '"[red] [2Jhigh" is not a number' in shown
    assert f"{site.url}/tides" in shown
    assert space.cli("show", short_id, "--json").json["first_rejects"][0]["_position"] == 2


def test_the_audit_trail_has_approvals_policies_and_runs(space, site):
    space.write("policy.yaml", "politeness: {max_rps: 5000}")
    collected(space, site, "A,1")
    trail = space.cli("audit", "--json").json
    assert [line["action"] for line in trail] == ["run_published", "approve", "change_policy"]
    assert trail[1]["actor"] == "tests"
    assert "change_policy" not in space.cli("audit", "tides").out


def test_looking_at_an_empty_workspace_creates_nothing(space):
    assert [space.cli(command, "--json").json for command in ("list", "runs", "audit")] == [[], [], []]
    assert space.cli("show", "abc").code == 2
    assert not (space.home / "data").exists()
