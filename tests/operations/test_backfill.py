import signal

from catalog_crawler.operations.backfill import MOST_FAILURES
from tests.crawling.discovery.dated import FIELDS, add_daily, days_asked, exported
from tests.crawling.helpers import gaps, silent, wait_until


def backfill(space, first, last, *arguments):
    return space.cli("backfill", "s", "--from", f"2026-07-{first:02}", "--to", f"2026-07-{last:02}", *arguments)


def states(space, first, last):
    return [period["state"] for period in space.cli("periods", "s", "--from", first, "--to", last, "--json").json]


def test_a_bad_period_costs_only_itself_and_is_all_that_the_next_backfill_asks_for(site, space):
    add_daily(site, space, days=[1, 2, 4, 5])
    space.run("s", "--window", "2026-07-05")
    done = backfill(space, 1, 5)
    assert done.code == 1 and "5 periods: 1 missing, 4 present." in done.err
    assert "2026-07-03   2026-07-03   1         missing" in space.cli("periods", "s").out
    site.serve("/20260703.csv", "n\n3\n")
    site.visits.clear()
    assert backfill(space, 1, 5).code == 0 and days_asked(site) == [3]
    assert exported(space) == [1, 2, 3, 4, 5]


def test_periods_go_together_and_are_asked_for_again_on_request(site, space):
    add_daily(site, space)
    assert [run["records"] for run in backfill(space, 1, 5, "--per-run", 3, "--json").json] == [3, 2]
    site.serve("/20260705.csv", "n\n50\n")
    assert backfill(space, 1, 5, "--json").json == []
    backfill(space, 1, 5, "--again", "--per-run", 5)
    assert exported(space) == [1, 2, 3, 4, 50]


def test_it_keeps_to_the_hosts_budget_from_run_to_run(site, space):
    add_daily(site, space)
    space.write("policy.yaml", {"politeness": {"max_rps": 3}})
    backfill(space, 1, 3)
    assert sum(gaps(site.visits)) > 0.9


def test_it_gives_up_on_a_publisher_that_refuses_everything(site, space):
    add_daily(site, space, days=[])
    assert "Stopped before 2026-07-11" in backfill(space, 1, 31).err
    assert len(site.pages_visited) == MOST_FAILURES


def test_it_resumes_after_an_interrupt(site, space):
    add_daily(site, space)
    site.routes["/20260702.csv"] = silent
    process = space.start("catalog-crawler", "backfill", "s", "--from", "2026-07-01", "--to", "2026-07-04")
    wait_until(lambda: len(site.pages_visited) == 2)
    process.send_signal(signal.SIGINT)
    process.communicate(timeout=60)
    assert process.returncode == 1 and days_asked(site) == [1, 2]
    site.serve("/20260702.csv", "n\n2\n")
    assert backfill(space, 1, 4).code == 0 and exported(space) == [1, 2, 3, 4]


def test_periods_under_embargo_are_shown_and_left_alone(site, space):
    add_daily(site, space)
    assert states(space, "2199-01-01", "2199-01-02") == ["embargoed"] * 2
    assert space.cli("backfill", "s", "--from", "2199", "--to", "2199").code == 0 and not site.visits


def test_a_period_that_lacks_one_of_its_files_is_partial_until_that_comes(site, space):
    params = {"date": {"period": "day", "tz": "UTC"}, "area": {"values": ["n", "s"]}}
    discovery = {"kind": "template", "params": params, "may_be_missing": True}
    space.add("s", f"{site.url}/{{date}}/{{area}}", FIELDS, discovery=discovery)
    for area, state in (("n", "partial"), ("s", "present")):
        site.serve(f"/2026-07-01/{area}", "n\n1\n")
        backfill(space, 1, 1)
        assert states(space, "2026-07-01", "2026-07-01") == [state]
    assert exported(space) == [1, 1]
