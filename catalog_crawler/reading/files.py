"""Raw files to tables: unpack, make sure that it is the kind of file expected, and hand it to its container."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from catalog_crawler.reading.body import Body
from catalog_crawler.reading.containers import ContainerReader
from catalog_crawler.reading.plan import Plan
from catalog_crawler.reading.table import Table, located
from catalog_crawler.reading.unpack import Unpacker
from catalog_crawler.spec.containers import Documents, Html, Json, JsonLd
from catalog_crawler.spec.errors import Held, quoted, suggest
from catalog_crawler.spec.extract import Constant, FileName, Param, SheetName, Url
from catalog_crawler.storage.raw import RawFile

_LOOKS_LIKE_HTML = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*(?:<\?xml[^>]*>\s*)?(?><!--.{0,2000}?-->\s*){0,3}"
    rb"<(?:!doctype\s+html|(?:html|head|body|p|h[1-3]|div|script|center|meta|table)[\s>])",
    re.IGNORECASE | re.DOTALL,
)


class FileReader:
    """Reads the files of one run, in order."""

    def __init__(self, plan: Plan, container: ContainerReader, rewrite: Callable[..., bytes] | None = None) -> None:
        self._plan, self._container, self._rewrite = plan, container, rewrite

    def tables(self, file: RawFile, *, is_known_page: bool = False) -> Iterator[Table]:
        outer = Body(file.path, file.given_name, file.final_url, file.headers.get("content-type", ""))
        if self._rewrite is None:
            yield from self._tables(file, outer, is_known_page)
            return
        outer.refuse_if_too_large("A pre_extract hook is given a whole body.")
        content = self._rewrite(file.path.read_bytes(), url=file.url, content_type=outer.content_type)
        # Readers take a path, and the raw file stays as it came.
        with TemporaryDirectory(prefix="catalog-crawler-") as folder:
            (copy := Path(folder, file.path.name)).write_bytes(content)
            yield from self._tables(file, replace(outer, path=copy), is_known_page=False)

    def _tables(self, file: RawFile, outer: Body, is_known_page: bool) -> Iterator[Table]:
        for body in [outer] if is_known_page else Unpacker(outer, self._plan.container.members).bodies():
            self._refuse_notice(body)
            for table in self._container.read(body):
                constants = self._constants(file, body, sheet=table.member)
                table.member = "/".join(filter(None, (body.member, table.member))) or None
                table.base_url = table.base_url or file.final_url
                table.columns |= {located(name): [value] * len(table) for name, value in constants.items()}
                table.whole_file = [located(name) for name in constants]
                yield table

    def _refuse_notice(self, body: Body) -> None:
        container = self._plan.container
        in_page = isinstance(container, Json) and (container.after or container.script)
        if in_page or isinstance(container, Html | JsonLd | Documents) or not _LOOKS_LIKE_HTML.match(body.head):
            return
        if container.kind == "xml" and not re.search(rb"(?i)<html|<!doctype html|^\s*<p>", body.head):
            return
        suffix = PurePosixPath(body.name).suffix.lower()
        expected = suffix[1:] if suffix in (".zip", ".gz", ".tar", ".tgz") else container.kind
        words = re.sub(r"(?is)<(script|style).*?(?:</\1>|$)|<[^>]*>?", " ", body.head.decode(errors="ignore")).split()
        raise Held(
            f"HTML came instead of the {expected} file at {body}: {quoted(' '.join(words), most=120)}. If that is a "
            "passing notice, a later run will work; if the data is in this page, use the html container."
        )

    def _constants(self, file: RawFile, body: Body, sheet: str | None) -> dict[str, str | None]:
        values: dict[str, str | None] = {}
        for name, extract in self._plan.located.items():
            if isinstance(extract, Url | FileName):
                values[name] = (file.url if isinstance(extract, Url) else body.name) or None
            elif isinstance(extract, SheetName):
                values[name] = sheet
            elif isinstance(extract, Constant):
                values[name] = extract.value or None
            elif isinstance(extract, Param):
                values[name] = _parameter(file, extract.name or name)
        return values


def _parameter(file: RawFile, name: str) -> str | None:
    # A file that was not discovered, as in a preview, has none.
    if file.request_key and name not in file.values:
        raise Held(f'Discovery gives {file.url} no parameter "{name}". {suggest(name, file.values)}')
    return file.values.get(name) or None
