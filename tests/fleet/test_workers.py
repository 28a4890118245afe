"""Workers and their leases, when processes die, hang or meet."""

import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from catalog_crawler.fleet import worker
from catalog_crawler.fleet.nodes import Keeper, Node
from catalog_crawler.fleet.scheduler import Scheduler
from catalog_crawler.operations import fleet
from catalog_crawler.storage import leases
from catalog_crawler.storage.leases import Lease, LeaseLost
from catalog_crawler.storage.members import Members
from catalog_crawler.storage.zones import RunFolders
from tests.fleet.cluster import ROWS, until


@pytest.mark.parametrize("moment", ["fetching", "checked"])
def test_a_worker_that_lost_its_lease_publishes_nothing_and_spoils_nothing(both, site, monkeypatch, moment):
    """It freezes, its run is taken back and published by another, and it wakes."""
    both.add()
    both.trigger()
    frozen, woken = threading.Event(), threading.Event()

    def freezing_after(step):
        def step_and_freeze(argument):
            is_first = not frozen.is_set()
            step(argument)
            if is_first:
                frozen.set()
                woken.wait(120)

        return step_and_freeze

    if moment == "checked":
        monkeypatch.setattr(Lease, "verify", freezing_after(Lease.verify))
    else:
        answer, pause = site.routes["/readings.csv"], freezing_after(lambda visit: None)
        site.routes["/readings.csv"] = lambda visit: (pause(visit), answer(visit))
    [lease] = both.leases.claim("a", 1)
    with ThreadPoolExecutor(1) as pool:
        zombie = pool.submit(both.attempt, lease)
        assert frozen.wait(120)
        both.sweep()
        both.work(alone=True)
        rows, record = both.space.curated("s"), both.runs()
        woken.set()
        assert "lost its lease" in str(zombie.result())
    assert both.states() == [("published", 2)] and len(rows) == ROWS
    assert (both.space.curated("s"), both.runs()) == (rows, record)
    for file in both.workspace.folders(record[0]).raw.files():
        file.verify()
    assert both.leases.renew([lease]) == {lease.run_id}
    with pytest.raises(LeaseLost), leases.Fenced(lease).writing():
        pass


def test_a_commit_that_the_ledger_missed_is_followed_and_not_repeated(both, site, monkeypatch):
    both.add()
    both.trigger()
    publish = RunFolders.publish
    monkeypatch.setattr(RunFolders, "publish", lambda *arguments: (publish(*arguments), both.sweep()))
    both.attempt(both.leases.claim("a", 1)[0])
    both.work(later=9000), both.work(alone=True)
    assert both.states() == [("published", 1)] and len(site.pages_visited) == 1 and len(both.space.export("s")) == ROWS


def test_only_the_run_that_kills_a_process_of_its_own_is_blamed(bench):
    bench.space.write("policy.yaml", "fleet: {attempts: 1}")
    for name in ("huge", "neighbour", "unbegun"):
        bench.add(name), bench.trigger(name)
    for lease in bench.leases.claim("a", 3)[:2]:
        bench.begin(lease)
    bench.sweep()
    bench.work()
    assert [bench.states(name) for name in ("neighbour", "unbegun")] == [[("queued", 1)], [("published", 1)]]
    [lease] = [lease for lease in bench.leases.claim("b", 2, alone=True) if lease.source == "huge" or lease.put_back()]
    bench.begin(lease)
    bench.sweep()
    bench.work(alone=True)
    assert (bench.states("huge"), bench.states("neighbour")) == ([("failed", 2)], [("published", 2)])
    assert [name for name, own in fleet.standings(bench.workspace).items() if own.alone] == ["huge"]


def test_a_large_source_gets_a_process_of_its_own_next_time(bench):
    bench.space.write("policy.yaml", "fleet: {alone_above_mb: 0.0001}")
    bench.add(), bench.trigger(), bench.work(), bench.trigger()
    assert list(bench.leases.waits()) == [True]


def test_a_direct_run_and_a_queued_one_take_turns(bench):
    bench.add(), bench.trigger()
    with bench.workspace.lock("s"):
        bench.work()
    assert bench.states() == [("queued", 1)]
    bench.ahead += 3
    bench.begin(bench.leases.claim("a", 1)[0])
    with ThreadPoolExecutor(1) as pool:
        direct = pool.submit(bench.space.run, "s")
        time.sleep(0.5)
        assert bench.states() == [("running", 1)]
        bench.ahead += 31
        assert direct.result()["state"] == "published"
    bench.work(alone=True)
    assert bench.states() == [("published", 2), ("published", 1)]


def test_a_slow_source_starves_no_other_and_a_stop_costs_it_no_attempt(bench, site, monkeypatch):
    monkeypatch.setattr(worker, "_SLOW_SECONDS", 0.1)
    monkeypatch.setattr(worker, "_PARTING_SECONDS", 0)
    bench.space.write("policy.yaml", "fleet: {attempts: 1}")
    over = threading.Event()
    site.routes["/slow.csv"] = lambda visit: over.wait(120)
    bench.add("slow", f"{site.url}/slow.csv"), bench.add()
    bench.trigger("slow"), bench.trigger()
    job = bench.worker(CATALOG_CONCURRENT_SOURCES="1", DOWNLOAD_TIMEOUT="200")
    with ThreadPoolExecutor(1) as pool:
        working = pool.submit(asyncio.run, job.work())
        try:
            until(lambda: bench.states() == [("published", 1)] and len(site.pages_visited) == 2)
        finally:
            job.stop()
        working.result(60)
    over.set()
    assert bench.states("slow") == [("queued", 1)] and list(bench.leases.waits()) == [False]


def test_a_worker_asks_for_its_successor_while_it_still_claims(bench):
    old = bench.worker()
    old._born_at -= 15 * 60 - 10
    old._beat()
    [heard] = Members(bench.workspace.ledger.database).all("worker")
    assert old._may_claim and not heard.detail["is_claiming"]


def test_a_worker_that_hangs_ends_itself(bench, monkeypatch):
    hung, codes = bench.worker(), []
    monkeypatch.setattr(worker.os, "_exit", codes.append)
    hung._end_if_stalled()
    hung._turned_at -= worker._STALL_SECONDS + 1
    hung._end_if_stalled()
    assert codes == [1]


def test_a_silent_worker_is_killed_but_not_before_it_could_have_been_heard(bench, site):
    jobs = [{"id": job, "project": "catalog_crawler"} for job in ("shared-silent", "shared-well")]
    site.serve("/listjobs.json", {"status": "ok", "pending": [], "running": jobs, "finished": []})
    site.serve("/cancel.json", {"status": "ok"})
    for job, alive_for in (("shared-silent", -1), ("shared-well", 600)):
        Members(bench.workspace.ledger.database).report("worker", job, alive_for, is_claiming=True)
    keeper = Keeper(Node(site.url), Scheduler(bench.workspace))
    keeper.keep()
    keeper._contact._since -= 60
    keeper.keep()
    keeper.node.close()
    assert [visit.body for visit in site.visits if visit.body] == [
        b"project=catalog_crawler&job=shared-silent&signal=KILL"
    ]
