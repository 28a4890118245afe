"""Tabs as a flow uses them."""

import asyncio
from unittest.mock import AsyncMock, Mock

import pytest

from catalog_crawler.crawling.browsing.browsing import Browsing
from catalog_crawler.crawling.browsing.context import ContextOptions
from catalog_crawler.crawling.browsing.faults import RequestFailed, TimedOut
from catalog_crawler.crawling.browsing.tab import Tab
from catalog_crawler.crawling.fetcher import Fetcher
from catalog_crawler.crawling.spider import SourceSpider
from catalog_crawler.spec.errors import FetchFailed
from tests.crawling.helpers import FIELDS, answer
from tests.support import HTML

LARGE = b"n\n" + b"1\n" * 2**20


@pytest.fixture
def drive(site, space, monkeypatch):
    """Runs `steps(browsing)` inside a real crawl of a source at the site."""

    def drive(steps, *arguments, **entry):
        errors, crawlers, start, fetch = [], [], SourceSpider.start, Fetcher.fetch

        async def browse_first(*arguments, **options):
            try:
                await steps(Browsing.of(crawlers[0]))
            except BaseException as error:
                errors.append(error)
            return await fetch(*arguments, **options)

        monkeypatch.setattr(SourceSpider, "start", lambda spider: crawlers.append(spider.crawler) or start(spider))
        monkeypatch.setattr(Fetcher, "fetch", browse_first)
        space.add("s", site.serve("/rows.csv", "n\n1\n"), FIELDS, **entry)
        space.run("s", *arguments)
        assert crawlers
        if errors:
            raise errors[0]

    return drive


def test_a_login_is_kept_and_files_of_every_kind_are_saved(site, drive, tmp_path):
    site.serve("/login", "<form method=post action=/enter><input name=key type=password><button>Go</button>", HTML)
    site.routes["/enter"] = lambda visit: answer("", 303, Location="/", Set_Cookie=f"{visit.body.decode()}; HttpOnly")(
        visit
    )
    links = """<a href=/small download>small</a> <a href=/large>large</a> <a href=/small target=_blank>apart</a>
        <a download=a.csv onclick="href = self.URL.createObjectURL(new Blob(['made']))" href=#>made</a>
        <a download=b.csv onclick="href = self.URL.createObjectURL(new Blob([new Uint8Array(4e6)]))" href=#>huge</a>"""
    site.serve("/", links, HTML)
    site.serve("/small", "n\n1\n")
    site.serve("/large", LARGE, headers={"Content-Disposition": "attachment; filename=all.csv"})

    async def save(tab, name):
        async with tab.page.expect_download() as started:
            await tab.page.get_by_text(name).click()
        await tab.save_download(download := await started.value, tmp_path / name)
        return download.suggested_filename, (tmp_path / name).read_bytes()

    async def steps(browsing):
        first = await browsing.new_context(ContextOptions(site.url))
        async with await first.new_tab() as tab, tab.limit(30, "The login"):
            await tab.goto(f"{site.url}/login")
            await tab.page.fill("input", "open")
            await tab.page.click("button")
            assert await tab.settle("a")
        options = ContextOptions(site.url, "ports/1", "Asia/Tokyo", await first.storage_state())
        async with await (await browsing.new_context(options)).new_tab() as tab, tab.limit(30, "The files"):
            await tab.goto(site.url)
            assert await tab.page.evaluate("new Date(0).getHours()") == 9
            assert (await save(tab, "small"))[1] == (await save(tab, "apart"))[1] == b"n\n1\n"
            assert await save(tab, "large") == ("all.csv", LARGE)
            assert await save(tab, "made") == ("a.csv", b"made")
            with pytest.raises(FetchFailed, match="DOWNLOAD_MAXSIZE"):
                await save(tab, "huge")

    drive(steps, "-s", "DOWNLOAD_MAXSIZE=3000000")
    files = [visit for visit in site.visits if visit.path in ("/small", "/large")]
    assert {(visit.headers["Cookie"], visit.headers["User-Agent"]) for visit in files} == {("key=open", "ports/1")}


def test_failures_name_themselves_and_a_snapshot_has_no_secret(site, drive, monkeypatch):
    monkeypatch.setenv("KEY", "k-0123456789abcdef")
    site.serve("/", "<input><a href=/gone>on</a>", HTML)

    async def steps(browsing):
        async with await (await browsing.new_context(ContextOptions(site.url))).new_tab() as tab:
            async with tab.limit(30, "Opening"):
                with pytest.raises(FetchFailed, match="not an HTTP"):
                    await tab.goto("about:version")
                with pytest.raises(RequestFailed, match="answered HTTP 404"):
                    await tab.goto(f"{site.url}/gone")
                await tab.goto(site.url)
                await tab.page.fill("input", "k-0123456789abcdef")
                assert b'value="REDACTED' in await tab.snapshot()
            with pytest.raises(TimedOut, match=r"Step 2 took over 0\.2 s"):
                async with tab.limit(0.2, "Step 2"):
                    await tab.page.click("button")
            with pytest.raises(RequestFailed, match="/gone answered HTTP 404"):
                async with tab.limit(30, "Step 3"):
                    await tab.page.click("a")
                    await tab.settle()

    drive(steps, auth={"mode": "bearer", "secret": "env:KEY"})
    assert site.pages_visited[0].headers["Authorization"] == "Bearer k-0123456789abcdef"


def test_a_download_that_stayed_on_another_machine(tmp_path):
    tab = Tab(Mock(url="https://port.example/"), Mock(), Mock(), Mock())
    download = Mock(failure=AsyncMock(return_value=None), path=AsyncMock(return_value=tmp_path / "elsewhere"))
    with pytest.raises(FetchFailed, match="stayed on the remote browser's machine"):
        asyncio.run(tab.save_download(download, tmp_path / "file"))
