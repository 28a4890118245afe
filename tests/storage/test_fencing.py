import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from catalog_crawler.spec.errors import CatalogCrawlerError
from catalog_crawler.storage.errors import Fenced
from catalog_crawler.storage.raw import RawFile, save
from catalog_crawler.storage.workspace import Workspace
from tests.storage.nodes import Attempt


@pytest.fixture
def workspace(space, backend):
    return Workspace.find()


@pytest.mark.parametrize("moment", ["before its first part", "between its parts", "after its last check"])
def test_an_abandoned_attempt_cannot_commit_and_the_next_can(workspace, moment):
    zombie = Attempt(workspace)

    def abandon_at(now):
        assert now != moment or zombie.abandon() is None

    abandon_at("before its first part")
    zombie.stage(1)
    abandon_at("between its parts")
    zombie.stage(2, 3, first=1)
    with pytest.raises(Fenced):
        zombie.publish(lambda: abandon_at("after its last check"))
    assert zombie.published() == []
    (second := Attempt(workspace, 2).stage(7, 8)).publish()
    zombie.folders.discard_unpublished(), zombie.folders.discard_raw()
    assert zombie.abandon().attempt == second.abandon().attempt == 2
    assert second.published() == [7, 8]


def test_a_run_commits_once_even_if_nobody_abandoned_its_earlier_attempt(workspace):
    first = Attempt(workspace).stage(1)
    first.publish()
    next_day = Attempt(workspace, 2, day="2026-07-02").stage(2)
    with pytest.raises(Fenced, match="Attempt 1 has already published"):
        next_day.publish()
    assert next_day.abandon() == first.verdict
    assert (first.published(), next_day.published()) == ([1], [])

    slow, quick = Attempt(workspace, run_id="other").stage(1), Attempt(workspace, 2, "other", "2026-07-02").stage(2)
    with pytest.raises(CatalogCrawlerError):
        slow.publish(quick.publish)
    assert (slow.published(), quick.published()) == ([], [2])


def test_in_a_race_abandon_tells_what_became_of_the_attempt(workspace):
    for number in range(6):
        attempt, together = Attempt(workspace, run_id=f"run-{number}").stage(1, 2), threading.Barrier(2, timeout=60)

        def abandon(attempt=attempt, together=together):
            together.wait()
            return attempt.abandon()

        with ThreadPoolExecutor(1) as pool:
            told, has_committed = pool.submit(abandon), False
            with suppress(Fenced):
                attempt.publish(together.wait)
                has_committed = True
        assert (told.result(), attempt.published()) == ((attempt.verdict, [1, 2]) if has_committed else (None, []))


def test_a_release_that_was_abandoned_does_not_bar_or_spoil_the_next(workspace):
    for _ in range(2):
        zombie = Attempt(workspace, decision="released").stage(1)
        assert zombie.abandon() is None
    release = Attempt(workspace, decision="released").stage(5, 6)
    with pytest.raises(Fenced):
        zombie.stage(1, 2, 3).publish()
    zombie.folders.discard_unpublished()
    release.publish()
    assert (release.abandon(), release.published()) == (release.verdict, [5, 6])


def test_each_attempt_has_its_own_bodies_and_a_second_seal_replaces_nothing(workspace):
    attempts = Attempt(workspace), Attempt(workspace, 2)
    for attempt, body in zip(attempts, (b"first", b"second"), strict=True):
        place = attempt.folders.raw.place_for(1, "http://127.0.0.1/a.csv")
        file = RawFile(place, "a", "a", save(body, place))
        attempt.folders.raw.seal([file], complete=True)
    file.records = 9
    attempt.folders.raw.seal([file], complete=True)
    attempt.folders.raw.seal([], complete=False)
    found = [(f.path.read_bytes(), f.records) for a in attempts for f in workspace.folders(a.verdict).raw.files()]
    assert found == [(b"first", 0), (b"second", 9)]
    assert attempt.folders.raw._load("manifest.json")["files"][0]["records"] == 0
