"""The download handler of a replay: saved responses, and never the network."""

from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from catalog_crawler.crawling.fetcher import REQUEST_KEY
from catalog_crawler.crawling.spider import SourceSpider
from catalog_crawler.spec.errors import FetchFailed
from catalog_crawler.storage.raw import RawFile


class ReplayHandler:
    lazy = True

    def __init__(self, files: list[RawFile]) -> None:
        self._files: dict[str, list[RawFile]] = {}
        for file in files:
            self._files.setdefault(file.request_key, []).append(file)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        assert isinstance(crawler.spider, SourceSpider)
        return cls(crawler.spider.assignment.recording or [])

    async def download_request(self, request: Request) -> Response:
        if not (saved := self._files.get(request.meta[REQUEST_KEY])):
            raise FetchFailed(f"The fixture has no response for {request.url}. Run the source and add it again.")
        # A scrolling API answers the same request with one page after another.
        file = saved.pop(0) if len(saved) > 1 else saved[0]
        headers = {name: value.encode("latin-1") for name, value in file.headers.items()}
        return Response(file.final_url, status=file.status, headers=headers, body=file.path.read_bytes())

    async def close(self) -> None:
        """Nothing is open."""
