"""What kind of file a sample is, by its content, and the tables that it may hold."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from glob import escape
from itertools import islice
from pathlib import PurePosixPath

from catalog_crawler.authoring.drafting.files.encodings import decode
from catalog_crawler.authoring.drafting.sketch import NothingToDraft, Sketch
from catalog_crawler.reading.body import Body
from catalog_crawler.reading.unpack import Unpacker
from catalog_crawler.spec.errors import Held, listed, quoted
from catalog_crawler.storage.raw import RawFile

_KINDS = "CSV, fixed-width text, JSON, XML, HTML, a workbook, PDF or Parquet, packed or not"
_PAGE = re.compile(
    r"(?is)\s*(?:<\?xml[^>]*>\s*)?(?><!--.{0,5000}?-->\s*){0,5}<(?:!doctype\s+html|(?:html|head|body|p|h[1-3]|div|script"
    r"|center|meta|table|title|ul|ol|dl|main|section|article|style|link|form|pre|span|a|nav|header|br)[\s>/])"
)
_MOST_MEMBERS_TRIED = 4


def sketches_of(file: RawFile, examples: Mapping[str, str]) -> list[Sketch]:
    """The likeliest first. Raises `NothingToDraft`, or `Held` for a file that a reader refuses."""
    outer = Body(file.path, file.given_name, file.final_url, file.headers.get("content-type", ""))
    sizes = {body.name: body.path.stat().st_size for body in Unpacker(outer, "*").bodies()}
    sketches, refusals = [], []
    for pattern, names in _groups(sizes)[:_MOST_MEMBERS_TRIED]:
        try:
            first = islice(Unpacker(outer, pattern or "*").bodies(), 1)
            found = [sketch for body in first for sketch in _of_body(body, examples)]
        except (NothingToDraft, Held) as refusal:
            refusals.append(refusal)
            continue
        others = [quoted(name) for name in sizes if name not in names]
        notes = [f"The archive's {len(names)} files like {quoted(names[0])} are read as one."] * (len(names) > 1)
        notes += [f"The archive also holds {listed(others, most=5)}, which members leaves out."] * bool(others)
        sketches += [_with(sketch, {"members": pattern} if pattern else {}, notes) for sketch in found]
    if not sketches:
        raise refusals[0]
    # A manual beside the data is not what was asked for.
    return sorted(sketches, key=lambda sketch: not sketch.fields)


def _groups(sizes: dict[str, int]) -> list[tuple[str | None, list[str]]]:
    """Members whose names differ in their numbers only, with a pattern for them. The largest come first."""
    if len(sizes) == 1:
        return [(None, list(sizes))]
    groups: dict[str, list[str]] = {}
    for name in sizes:
        groups.setdefault(re.sub(r"[0-9]+(?:[-_][0-9]+)*", "*", escape(name)), []).append(name)
    suffixes = Counter(PurePosixPath(pattern).suffix for pattern in groups)
    ranked = sorted(groups.items(), key=lambda group: -sum(sizes[name] for name in group[1]))
    return [
        (f"*{suffix}" if (suffix := PurePosixPath(pattern).suffix) and suffixes[suffix] == 1 else pattern, names)
        for pattern, names in ranked
    ]


def _of_body(body: Body, examples: Mapping[str, str]) -> list[Sketch]:
    from catalog_crawler.authoring.drafting.files import binary

    if body.head.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
        return binary.of_workbook(body)
    if b"%PDF-" in body.head[:1024]:
        return binary.of_pdf(body)
    if body.head.startswith(b"PAR1"):
        return binary.of_parquet(body)
    if (decoded := decode(body)) is None:
        raise NothingToDraft(f"{body} is of no kind that can be read. Propose {_KINDS}.")
    if not decoded.start.strip():
        raise NothingToDraft(f"{body} is empty. Propose a sample that has rows.")
    options = {"encoding": decoded.encoding} if decoded.encoding else {}
    found = _of_text(body, decoded.start, decoded.encoding, examples)
    return [replace(_with(one, options), questions=[*decoded.questions, *one.questions]) for one in found]


def _of_text(body: Body, start: str, encoding: str | None, examples: Mapping[str, str]) -> list[Sketch]:
    from catalog_crawler.authoring.drafting.files import markup, records, text_tables, trees

    is_marked_up = start.lstrip().startswith("<")
    is_served_as_page = "html" in body.content_type and not start.lstrip().startswith("<?xml")
    if _PAGE.match(start) or (is_marked_up and is_served_as_page and re.search(r"(?i)<(?:html|body|td|div)\b", start)):
        return markup.of_page(body, encoding, examples)
    if is_marked_up:
        return trees.of_xml(body, encoding)
    if found := records.of_json(body, start, encoding) or text_tables.of_text(body, start, encoding):
        return found
    raise NothingToDraft(
        f"{body} is text with no table in it. It starts {quoted(start.strip(), 60)}. Propose {_KINDS}."
    )


def _with(sketch: Sketch, options: Mapping[str, str], notes: list[str] | None = None) -> Sketch:
    container = sketch.entry["container"]
    container = ({"kind": container} if isinstance(container, str) else container) | dict(options)
    return replace(sketch, entry=sketch.entry | {"container": container}, notes=[*(notes or ()), *sketch.notes])
