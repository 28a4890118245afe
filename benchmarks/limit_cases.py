"""The limits that limits.py tries. Each case makes an input of a given size, and runs a command on it."""

import gzip
import io
import os
import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from tests.crawling.helpers import FIELDS, NO_ROBOTS, answer, silent
from tests.reading.support import found, zipped
from tests.support import HTML, Done, Site, Space, field

MIB = 2**20
TEXT = [field("n")]
Attempt = Callable[[Space, Site, int], Done]


@dataclass
class Case:
    name: str
    # The largest size that is allowed.
    edge: int
    # What the refusal must say.
    words: str
    attempt: Attempt
    tries_edge: bool = False
    # The constant that is set to `edge`, or the setting that `attempt` lowers itself.
    lowered: str = ""


def previewing(make: Callable[[int], Any], container: Any = "csv", fields: Any = TEXT, **entry: Any) -> Attempt:
    return lambda space, site, size: space.preview(make(size), fields, container, **entry)


def checking(make: Callable[[int], dict[str, Any]]) -> Attempt:
    def attempt(space: Space, site: Site, size: int) -> Done:
        space.add(**{"name": "s", "url": site.url, "fields": TEXT} | make(size), approve=False)
        return space.cli("check")

    return attempt


def running(route: Callable[[int], Any], *arguments: str, path: str = "/d", **entry: Any) -> Attempt:
    def attempt(space: Space, site: Site, size: int) -> Done:
        site.routes["/d"] = route(size)
        space.add("s", site.url + path, **{"fields": FIELDS, "politeness": NO_ROBOTS} | entry)
        return space.cli("run", "s", "-s", "RETRY_TIMES=0", *(one.replace("SIZE", "x" * size) for one in arguments))

    return attempt


def given(name: str, make: Callable[[int], Any] | bytes, *command: str) -> Attempt:
    """A command on a file. Bytes are the start of a sparse file of that size."""

    def attempt(space: Space, site: Site, size: int) -> Done:
        space.add("s", site.url, TEXT, "json", approve=False)
        path = space.write(name, make if isinstance(make, bytes) else make(size))
        if isinstance(make, bytes):
            os.truncate(path, size)
        return space.cli(*(path if word == "FILE" else word for word in command))

    return attempt


def numbered(count: int) -> str:
    return "n\n" + "".join(f"{n}\n" for n in range(count))


def zeros(size: int) -> bytes:
    return gzip.compress(bytes(MIB)) * (size // MIB) + gzip.compress(bytes(size % MIB))


def nested_archives(depth: int) -> bytes:
    return gzip.compress(nested_archives(depth - 1)) if depth else b"n\n1\n"


def sheet(cells: int) -> bytes:
    from openpyxl import Workbook

    book = Workbook()
    book.active.cell(1, 1, "n"), book.active.cell(-(-cells // 1000), 1000, 1)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def pdf(pages: int, content: bytes = b"") -> bytes:
    packed, kids = zlib.compress(content), b" ".join(b"%d 0 R" % (4 + n) for n in range(pages))
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        b"<</Type/Pages/Count %d/Kids[%s]>>" % (pages, kids),
        b"<</Length %d/Filter/FlateDecode>>stream\n%s\nendstream" % (len(packed), packed),
        *[b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 99 99]/Contents 3 0 R>>"] * pages,
    ]
    body, places = b"%PDF-1.4\n", b""
    for number, one in enumerate(objects, 1):
        places += b"%010d 00000 n \n" % len(body)
        body += b"%d 0 obj\n%s\nendobj\n" % (number, one)
    ending = b"xref\n0 %d\n0000000000 65535 f \n%strailer<</Size %d/Root 1 0 R>>\nstartxref\n%d\n%%%%EOF"
    return body + ending % (len(objects) + 1, places, len(objects) + 1, len(body))


def document(make: Callable[[int], bytes]) -> Attempt:
    def attempt(space: Space, site: Site, size: int) -> Done:
        entry = {"name": "s", "owner": "o", "transport": {"url": site.url}, "container": "document"}
        space.write("catalog/s.yaml", entry)
        return space.cli("preview", "s", "--input", space.write("a.pdf", make(size)))

    return attempt


def folder(paths: Callable[[int], Iterable[str]]) -> Attempt:
    def attempt(space: Space, site: Site, size: int) -> Done:
        for path in paths(size):
            (space.home / "in" / path.rpartition("/")[0]).mkdir(parents=True, exist_ok=True)
            (space.home / "in" / path).touch()
        space.write("policy.yaml", {"drop_folders": ["in"]})
        space.add("s", f"{(space.home / 'in').as_uri()}/", FIELDS, discovery={"kind": "listing", "recursive": True})
        return space.cli("run", "s")

    return attempt


def secret(space: Space, site: Site, size: int) -> Done:
    space.write("key", "k" * size)
    return running(lambda _: answer("n\n1\n"), auth={"mode": "bearer", "secret": "file:key"})(space, site, 0)


def redirects(count: int) -> Any:
    def route(visit: Any) -> None:
        done = int(visit.query.get("n", 0))
        visit.reply("n\n1\n") if done == count else visit.reply("", 302, {"Location": f"/d?n={done + 1}"})

    return route


def pages(count: int) -> Any:
    return lambda visit: visit.reply([{"n": n} for n in [int(visit.query["p"])] if n <= count])


def sitemap(root: str, tag: str) -> Callable[[int], Any]:
    item = f"<{tag}><loc>/{{}}.csv</loc></{tag}>"
    return lambda count: answer(f"<{root}>{''.join(map(item.format, range(count)))}</{root}>")


def links(count: int) -> Any:
    return answer("".join(f'<p><a href="/{n}.csv">{n}</a></p>' for n in range(count)), Content_Type=HTML)


def sql(expression: str) -> dict[str, Any]:
    return {"fields": [field("n"), found("v", "sql", expression=expression)]}


def yaml(make: Callable[[int], str]) -> Attempt:
    return given("policy.yaml", make, "check")


def steps(count: int) -> dict[str, Any]:
    return {"steps": [{"type": "close"}] * count}


PREVIEW = ("preview", "s", "--input", "FILE")
PAGED = {"kind": "pages", "style": "number", "param": "p", "first": 1}
DETAIL = {"detail": {"container": {"kind": "html", "rows": "p"}, "link": "a"}}
A_NUMBER = [found("n", "css", "int", selector="a")]
CONSTANT = "catalog_crawler."

CASES = [
    Case("fetch: bytes of a body", 2**33, "DOWNLOAD_MAXSIZE", running(lambda n: answer("n\n", Content_Length=n))),
    Case(
        "fetch: unpacked HTTP body",
        128 * MIB,
        "200 times",
        running(lambda n: answer(zeros(n), Content_Encoding="gzip")),
    ),
    Case("fetch: bytes of a header", 2**16, "64 KiB", running(lambda n: answer("n\n1\n", X="x" * n))),
    Case("fetch: seconds of silence", 1, "1 s", running(lambda n: silent, transport={"timeout": 1}), lowered="timeout"),
    Case(
        "fetch: seconds of a run",
        1,
        "CATALOG_MAX_RUN_TIME",
        running(lambda n: silent, "-s", "CATALOG_MAX_RUN_TIME=1"),
        lowered="CATALOG_MAX_RUN_TIME",
    ),
    Case("fetch: redirects", 20, "REDIRECT_MAX_TIMES", running(redirects), True),
    Case(
        "fetch: seconds of Retry-After",
        600,
        "to be left alone until",
        running(lambda n: answer("", 429, Retry_After=n + 1), "-s", "RETRY_TIMES=2"),
    ),
    Case(
        "fetch: pages of a list",
        5,
        "max_pages",
        running(pages, container="json", discovery=PAGED | {"max_pages": 5}),
        True,
        "max_pages",
    ),
    Case("fetch: chosen files", 100_000, "100,000", running(sitemap("urlset", "url"), discovery="sitemap")),
    Case(
        "fetch: links to detail pages",
        100_000,
        "100,000",
        running(links, container="html", fields=A_NUMBER, discovery={"kind": "static_path"} | DETAIL),
    ),
    Case("fetch: sitemaps", 2000, "2,000", running(sitemap("sitemapindex", "sitemap"), discovery="sitemap")),
    Case(
        "fetch: addresses of sitemaps",
        1000,
        "1,000 addresses",
        running(sitemap("urlset", "url"), discovery="sitemap"),
        lowered=CONSTANT + "crawling.discovery.sitemap.MOST_ADDRESSES",
    ),
    Case(
        "fetch: periods of a window",
        100_000,
        "100,000",
        running(
            lambda n: silent,
            "--window",
            "2000-01-01T00:00/2011-05-29T16:00",
            path="/d?{at}",
            timezone="UTC",
            discovery={"kind": "template", "params": {"at": {"period": "hour"}}},
        ),
    ),
    Case(
        "fetch: characters of an argument",
        1000,
        "1,000",
        running(
            lambda n: answer("n\n1\n"),
            "-a",
            "v=SIZE",
            path="/d?{v}",
            discovery={"kind": "template", "params": {"v": {"default": "a"}}},
        ),
        True,
    ),
    Case("fetch: levels of folders", 32, "32 levels", folder(lambda n: ["d/" * n]), True),
    Case("fetch: folders", 10_000, "10,000 folders", folder(lambda n: map("{}/".format, range(n)))),
    Case(
        "fetch: names of a listing",
        100,
        "100 names",
        folder(lambda n: map(str, range(n))),
        lowered=CONSTANT + "crawling.transports.files.MOST_LISTED",
    ),
    Case("fetch: bytes of a secret's file", MIB, "1,048,576", secret),
    Case("read: bytes of a file parsed whole", 256 * MIB, "256 MiB", given("a.json", b"[", *PREVIEW)),
    Case("read: unpacked bytes", 128 * MIB, "128 MiB", previewing(zeros)),
    Case("read: archives inside each other", 4, "4 deep", previewing(nested_archives), True),
    Case(
        "read: members of an archive",
        10_000,
        "10,000",
        previewing(lambda n: zipped(dict.fromkeys(map(str, range(n)), ""))),
    ),
    Case("read: characters of a line", 2**24, "16,777,216", previewing(lambda n: f"n\n{'x' * n}")),
    Case(
        "read: columns of a CSV file",
        10_000,
        "10,000",
        previewing(lambda n: "n" + "".join(f",c{i}" for i in range(n - 1)) + "\n1" + ",1" * (n - 1)),
    ),
    Case(
        "read: keys of JSON records",
        10_000,
        "10,000",
        previewing(lambda n: {f"c{i}": 1 for i in range(n - 1)} | {"n": 1}, "json"),
    ),
    Case(
        "read: children of XML rows",
        10_000,
        "10,000",
        previewing(lambda n: f"<a>{''.join(f'<c{i}/>' for i in range(n))}</a>", "xml"),
    ),
    Case(
        "read: columns that pivot makes",
        10_000,
        "10,000",
        previewing(
            lambda n: "n,k,v\n" + "".join(f"1,c{i},1\n" for i in range(n)),
            steps=[{"kind": "pivot", "by": ["n"], "names_from": "k", "values_from": "v"}],
        ),
    ),
    Case(
        "read: rows down to the header",
        500,
        "500",
        previewing(lambda n: "note,x\n" * (n - 1) + "n,m\n1,2\n", fields=FIELDS),
        True,
    ),
    Case("read: consecutive empty rows", 1_100_000, "1,100,000", previewing(lambda n: "n\n1\n" + "\n" * n + "2\n")),
    Case(
        "read: levels of JSON",
        200,
        "200 levels",
        previewing(lambda n: '{"n": 1, "m": ' + "[" * (n - 1) + "]" * (n - 1) + "}", "json"),
        True,
    ),
    Case(
        "read: levels of XML",
        256,
        "256 levels",
        previewing(lambda n: f"<r><n>1</n>{'<a>' * (n - 1)}{'</a>' * (n - 1)}</r>", "xml"),
        True,
    ),
    Case(
        "read: levels of HTML",
        2048,
        "nested too deep",
        previewing(lambda n: "<div>" * n + "<a>1</a>", "html", A_NUMBER),
    ),
    Case(
        "read: cells of an HTML table",
        20_000_000,
        "20,000,000",
        previewing(
            lambda n: "<table><tr><th>n" + '<tr><td colspan="1000">1' * (n // 1000), {"kind": "html", "table": "table"}
        ),
    ),
    Case("read: cells of a sheet", 50_000_000, "50,000,000", previewing(sheet, "xlsx")),
    Case("read: pages of a PDF table", 2000, "2,000", previewing(pdf, "pdf")),
    Case("read: pages of a PDF document", 2000, "2,000", document(pdf)),
    Case("read: bytes of a PDF document's page", 32 * MIB, "32 MiB", document(lambda n: pdf(1, b" " * n))),
    Case("read: bytes of a PDF table's page", 32 * MIB, "32 MiB", previewing(lambda n: pdf(1, b" " * n), "pdf")),
    Case(
        "read: rows that fill_gaps makes",
        10_000_000,
        "10,000,000",
        previewing(lambda n: f"n\n1\n{n}\n", steps=[{"kind": "fill_gaps", "column": "n"}]),
    ),
    Case(
        "read: rows that dedupe holds",
        1000,
        "1,000",
        previewing(numbered, steps=[{"kind": "dedupe"}]),
        True,
        CONSTANT + "reading.steps.base.MAX_GATHERED_ROWS",
    ),
    Case("read: rows of a queried artifact", 1_000_000, "1,000,000", previewing(numbered, query="@")),
    Case(
        "read: digits of a decimal",
        38,
        "too large",
        previewing(lambda n: f"n\n{'9' * n}\n", fields=[field("n", "decimal(38,0)")]),
        True,
    ),
    Case("read: an int", 2**63 - 1, "too large", previewing(lambda n: f"n\n{n}\n", fields=FIELDS), True),
    Case("read: a year", 9998, "9998", previewing(lambda n: f"n\n{n}-01-01\n", fields=[field("n", "date")]), True),
    Case("yaml: characters", 1_000_000, "1,000,000", yaml(lambda n: "#" * n), True),
    Case(
        "yaml: values, by aliases",
        100_000,
        "100,000",
        yaml(lambda n: f"a: &a [{'1,' * 1000}]\nb: [{'*a,' * (n // 1000)}]"),
    ),
    Case("yaml: levels", 40, "40 levels", yaml(lambda n: "[" * (n + 1) + "]" * (n + 1))),
    Case("entry: a source's name", 100, "100", checking(lambda n: {"name": "s" * n, "schema_ref": "s@v1"}), True),
    Case("entry: a field's name", 128, "128", checking(lambda n: {"fields": [field("n" * n)]}), True),
    Case(
        "entry: lists within lists",
        8,
        "8 ",
        checking(lambda n: {"fields": [field("n", f"{'list<' * n}int{'>' * n}")]}),
        True,
    ),
    Case(
        "entry: parts of SQL",
        1000,
        "1000",
        checking(lambda n: sql(f"n {'NOT' * (1 - n % 2)} IN ({','.join('1' * ((n - 3) // 2))})")),
        True,
    ),
    Case("entry: operators of SQL", 200, "200 operators", checking(lambda n: sql("n" + "+n" * n)), True),
    Case("entry: brackets of SQL", 30, "30 deep", checking(lambda n: sql(f"{'(' * n}n{')' * n}")), True),
    Case(
        "entry: steps of a JSON path",
        200,
        "200 steps",
        checking(lambda n: {"container": {"kind": "json", "rows": "$" + ".a" * n}}),
        True,
    ),
    Case("entry: header_rows", 5, "5", checking(lambda n: {"container": {"kind": "csv", "header_rows": n}}), True),
    Case(
        "entry: skip_footer", 1000, "1000", checking(lambda n: {"container": {"kind": "csv", "skip_footer": n}}), True
    ),
    Case("entry: max_concurrency", 256, "256", checking(lambda n: {"politeness": {"max_concurrency": n}}), True),
    Case(
        "entry: max_pages",
        100_000,
        "100000",
        checking(lambda n: {"container": "json", "discovery": PAGED | {"max_pages": n}}),
        True,
    ),
    Case(
        "entry: combinations of parameters",
        100_000,
        "100,000",
        checking(
            lambda n: {
                "url": "https://port.example/{n}",
                "discovery": {"kind": "template", "params": {"n": {"range": [1, n]}}},
            }
        ),
        True,
    ),
    Case(
        "entry: nodes of a flow", 200, "200", checking(lambda n: {"flow": {"nodes": {f"n{i}": {} for i in range(n)}}})
    ),
    Case("entry: days of a rate", 3650, "10 years", checking(lambda n: {"schedule": f"rate({n} days)"}), True),
    Case("author: bytes of a sample", 256 * MIB, "256 MiB", given("a.csv", b"n\n", "propose", "FILE")),
    Case(
        "author: columns of a sample",
        1000,
        "1,000",
        given("a.csv", lambda n: ",".join(f"c{i}" for i in range(n)) + f"\n{'1,' * (n - 1)}1" * 3, "propose", "FILE"),
    ),
    Case("author: bytes of a page to explore", 256 * MIB, "256 MiB", given("a.html", b"<p>", "explore", "FILE")),
    Case("author: bytes of a HAR file", 512 * MIB, "512 MiB", given("a.har", b"{", "explore", "FILE")),
    Case(
        "author: bytes of a recording",
        256 * MIB,
        "256 MiB",
        given("a.json", b"{", "record", "--name", "r", "--from", "FILE"),
    ),
    Case(
        "author: steps of a recording", 2000, "2000", given("a.json", steps, "record", "--name", "r", "--from", "FILE")
    ),
    Case(
        "author: rows of an inventory",
        20_000,
        "20,000",
        given("a.csv", lambda n: "name" + numbered(n)[1:], "import", "FILE"),
    ),
    Case("search: characters of a query", 2000, "2,000", lambda space, site, n: space.cli("search", "x" * n)),
]
