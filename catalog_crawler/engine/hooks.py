"""Hooks: installed functions that an entry names. Each gets plain data and a context, and returns the same kind."""

import logging
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from catalog_crawler.spec.document import Keys
from catalog_crawler.spec.entry import Entry
from catalog_crawler.spec.errors import CatalogCrawlerError, FetchFailed, Held, InvalidRequest, quoted, suggest
from catalog_crawler.spec.source import Source

logger = logging.getLogger(__name__)

GROUP = "catalog_crawler.hooks"
# In each record that a hook is given: which one it is. That is how lineage survives the hook.
ORIGIN = "_origin"

Record = dict[str, Any]
# A record, after the index of the one that it was made from.
Traced = tuple[int, Record]


@dataclass(frozen=True)
class Installed:
    function: Callable[[Any, dict[str, Any]], Any]
    release: str


def named_in(entry: Entry) -> Iterator[tuple[Keys, str]]:
    parts = [((), entry.hooks), *((("artifacts", name), part.hooks) for name, part in entry.artifacts.items())]
    for keys, hooks in parts:
        for point, names in hooks:
            yield from (((*keys, "hooks", point), name) for name in names)


def load(name: str) -> Installed:
    from importlib.metadata import entry_points

    offered = entry_points(group=GROUP)
    found = {f"{p.dist.name} {p.dist.version}" if p.dist else p.value: p for p in offered.select(name=name)}
    if not found:
        advice = suggest(name, offered.names) if offered else f"Install a package with that entry point in {GROUP}."
        raise InvalidRequest(f"no hook {quoted(name)} is installed. {advice}")
    if len(found) > 1:
        raise InvalidRequest(f"{' and '.join(sorted(found))} both have a hook {name}. Uninstall one.")
    ((release, point),) = found.items()
    try:
        function = point.load()
    except (Exception, SystemExit) as error:
        raise InvalidRequest(f"the hook {name} of {release} cannot be loaded: {error!r:.200}. Reinstall it.") from None
    if not callable(function):
        raise InvalidRequest(f"the hook {name} of {release} is not a function. Correct its entry point.")
    return Installed(function, release)


def load_all(entry: Entry) -> dict[str, Installed]:
    try:
        return {name: load(name) for name in dict.fromkeys(name for _, name in named_in(entry))}
    except InvalidRequest as error:
        raise InvalidRequest(f"{entry.name}: {error}") from None


class Hooks:
    """Those of one artifact, in one run."""

    def __init__(self, source: Source, installed: Mapping[str, Installed], arguments: Mapping[str, str]) -> None:
        self.named, self._installed = source.entry.hooks, installed
        self._source, self._arguments = source, arguments

    def post_discover(self, records: list[Record], url: str | None) -> list[Traced]:
        """`url` is that of the page on which they were found, if any."""
        return self.on_records("post_discover", list(enumerate(records)), None, url=url, as_text=True)

    def pre_extract(self, body: bytes, **about: str | None) -> bytes:
        for name in self.named.pre_extract:
            if not isinstance(body := self._call("pre_extract", name, body, about), bytes):
                raise self._fault("pre_extract", name, f"returned {type(body).__name__}, not bytes")
        return body

    def on_records(
        self,
        point: str,
        records: list[Traced],
        fields: Collection[str] | None,
        *,
        url: str | None = None,
        as_text: bool = False,
    ) -> list[Traced]:
        origins = {origin for origin, _ in records}
        for name in getattr(self.named, point):
            result = self._call(point, name, [record | {ORIGIN: origin} for origin, record in records], {"url": url})
            if problem := _problem_with(result, origins, fields, as_text):
                raise self._fault(point, name, problem)
            records = [(record[ORIGIN], {k: v for k, v in record.items() if k != ORIGIN}) for record in result]
        return records

    def _call(self, point: str, name: str, data: Any, about: Mapping[str, str | None]) -> Any:
        context = {"source": self._source.name, "artifact": self._source.artifact, "arguments": dict(self._arguments)}
        try:
            return self._installed[name].function(data, {**context, **about})
        except (Exception, SystemExit) as error:
            logger.debug("The hook %s raised", name, exc_info=True)
            raise self._fault(point, name, f"raised {type(error).__name__}: {quoted(error, most=200)}") from None

    def _fault(self, point: str, name: str, problem: str) -> CatalogCrawlerError:
        kind = FetchFailed if point == "post_discover" else Held
        return kind(f"The {point} hook {name} of {self._installed[name].release} {problem}. Mend the hook.")


def _problem_with(result: Any, origins: set[int], fields: Collection[str] | None, as_text: bool) -> str | None:
    if not isinstance(result, list):
        return f"returned {type(result).__name__}, not a list of records"
    for record in result:
        if not isinstance(record, dict):
            return f"returned {type(record).__name__} as a record, not a dict"
        if type(record.get(ORIGIN)) is not int or record[ORIGIN] not in origins:
            return f"returned a record without the {ORIGIN} of one that it was given"
        for key, value in record.items():
            if not isinstance(key, str) or (fields is not None and key != ORIGIN and key not in fields):
                return f"returned the key {quoted(key)}, which is not a field"
            if key != ORIGIN and not (_is_text(value) if as_text else _is_plain(value)):
                return f"returned {quoted(repr(value))} for {key}, which is not {'text' if as_text else 'JSON data'}"
    return None


def _is_text(value: Any) -> bool:
    return value is None or (isinstance(value, str) and value.encode(errors="ignore").decode() == value)


def _is_plain(value: Any, depth: int = 0) -> bool:
    if isinstance(value, list | dict):
        items = [*value, *value.values()] if isinstance(value, dict) else value
        return depth < 50 and all(_is_plain(item, depth + 1) for item in items)
    return _is_text(value) or isinstance(value, int | float)
