"""A busy machine can delay a request on its way, and so shorten the gap after it. Hence spans, with some slack."""

import threading
import time
from email.utils import formatdate

import pytest

from tests.crawling.helpers import FIELDS, ROWS, add_files, answer, gaps, in_turn, published, refused
from tests.support import Site


def span(visits):
    return sum(gaps(visits))


@pytest.mark.parametrize("origin", ["entry", "policy", "domain", "robots", "setting"])
def test_strictest_rate_wins(site, space, origin):
    policies = {"policy": {"politeness": {"max_rps": 10}}, "domain": {"domains": {"127.0.0.1": {"max_rps": 10}}}}
    space.write("policy.yaml", policies.get(origin, {"politeness": {"max_rps": 1000}}))
    site.serve("/robots.txt", f"User-agent: *\nCrawl-delay: {0.1 if origin == 'robots' else 0.001}\n")
    add_files(site, space, 6, politeness={"max_rps": 10 if origin == "entry" else 5000, "max_concurrency": 6})
    published(space, *(("-s", "DOWNLOAD_DELAY=0.1") if origin == "setting" else ()))
    assert span(site.visits) >= 0.45


def test_entry_that_is_silent_gets_one_request_a_second(site, space):
    add_files(site, space, 1, politeness={})
    published(space)
    assert span(site.visits) >= 0.7


def test_sources_of_one_process_share_a_hosts_rate(site, space):
    for name in "abc":
        add_files(site, space, 3, name, politeness={"max_rps": 10})
    assert space.cli("run", "--all").code == 0
    assert len(site.visits) == 10 and span(site.visits) >= 0.75


def test_two_processes_share_a_hosts_rate(site, space):
    both_started = threading.Barrier(2)
    site.routes["/robots.txt"] = lambda visit: (both_started.wait(100), visit.reply(""))
    for name in "ab":
        add_files(site, space, 8, name, politeness={"max_rps": 10}, transport={"timeout": 120})
    processes = [space.start("catalog-crawler", "run", name) for name in "ab"]
    assert [(process.communicate(timeout=120), process.returncode)[1] for process in processes] == [0, 0]
    assert len(site.pages_visited) == 16 and span(site.pages_visited) >= 1.25


def test_no_more_requests_at_once_than_allowed(site, space):
    active, seen = [], []

    def slow(visit):
        active.append(visit)
        seen.append(len(active))
        time.sleep(0.03)
        active.remove(visit)
        visit.reply(ROWS)

    for name in "ab":
        add_files(site, space, 5, name)
        site.routes |= {f"/{name}/{n}.csv": slow for n in range(1, 6)}
    assert space.cli("run", "--all").code == 0
    assert max(seen) <= 2


@pytest.mark.parametrize(
    ("status", "when"), [(429, lambda: "1"), (503, lambda: formatdate(time.time() + 2.5, usegmt=True))]
)
def test_retry_after_is_waited_for(site, space, status, when):
    site.routes["/d"] = in_turn(lambda visit: visit.reply("", status, {"Retry-After": when()}), answer(ROWS))
    space.add("s", f"{site.url}/d", FIELDS)
    assert published(space) == [1, 2, 3]
    assert span(site.pages_visited) >= 1


def test_long_retry_after_fails_the_run_and_binds_the_next(site, space):
    space.add("s", site.serve("/d", "", status=429, headers={"Retry-After": 7200}), FIELDS)
    assert "Retry-After" in refused(space) and "Retry-After" in refused(space)
    assert len(site.visits) == 2


def test_long_crawl_delay_fails_the_run(site, space):
    site.serve("/robots.txt", "User-agent: *\nCrawl-delay: 86400\n")
    space.add("s", site.serve("/d", ROWS), FIELDS)
    assert "CATALOG_MAX_WAIT" in refused(space)


@pytest.mark.parametrize(
    ("status", "arguments", "tries"), [(500, (), 3), (502, ("-s", "RETRY_TIMES=1"), 2), (404, (), 1)]
)
def test_retries_are_bounded(site, space, status, arguments, tries):
    space.add("s", site.serve("/d", "", status=status), FIELDS)
    refused(space, *arguments)
    assert len(site.pages_visited) == tries and all(gap >= 0.25 for gap in gaps(site.pages_visited))


def test_rejection_slows_the_requests_after_it(site, space):
    add_files(site, space, 4, politeness={"max_rps": 5000, "max_concurrency": 1})
    site.routes["/s/1.csv"] = in_turn(answer("", 429), answer("n\n1\n"))
    assert published(space) == [1, 2, 3, 4]
    assert span(site.pages_visited) >= 0.95


@pytest.mark.parametrize("tier", ["fleet_rps", "worker_rps"])
def test_a_wider_limit_holds_across_hosts(site, space, tier):
    space.write("policy.yaml", {"rate_limits": {tier: 10}})
    with Site("127.0.0.2") as other:
        add_files(site, space, 3, "a")
        add_files(other, space, 3, "b")
        assert space.cli("run", "--all").code == 0
    assert len(visits := site.visits + other.visits) == 8 and span(visits) >= 0.6


def test_the_fleets_limit_holds_across_processes(site, space):
    space.write("policy.yaml", {"rate_limits": {"fleet_rps": 10}})
    both_started = threading.Barrier(2)
    with Site("127.0.0.2") as other:
        for name, host in {"a": site, "b": other}.items():
            host.routes["/robots.txt"] = lambda visit: (both_started.wait(100), visit.reply(""))
            add_files(host, space, 6, name, transport={"timeout": 120})
        processes = [space.start("catalog-crawler", "run", name) for name in "ab"]
        assert [(process.communicate(timeout=120), process.returncode)[1] for process in processes] == [0, 0]
    assert span(site.pages_visited + other.pages_visited) >= 0.9
