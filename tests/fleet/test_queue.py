"""What is queued and when: slots, triggers, retries and dead letters."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from catalog_crawler.operations import fleet
from catalog_crawler.storage import pruning
from catalog_crawler.storage.queue import TooManyTriggers
from catalog_crawler.storage.runs import RunRecord, State
from tests.fleet.cluster import ROWS, do_upkeep, readings
from tests.support import field


def test_schedulers_at_once_queue_each_slot_once(both):
    for number in range(10):
        both.add(f"s{number}", schedule="rate(1 hour)")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: both.tick(), range(4)))
        claimed = [lease.source for own in pool.map(lambda n: both.leases.claim(str(n), 4), range(4)) for lease in own]
    assert sorted(claimed) == [f"s{number}" for number in range(10)] and len(both.runs(None)) == 10


def test_missed_slots_become_one_run_that_says_so(both):
    both.add(schedule="0 * * * *", timezone="Asia/Kolkata")
    both.tick()
    assert both.runs() == [] and fleet.standings(both.workspace)["s"].next_slot[14:19] == "30:00"
    both.tick(later=5 * 3600)
    both.tick(later=3600)
    both.work()
    [run] = both.runs()
    assert run.state == "published" and "5 slots were missed" in run.diagnosis
    assert fleet.load(both.workspace).missed_slots == 5


def test_a_slot_joins_no_run_that_a_later_one_has_overtaken(bench):
    bench.add(schedule="* * * * *")
    bench.tick(), bench.tick(later=60)
    [lease] = bench.leases.claim("a", 1)
    bench.begin(lease)
    bench.tick(later=60)
    bench.sweep(), bench.work(), bench.tick(later=30)
    assert [state for state, _ in bench.states()] == ["queued", "published", "queued"]


def test_a_source_never_overlaps_itself(bench):
    bench.add(schedule="rate(1 minute)")
    bench.tick()
    [lease] = bench.leases.claim("a", 5)
    bench.tick(later=90)
    bench.trigger()
    assert bench.leases.claim("b", 5) == []
    bench.attempt(lease)
    assert len(bench.leases.claim("b", 5)) == 1


def test_pause_holds_all_until_resume_and_makes_nothing_up(bench):
    bench.add(schedule="rate(1 hour)")
    bench.tick()
    assert bench.space.cli("pause", "s", "--by", "ops", "--reason", "their outage").code == 0
    bench.tick(later=9000)
    bench.work()
    assert bench.states() == [("queued", 1)] and "paused by ops" in bench.space.cli("trigger", "s").err
    assert bench.space.cli("resume", "--all", "--json").json[0]["next_slot"]
    bench.tick()
    bench.work()
    assert bench.states() == [("published", 1)] and bench.runs()[0].diagnosis is None


def test_a_trigger_is_on_record_at_once_and_runs_the_version_of_its_start(both):
    both.add()
    done = both.space.cli("trigger", "s", "--json")
    assert "No scheduler is running" in done.err
    assert [(r["run_id"], r["state"]) for r in both.space.cli("runs", "--json").json] == [
        (done.json["run_id"], "queued")
    ]
    both.add(description="second")
    both.work()
    [run] = both.runs()
    assert (run.run_id, run.trace_id, run.version) == (done.json["run_id"], done.json["trace_id"], 2)
    assert len(both.space.export("s")) == ROWS


def test_triggers_are_limited_by_source_and_caller(bench):
    bench.space.write("policy.yaml", "fleet: {triggers_per_hour: 2}")
    bench.add(), bench.add("t")
    bench.trigger(), bench.trigger(), bench.trigger("t"), fleet.trigger(bench.workspace, "s", by="another")
    with pytest.raises(TooManyTriggers) as refusal:
        bench.trigger()
    bench.ahead += refusal.value.retry_after + 1
    bench.trigger()
    assert len(bench.runs()) == 4


def test_a_queued_backfill_gives_way_and_is_not_queued_twice(bench, site):
    for day in (1, 2, 3):
        site.serve(f"/2026-01-0{day}.csv", f"n\n{day}\n")
    discovery = {"kind": "template", "params": {"day": {"period": "day"}}}
    bench.space.add("s", site.url + "/{day:%Y-%m-%d}.csv", [field("n", "int")], discovery=discovery, timezone="UTC")
    command = "backfill", "s", "--from", "2026-01-01", "--to", "2026-01-02", "--queue", "--json"
    assert [len(bench.space.cli(*command).json) for _ in range(2)] == [2, 0]
    fleet.trigger(bench.workspace, "s", "2026-01-03/2026-01-03", by="tests")
    bench.work(), bench.work(), bench.work()
    assert [visit.path[-5] for visit in site.pages_visited] == ["3", "1", "2"] and len(bench.space.export("s")) == 3


def test_failures_back_off_then_wait_for_a_person(both, site):
    both.add(url=f"{site.url}/later.csv")
    run_id = both.trigger()
    seen = []
    for later in (0, 10, 21, 40, 21, 9000):
        both.work(later)
        seen += both.states()
    assert [attempt for _, attempt in seen] == [1, 1, 2, 2, 3, 3] and seen[3:5] == [("queued", 2), ("failed", 3)]
    [letter] = both.space.cli("dlq", "list", "--json").json
    assert (letter["run_id"], letter["attempts"]) == (run_id, 3) and "404" in letter["diagnosis"]
    site.routes["/later.csv"] = site.routes["/readings.csv"]
    assert both.space.cli("dlq", "retry", run_id[-8:]).code == 0
    assert both.space.cli("dlq", "retry", run_id).code == 2
    both.work()
    assert both.states() == [("published", 4)] and len(both.space.export("s")) == ROWS


def test_dead_letters_of_a_source_fold_into_one(bench, site):
    bench.space.write("policy.yaml", "fleet: {attempts: 1}")
    bench.add(url=f"{site.url}/gone.csv")
    for _ in range(3):
        last = bench.trigger()
        bench.work()
    assert [(letter.run_id, letter.repeats) for letter in fleet.dead_letters(bench.workspace)] == [(last, 2)]
    assert bench.space.cli("dlq", "dismiss", "s").code == 0
    assert fleet.dead_letters(bench.workspace) == [] and bench.states() == [("failed", 1)] * 3


def test_a_retry_waits_as_long_as_the_site_asks(bench, site):
    bench.add(url=site.serve("/busy.csv", "", status=429, headers={"Retry-After": "7200"}))
    bench.trigger()
    bench.work(RETRY_TIMES="1")
    bench.ahead = 7000
    assert bench.leases.claim("a", 1) == []
    bench.ahead = 7300
    assert len(bench.leases.claim("a", 1)) == 1


def test_neither_a_held_run_nor_a_retired_source_is_retried(bench, site):
    bench.add(url=site.serve("/bad.csv", "visit,gauge,level\nmany,G,1\n")), bench.add("t")
    bench.trigger(), bench.trigger("t")
    assert bench.space.cli("retire", "t", "--by", "tests", "--reason", "unused").code == 0
    bench.work(), bench.work(later=9000)
    assert (bench.states(), bench.states("t")) == ([("quarantined", 1)], [("failed", 1)])
    assert fleet.dead_letters(bench.workspace) == []


def test_a_dead_letter_that_is_retried_is_no_recovery_until_it_succeeds(bench, site):
    bench.space.write("policy.yaml", {"fleet": {"attempts": 1}})
    bench.add()
    bench.trigger(), bench.work()
    del site.routes["/readings.csv"]
    run_id = bench.trigger()
    bench.work()
    fleet.retry_dead_letter(bench.workspace, run_id, by="tests")
    assert bench.incidents() == [("failed", False)]
    readings(site)
    bench.work()
    assert bench.incidents() == [("failed", True)]


def test_nobody_is_alerted_to_a_run_that_retiring_its_source_called_off(bench):
    bench.add()
    bench.trigger()
    assert bench.space.cli("retire", "s", "--by", "tests").code == 0
    bench.work()
    assert bench.states() == [("failed", 1)] and bench.incidents() == []


def test_slots_that_pass_while_the_first_worker_starts_open_no_incident(bench):
    bench.add(schedule="rate(2 seconds)")
    bench.tick(), bench.tick(later=6), bench.work()
    assert "missed" in bench.runs()[0].diagnosis and bench.incidents() == []
    bench.tick(later=6), bench.work()
    assert bench.incidents() == [("skipped", False)]


@pytest.mark.parametrize("is_stuck", [False, True])
def test_a_source_waits_a_while_for_the_one_that_it_joins(bench, site, is_stuck):
    bench.add("up", schedule="rate(1 hour)")
    join = {"kind": "join", "source": "up", "on": {"gauge": "gauge"}, "take": ["level"]}
    fields = [field("gauge"), field("level", "decimal(5,1)")]
    bench.space.add("down", site.serve("/g.csv", "gauge\nG1\n"), fields, schedule="rate(1 hour)", steps=[join])
    bench.tick()
    if is_stuck:
        [lease.put_back(3000 * (lease.source == "up")) for lease in bench.leases.claim("job", 2)]
    bench.work(), bench.work(later=5)
    assert bench.states("down") == [("queued" if is_stuck else "published", 1)]
    bench.work(later=600)
    assert bench.states("down") == [("quarantined" if is_stuck else "published", 1)]


def test_serve_prunes_the_ledger(bench, monkeypatch):
    monkeypatch.setattr(pruning, "NEWEST_KEPT", 1)
    bench.add()
    for day in ("2020-01-01", "2020-01-02", "2020-01-03"):
        record = RunRecord(day, "s", 1, "readings@v1", State.UNCHANGED, *[f"{day}T00:00:00.000000Z"] * 2)
        bench.workspace.ledger.runs.start(record), bench.workspace.ledger.runs.finish(record)
    do_upkeep(bench.workspace)
    assert [run.run_id for run in bench.runs()] == ["2020-01-01", "2020-01-03"]
