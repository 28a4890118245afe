"""The small languages of entries, and what servers say beside a body. Nothing here is requested or resolved."""

from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import Annotated

import pytest
from pydantic import TypeAdapter, ValidationError

from catalog_crawler.checking.dates import parse_clock
from catalog_crawler.crawling.discovery.link_header import after_header
from catalog_crawler.crawling.discovery.name_order import orders_by_name
from catalog_crawler.crawling.failures import TransferRefused
from catalog_crawler.crawling.requests import Ask
from catalog_crawler.crawling.robots import Robots
from catalog_crawler.crawling.transports.ftp_listing import read_list, read_mlsd
from catalog_crawler.crawling.transports.mailbox_links import links_in
from catalog_crawler.crawling.transports.mailbox_parts import Part, decoded, parts_of, words_of
from catalog_crawler.reading.body import Body
from catalog_crawler.reading.containers.markup import parse_html, select, select_css
from catalog_crawler.spec import base, selectors
from catalog_crawler.spec.errors import CatalogCrawlerError
from catalog_crawler.spec.flow.templates import CssTemplate, RegexTemplate
from catalog_crawler.spec.parameters import Parameter
from catalog_crawler.spec.periods import Calendar
from catalog_crawler.spec.schedule import Timing
from catalog_crawler.spec.secrets import Reference
from catalog_crawler.spec.sql import Sql
from catalog_crawler.spec.timetable import Timetable
from catalog_crawler.spec.types import parse_type
from catalog_crawler.storage.raw import RawFile
from tests.fuzzing.support import damaged, fuzz, stretched

URL = "https://port.example/list"
NOW = datetime(2026, 3, 29, 1, 30, tzinfo=UTC)
PAGE = parse_html('<ul id="a"><li class="b"><a href="/c">1</a></li><li>2</li></ul>', "the page")
BERLIN = base.parse_zone("Europe/Berlin")


def checked(kind, use=lambda text: None):
    """What an entry may say has to work in a run too."""
    adapter = TypeAdapter(kind)
    return lambda text: use(adapter.validate_python(text))


def json_path(path):
    selectors.compile_json_path(path)[1].findall({"data": {"items": [{"id": 1, "v": [1, "x"]}, None]}, "rows": [[1]]})


def schedule(when):
    Timetable.of("port", Timing(when=when).when, "Europe/Berlin").gap(NOW.timestamp())


def calendar(text):
    period, release, since = [*text.split("|"), "", ""][:3]
    Parameter(period=period, release=release, since=since)
    list(islice(Calendar(period, BERLIN, release, since).released(NOW), 3))


def window(text):
    list(islice(Calendar("hour", BERLIN).within(text), 3))


def robots(text):
    rules = Robots.from_response(URL, 200, text.encode())
    assert rules.delay("crawler") >= 0
    rules.require_permission(URL, "crawler")


def attachment(text):
    flat = tuple(piece.encode() for piece in text.split("|"))
    list(parts_of((b"text", b"csv", flat, None, None, b"base64", 10, 1, None, (b"attachment", flat))))


def letter(media_type):
    return lambda text: links_in(Part("1", media_type, {"delsp": "yes"}, "8bit", 1, None, "1"), text.encode())


def with_header(name, value):
    return RawFile(Path("unread"), URL, URL, headers={name: value})


def charset(text):
    for content_type, page in ((f"text/html; charset={text}", "<p>+2AA-"), ("", f'<meta charset="{text}"><p>\\ud800')):
        parse_html(Body(Path("unread"), "", URL, content_type, content=page.encode()).text(None, markup=True), URL)


NOTATIONS = {
    "sql": (
        checked(Sql),
        "CASE WHEN a > 1.5 AND \"b c\" NOT IN ('x', 'it''s') THEN ROUND(a / 2, 1) ELSE NULL END",
        "COALESCE(NUMBER(a), 0) + CAST(b AS DECIMAL(9, 2)) BETWEEN -1 AND 2",
        "REGEXP_REPLACE(TRIM(a), '[0-9]+', '') || SUBSTR(b, 1, 2) ~ 'x'",
    ),
    "css": (
        checked(selectors.Css, lambda text: select_css(PAGE, text)),
        'ul#a > li.b:nth-child(2n+1) a[href^="/"]::attr(href)',
        'li:not(.b):contains("2")::text, :scope > *:has(a) ~ li:lang(en)',
    ),
    "xpath": (
        checked(selectors.XPath, lambda text: select(PAGE, text)),
        '//li[@class="b"][1]/following-sibling::li/text()',
        'count(//a[re:test(@href, "^/[a-z]+")]) div 2',
    ),
    "json path": (
        checked(selectors.JsonPath, json_path),
        *("data.items[].v[0]", "^^.rows[0:2:1].*", "$..items[?(@.id > 0 && @.v[1] =~ /x+/)]['v']"),
    ),
    "flow selector": (checked(CssTemplate), 'tr:nth-child({n}) a[title="{record.id}"]'),
    "pattern": (checked(base.Regex), r"(?i)^(?P<a>[\d.,]{1,9})\s*(?:kg|t)?$", r"\bx{2}[^a-z]\x41"),
    "flow pattern": (checked(RegexTemplate), r"{day:%d}\.[0-9]{{2}}"),
    "zone": (checked(base.Zone), "Europe/Berlin", "UTC+05:30", "Etc/GMT-3"),
    "duration": (checked(base.Duration), "15 min", "P1DT2H3M4S", "-6h"),
    "encoding": (checked(base.Encoding), "utf-16-le", "cp1252"),
    "secret": (checked(Reference), "env:KEY", "vault:kv/port/api#key", "aws:port/api#key", "file:a/b"),
    "type": (checked(Annotated[str, base.checked_by(parse_type)]), "list<list<decimal(12, 2)>>", "timestamp"),
    "schedule": (
        schedule,
        "rate(5 minutes)",
        "cron(0/15 22-2 ? JAN-JUN 2#1 2026-2030)",
        "30 2 15W,L * *",
        "0 6 * * 5L",
    ),
    "period": (calendar, "15m|end+1d6h|2026-03-01T06:00+01:00", "quarter|start-11h|2020", "week|end|1800-01"),
    "window": (window, "2026-03-29T01:00/2026-03-30", "2025/2026-07", "2026-01-01T00:00Z/2200-12-31T23:00-05:00"),
    "clock": (parse_clock, "11:30:15.25 p.m.", "2330", "9h30"),
    "ftp list": (
        read_list,
        "total 8\r\n-rw-r--r-- 1 ftp ftp 412 Feb 11 08:15 load.csv\r\nlrwxrwxrwx 1 a b 4 2025-01-02 10:00 x -> y\r\n",
        "03-14-25 09:05AM 1,412 load.csv\r\n03-14-2025  21:05  <DIR>  old\r\n",
    ),
    "ftp facts": (read_mlsd, "type=file;size=412;modify=20250211081500.5;unique=1a; load.csv\r\ntype=cdir; .\r\n"),
    "link header": (
        lambda text: after_header(with_header("link", text), Ask(URL)),
        '<https://port.example/a?b=1,2>; title="x, \\"y\\""; rel="next last", </p>; rel=prev',
    ),
    "file name": (
        lambda text: with_header("content-disposition", text).given_name,
        "attachment; filename=\"a.csv\"; filename*=UTF-8''%e2%82%ac.csv",
        "attachment; filename*0*=utf-8'en'a; filename*1=b",
    ),
    "charset": (
        charset,
        "utf-8",
        "iso-8859-1",
        "hex",
        "utf-7",
        "unicode_escape",
        "rot13",
        "idna",
        "utf-16",
        "undefined",
    ),
    "robots": (robots, "User-agent: *\nCrawl-delay: 2.5\nRequest-rate: 1/5s 0600-0845\nDisallow: /a*b$\nAllow: /%7e\n"),
    "names": (
        lambda text: orders_by_name(text.split("|")),
        "a 1st Feb 2025.csv|a 03-sept-24.csv",
        "q1_2025|01.02.2025",
    ),
    "mail header": (words_of, "=?utf-8?q?Tide_=C3=A9?= \r\n =?iso-8859-1*en?B?6Q==?= (x)"),
    "mail attachment": (attachment, "name|=?utf-8?q?a?=|filename*0*|utf-8'en'%c3|filename*1*|%a9.csv|charset|utf-8"),
    "mail base64": (lambda text: list(decoded([text.encode()] * 2, "base64")), "YSxiCg==\r\nMSwy\r\nCg==\r\n"),
    "mail quoted": (lambda text: list(decoded([text.encode()] * 2, "quoted-printable")), "a=3Db= \r\nc=C3=A9\r\n"),
    "mail text": (letter("text/plain"), "See (https://port.example/a_(b) \r\n.csv), or <http://port.example/#x>."),
    "mail page": (letter("text/html"), '<p><a href="https://port.example/a?b&amp;c">x</a> http://port.example/d</p>'),
}
REFUSALS = (CatalogCrawlerError, TransferRefused, ValidationError)


@pytest.mark.parametrize("name", NOTATIONS)
def test_a_damaged_notation_is_read_or_refused(name):
    parse, *samples = NOTATIONS[name]

    def make(rng):
        sample, choice = rng.choice(samples), rng.random()
        return sample if choice < 0.1 else stretched(sample, rng) if choice < 0.13 else damaged(sample, rng, samples)

    fuzz(parse, make, 60, REFUSALS)
