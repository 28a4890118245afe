"""Tries an entry that is not written yet on a sample, through the real engine."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from catalog_crawler.authoring.drafting.address import dated
from catalog_crawler.engine.dry_run import Preview, dry_run
from catalog_crawler.engine.engine import History
from catalog_crawler.engine.outputs import Outputs
from catalog_crawler.healing.healer import Memory
from catalog_crawler.reading.plan import Plan
from catalog_crawler.spec.document import Document
from catalog_crawler.spec.errors import Held
from catalog_crawler.spec.names import MAIN
from catalog_crawler.spec.source import Source
from catalog_crawler.storage.raw import RawFile, save


def source_of(entry: Mapping[str, Any], fields: Sequence[Mapping[str, Any]], name: str = "sample") -> Source:
    """`entry` needs no more than its container. Raises `InvalidDocument`."""
    ref = f"{name}@v1"
    whole = {"name": name, "owner": "unassigned", "transport": {"url": "https://sample.invalid/"}, **entry}
    contract = {"schema": ref, "fields": [dict(field) for field in fields]}
    return Source.from_documents(
        Document("the draft", "", whole | {"schema_ref": ref}), Document("its contract", "", contract)
    )


def plan_for(container: Mapping[str, Any]) -> Plan:
    """For a look at a file through a container's reader, before any field is known."""
    field = {"name": "file", "type": "string", "extract": {"strategy": "file_name"}}
    return Plan(source_of({"container": dict(container)}, [field]))


def read_sample(source: Source, files: Sequence[RawFile]) -> Preview:
    def no_lookups(other: str, _: str | None) -> Any:
        raise Held(f"A draft cannot join with {other}. Add the step once it is written.")

    return dry_run(Outputs(source, no_lookups, History(), lambda _: Memory(), {}), MAIN, list(files))


def sample_file(folder: Path, content: bytes, file_name: str, url: str, content_type: str | None = None) -> RawFile:
    """As if it had been fetched from `url`."""
    path = folder / (re.sub(r"[^\w .()-]|^[. ]+", "_", file_name)[-60:] or "sample")
    sha256 = save(content, path)
    file = RawFile.local(path, url)
    return replace(file, sha256=sha256, headers=file.headers | ({"content-type": content_type} if content_type else {}))


def with_its_date(file: RawFile) -> RawFile:
    """With what discovery would have known of a file of a series."""
    if not (found := dated(file.url)):
        return file
    return replace(file, values={"date": found.day.isoformat()}, period=found.day.isoformat())


def first_page_of(source: Source) -> Source:
    """The same source, which does not ask for a second page."""
    if source.entry.discovery.kind != "pages":
        return source
    entry = {key: value for key, value in source.definition["entry"].items() if key != "pattern"}
    params = entry.get("discovery", {}).get("params")
    entry["discovery"] = {"kind": "template", "params": params} if params else {"kind": "static_path"}
    entry["container"] = source.entry.container.model_dump(exclude_unset=True)
    return Source.from_definition(source.definition | {"entry": entry})
