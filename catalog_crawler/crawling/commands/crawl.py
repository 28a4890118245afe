"""`scrapy crawl`, with the run's verdict as its exit code. The stock command exits 0 after any failure."""

import argparse
import gc
import logging
import os
import sys

from scrapy.commands import crawl
from scrapy.crawler import Crawler
from scrapy.exceptions import UsageError
from scrapy.utils.misc import load_object

from catalog_crawler.crawling.overrides import require_readable
from catalog_crawler.crawling.startup import importing_http_client, quick_start
from catalog_crawler.spec.errors import CatalogCrawlerError, InvalidRequest


class Command(crawl.Command):
    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        # The last hook before Scrapy loads the spider, and with it all the rest.
        with quick_start(), importing_http_client():
            import catalog_crawler.crawling.spider  # noqa: F401

    def process_options(self, args: list[str], opts: argparse.Namespace) -> None:
        given = dict(pair.split("=", 1) for pair in opts.set if "=" in pair)
        try:
            require_readable(given | ({"LOG_LEVEL": opts.loglevel} if opts.loglevel else {}))
        except InvalidRequest as error:
            raise UsageError(str(error), print_help=False) from None
        super().process_options(args, opts)
        from catalog_crawler.crawling.faults import report_faults
        from catalog_crawler.crawling.logs import format_scrapy_logs

        assert self.settings is not None
        try:
            format_scrapy_logs(self.settings)
        except InvalidRequest as error:
            raise UsageError(str(error), print_help=False) from None
        report_faults()

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        from catalog_crawler.crawling.spider import SourceSpider

        assert self.crawler_process
        if len(args) == 1 and args[0] not in self.crawler_process.spider_loader.list():
            raise UsageError(f"There is one spider: scrapy crawl source -a name={args[0]}", print_help=False)
        if args != [SourceSpider.name]:
            super().run(args, opts)
            return
        settings = self.crawler_process.settings
        try:
            if settings["CATALOG_WORKER"]:
                # By name, since the fleet is a layer above this one.
                load_object("catalog_crawler.fleet.worker.work")(
                    settings, opts.spargs.get("_job") or f"pid-{os.getpid()}"
                )
                gc.freeze()
                return
            crawler = self._create_crawler(SourceSpider.name)
            self.crawler_process.crawl(crawler, assignment=SourceSpider.assignment_from(opts.spargs))
        except CatalogCrawlerError as error:
            _tell(error, opts)
            self.exitcode = error.exit_code
            return
        except OSError as error:
            print(f"{error.filename}: {error.strerror}. Check the path and the free space.", file=sys.stderr)
            self.exitcode = 1
            return
        self.crawler_process.start()
        # The process is about to end, and would otherwise search all that the run made for garbage.
        gc.freeze()
        spider = crawler.spider
        outcome = spider.outcome if isinstance(spider, SourceSpider) else None
        _tell(outcome or "The crawl could not start; the log above says why.", opts)
        self.exitcode = outcome.exit_code if outcome else 1
        if outcome and not self.exitcode and _has_failed_feed(crawler):
            print("The run is published, but a feed could not be written; the log says why.", file=sys.stderr)
            self.exitcode = 1


def _tell(verdict: object, opts: argparse.Namespace) -> None:
    """Under Scrapyd, people read the job's log, and standard error goes elsewhere."""
    if "_job" in opts.spargs:
        logging.getLogger(__name__).warning("%s", verdict)
    print(verdict, file=sys.stderr)


def _has_failed_feed(crawler: Crawler) -> bool:
    from scrapy.extensions.feedexport import FeedExporter

    # One feed with an unknown scheme turns the whole extension off.
    is_off = bool(crawler.settings.getdict("FEEDS")) and crawler.get_extension(FeedExporter) is None
    return is_off or any("feedexport/failed" in key for key in crawler.stats.get_stats())
