import asyncio
import json

import pytest
from scrapy.utils.defer import deferred_from_coro

from tests.crawling.helpers import FIELDS, ROWS, add_files, answer, in_turn, numbers, published, refused, silent, wire


@pytest.mark.parametrize("concurrency", [1, 4])
@pytest.mark.parametrize("setting", ["CLOSESPIDER_PAGECOUNT=3", "CLOSESPIDER_TIMEOUT=0.1", "CATALOG_MAX_RUN_TIME=0.1"])
def test_run_that_a_setting_cuts_short_publishes_nothing(site, space, setting, concurrency):
    add_files(site, space, 200, politeness={"max_rps": 50, "max_concurrency": concurrency})
    diagnosis = refused(space, "-s", setting)
    assert "stopped" in diagnosis or "CATALOG_MAX_RUN_TIME" in diagnosis
    assert len(site.pages_visited) < 200


@pytest.mark.parametrize("route", [answer("", 500), answer("", 302, Location="/s/2.csv")])
def test_closing_between_two_tries_of_a_request(site, space, route):
    add_files(site, space, 2, politeness={"max_rps": 5, "max_concurrency": 1})
    site.routes["/s/1.csv"] = route
    refused(space, "-s", "CLOSESPIDER_TIMEOUT=0.1")


class ClosesTheSpider:
    @classmethod
    def from_crawler(cls, crawler):
        pipeline = cls()
        pipeline.crawler = crawler
        return pipeline

    async def process_item(self, item):
        deferred_from_coro(self.crawler.engine.close_spider_async())
        await asyncio.sleep(0.1)
        return item


def test_closing_while_a_batch_is_in_the_pipelines_does_not_hang(site, space):
    add_files(site, space, 2)
    run = space.run("s", "-s", "ITEM_PIPELINES=" + json.dumps({f"{__name__}.ClosesTheSpider": 1}))
    assert (run["state"], numbers(space)) in [("published", [1, 2]), ("failed", [])]


def test_run_time_limit_ends_a_wait_for_a_silent_server(site, space):
    site.routes["/d"] = silent
    space.add("s", f"{site.url}/d", FIELDS)
    assert "CATALOG_MAX_RUN_TIME" in refused(space, "-s", "CATALOG_MAX_RUN_TIME=0.3")


def test_limits_that_are_not_reached_change_nothing(site, space):
    add_files(site, space, 3)
    limits = ("CLOSESPIDER_PAGECOUNT=9", "CLOSESPIDER_ITEMCOUNT=9", "CLOSESPIDER_ERRORCOUNT=1", "CONCURRENT_REQUESTS=1")
    assert published(space, *(argument for limit in limits for argument in ("-s", limit))) == [1, 2, 3]


def test_http_cache_spares_the_publisher_and_never_keeps_a_cut_body(site, space):
    cache = ("-s", "HTTPCACHE_ENABLED=True", "-s", f"HTTPCACHE_DIR={space.home / 'cache'}")
    site.routes["/d"] = in_turn(wire(b"HTTP/1.0 200 OK\r\n\r\nn\n1"), answer(ROWS))
    space.add("s", f"{site.url}/d", FIELDS, discovery={"snapshot_on_pull": True})
    refused(space, *cache)
    published(space, *cache)
    assert published(space, *cache) == [1, 2, 3] * 2
    assert len(site.pages_visited) == 2


@pytest.mark.parametrize(
    "setting",
    ["DOWNLOAD_TIMEOUT=soon", "RETRY_TIMES=1.5", "COOKIES_ENABLED=no", "FEEDS={", 'EXTENSIONS={"no.Such": 1}'],
)
def test_unreadable_setting_is_named(site, space, setting):
    add_files(site, space, 1)
    done = space.cli("run", "s", "-s", setting)
    assert done.code == 2 and setting.partition("=")[0] in done.err and not site.visits


@pytest.mark.parametrize("middlewares", [{}, {"middlewares.politeness.PolitenessMiddleware": None}])
def test_no_setting_takes_a_run_off_the_governed_path(site, space, middlewares):
    site.serve("/robots.txt", "User-agent: *\nDisallow: /\n")
    add_files(site, space, 1)
    assert "forbids" in refused(space, "-s", f"DOWNLOADER_MIDDLEWARES={json.dumps(middlewares)}")
