"""The link from one HTML page to the next."""

from catalog_crawler.crawling.requests import Ask
from catalog_crawler.healing.paging import PagingWatch
from catalog_crawler.reading.containers.html_links import onward_links
from catalog_crawler.reading.table import Table
from catalog_crawler.spec.errors import FetchFailed
from catalog_crawler.storage.raw import RawFile


def after_link(watch: PagingWatch, file: RawFile, page: Table) -> Ask | None:
    own_urls = (file.url, file.final_url)
    selector = watch.next_link(page, own_urls)
    onward = list(onward_links(page.document, selector, page.base_url, own_urls))
    if len(onward) > 1:
        raise FetchFailed(f"next {selector} matches {len(onward)} different links in {file.url}. Make it match one.")
    return Ask(onward[0], referrer=file.final_url) if onward else None
