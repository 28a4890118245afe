"""Scrapy settings. Any of them can be changed with `-s NAME=VALUE`; what an entry or the policy forbids cannot."""

import os

from scrapy.settings import default_settings

# Cookie handling would otherwise download the public suffix list.
os.environ.setdefault("TLDEXTRACT_PUBLIC_SUFFIX_LIST_URLS", "")
# Pydantic would otherwise read the metadata of every installed package.
os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")

BOT_NAME = "catalog-crawler"
USER_AGENT = "catalog-crawler/0.1"
SPIDER_MODULES = ["catalog_crawler.crawling.spider"]
COMMANDS_MODULE = "catalog_crawler.crawling.commands"
LOG_LEVEL = "INFO"
# Looking up the libraries' versions is slow, and `scrapy version -v` lists them.
LOG_VERSIONS = ["Python"]
TWISTED_REACTOR_ENABLED = False

# Both consoles run code that is sent to a port on loopback.
TELNETCONSOLE_ENABLED = False
REMOTE_CONTROL_ENABLED = False

DOWNLOAD_HANDLERS = {
    **dict.fromkeys(("http", "https"), "catalog_crawler.crawling.http.HttpHandler"),
    **dict.fromkeys(("data", "file", "ftp", "s3")),
}
DOWNLOAD_VERIFY_CERTIFICATES = True
# Seconds of silence. A transfer may last as long as it keeps moving.
DOWNLOAD_TIMEOUT = 30
DOWNLOAD_MAXSIZE = 8 * 2**30
DEFAULT_REQUEST_HEADERS = {"Accept": "*/*"}

# Ceilings only: each entry says how many requests it makes at once.
CONCURRENT_REQUESTS = 256
CONCURRENT_REQUESTS_PER_DOMAIN = 256
DOWNLOAD_DELAY_JITTER = 0
RETRY_TIMES = 2
RETRY_EXCEPTIONS = [name for name in default_settings.RETRY_EXCEPTIONS if str(name).startswith("scrapy.exceptions.")]
RETRY_GIVE_UP_LOG_LEVEL = "INFO"


def _without(components: dict[str, int], *names: str) -> dict[str, int]:
    """Setting a component to None would still import it, which is a good part of a short run's time."""
    return {path: order for path, order in components.items() if not path.endswith(names)}


DOWNLOADER_MIDDLEWARES_BASE = _without(
    default_settings.DOWNLOADER_MIDDLEWARES_BASE,
    # Ours do these jobs; the handler undoes compression as the body streams.
    *("RobotsTxtMiddleware", "OffsiteMiddleware", "CookiesMiddleware", "HttpCompressionMiddleware"),
    # A notice that refreshes to another page must not pass for the page that was asked for.
    "MetaRefreshMiddleware",
)
DOWNLOADER_MIDDLEWARES = {
    # After retries and redirects, so that it sees only the page that counts.
    "middlewares.healing.HealingMiddleware": 540,
    # Before healing, which is to see the DOM rather than the shell.
    "middlewares.rendering.RenderingMiddleware": 545,
    # After retries and redirects, and before a page is rendered or mended.
    "middlewares.unblocking.UnblockingMiddleware": 547,
    "middlewares.boundaries.BoundariesMiddleware": 650,
    "middlewares.cookies.LazyCookiesMiddleware": 700,
    # Sees a response before redirects, cookies and healing do, so that none of them sees a secret.
    "middlewares.credentials.CredentialsMiddleware": 800,
    # Nearest to the wire, so that every retry and redirect waits for its turn too.
    "middlewares.politeness.PolitenessMiddleware": 950,
}

# Pipelines close in reverse order, so the raw manifest is sealed before the run is published, and indexed after.
ITEM_PIPELINES = {
    "pipelines.validate.ValidatePipeline": 100,
    "pipelines.vectorize.VectorizePipeline": 700,
    "pipelines.land_curated.LandCuratedPipeline": 800,
    "pipelines.land_raw.LandRawPipeline": 900,
}

EXTENSIONS_BASE = _without(default_settings.EXTENSIONS_BASE, "FeedExporter", "TelnetConsole", "RemoteControl")
EXTENSIONS = {
    "catalog_crawler.crawling.feeds.PublishedRowsExporter": 0,
    # It may fork, so it comes before any extension that starts a thread.
    "catalog_crawler.crawling.skimmer.Skimmer": 5,
    "catalog_crawler.fleet.extension.Monitoring": 10,
}
FEED_EXPORTERS = {
    "csv": "catalog_crawler.crawling.feeds.InertCsvExporter",
    "xml": "catalog_crawler.crawling.feeds.WellFormedXmlExporter",
}
FEED_EXPORT_ENCODING = "utf-8"

# The longest Retry-After or Crawl-delay that a run waits for, and the longest run, in seconds.
CATALOG_MAX_WAIT = 600
CATALOG_MAX_RUN_TIME = 12 * 3600
# How many sources `catalog-crawler run` has under way at once.
CATALOG_CONCURRENT_SOURCES = 32
# How many of them may have a browser at once. CATALOG_BROWSER, here or in the environment, is Chromium's path.
CATALOG_CONCURRENT_BROWSERS = 4
