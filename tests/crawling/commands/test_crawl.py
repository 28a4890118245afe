import pytest

from tests.crawling.helpers import FIELDS, NO_ROBOTS, ONE_TRY, ROWS, add_files, answer, numbers, silent


@pytest.mark.parametrize(
    ("route", "code", "said"), [(silent, 1, "timed out"), (answer("<p>Come back later</p>"), 3, "HTML came instead")]
)
def test_exit_code_is_the_verdict(site, space, route, code, said):
    site.routes["/day.zip"] = route
    space.add("s", f"{site.url}/day.zip", FIELDS, politeness=NO_ROBOTS)
    done = space.crawl("s", *ONE_TRY, "-s", f"DOWNLOAD_TIMEOUT={0.3 if code == 1 else 60}", "-s", "LOG_LEVEL=ERROR")
    assert done.code == code and said in done.err and done.err.count("\n") == 1
    assert said in space.cli("runs", "--json").json[0]["diagnosis"]


@pytest.mark.parametrize(("arguments", "said"), [((), "catalog-crawler approve"), (("-L", "LOUD"), "LOG_LEVEL")])
def test_run_that_may_not_start_sends_nothing(site, space, arguments, said):
    space.add("s", site.serve("/d.csv", ROWS), FIELDS, approve=False)
    done = space.crawl("s", *arguments)
    assert done.code == 2 and said in done.err and "Traceback" not in done.err and not site.visits


def test_runs_on_the_twisted_reactor_with_scrapys_stats(site, space):
    add_files(site, space, 3)
    done = space.crawl("s", "-s", "TWISTED_REACTOR_ENABLED=True", "-s", "USER_AGENT=ports/2")
    assert done.code == 0 and numbers(space) == [1, 2, 3] and "Traceback" not in done.err
    assert {visit.headers["User-Agent"] for visit in site.visits} == {"ports/2"}
    for stat in ("'item_scraped_count': 3", "'downloader/request_count': 4", "'finish_reason': 'finished'"):
        assert stat in done.err
