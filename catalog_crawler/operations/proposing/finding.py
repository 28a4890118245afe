"""From an address or a file to a sketch with its sample. A page's API comes before the page."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

from catalog_crawler.authoring.drafting.address import Address
from catalog_crawler.authoring.drafting.choosing import best_sketch, texts_of
from catalog_crawler.authoring.drafting.sketch import NothingToDraft, Question, Sketch
from catalog_crawler.authoring.writing import inline
from catalog_crawler.operations.drafts import Sample
from catalog_crawler.operations.sampling import MAX_SAMPLE_BYTES, Sampler
from catalog_crawler.reading.body import Body
from catalog_crawler.spec.errors import CatalogCrawlerError, Held, InvalidRequest
from catalog_crawler.storage.raw import RawFile

_UNKNOWN_HOST = "https://publisher.invalid/"


@dataclass
class Finding:
    sketch: Sketch
    files: list[RawFile]
    api: dict[str, Any] | None = None
    # Whether its transport has been asked, and so may be asked for more.
    is_live: bool = False
    # The page that the user named, with its address.
    page: tuple[str, str] | None = field(default=None, repr=False)
    # `files` are every response of a whole run.
    is_whole_run: bool = False


def at_address(sampler: Sampler, address: Address, name: str, examples: Mapping[str, str], *, render: bool) -> Finding:
    sampler.secrets |= address.secrets
    file = sampler.fetch(address.url, address.auth)
    parts = {"transport": {"url": address.url}, **({"auth": address.auth} if address.auth else {})}
    markup, refusal, finding = markup_of(file), None, None
    try:
        finding = Finding(_with(best_sketch(file, examples), parts), [file], is_live=True)
    except NothingToDraft as error:
        refusal = error
    if markup and not address.auth and (render or _may_have_api(markup, refusal)):
        try:
            finding = _in_browser(sampler, address.url, name, examples, finding)
        except CatalogCrawlerError as error:
            if render or (finding is None and isinstance(error, NothingToDraft)):
                raise
            if finding is None:
                raise NothingToDraft(f"{refusal} A browser could not help: {error}") from None
            finding.sketch.notes.append(f"The page's scripts may call an API, which was not looked for. {error}")
    if finding is None:
        assert refusal
        raise refusal
    return replace(finding, page=(markup, file.final_url) if markup else None)


def in_file(sampler: Sampler, path: Path, name: str, examples: Mapping[str, str]) -> Finding:
    try:
        if not path.is_file():
            hint = "a file in it" if path.is_dir() else "a file that exists, or an address that starts with https://"
            raise InvalidRequest(f"{path} is not a file. Give {hint}.")
        if path.stat().st_size > MAX_SAMPLE_BYTES:
            raise InvalidRequest(f"{path} is over {MAX_SAMPLE_BYTES >> 20} MiB, the limit. Propose its first part.")
        content = path.read_bytes()
    except OSError as error:
        raise InvalidRequest(f"{path} cannot be read: {error.strerror}. Check it.") from None
    whole, home = path.resolve(), sampler.workspace.home.resolve()
    written = str(whole.relative_to(home) if whole.is_relative_to(home) else whole)
    place = {"url": whole.as_uri()} if "{" in written else {"path": written}
    text = (
        "Where is this file published? Write transport: {url: ...} and remove pattern. "
        "To read it from this machine instead, list its folder under drop_folders in policy.yaml."
    )
    file = sampler.keep(content, path.name, whole.as_uri())
    return _of_bytes(sampler, file, name, examples, {"kind": "folder", **place}, Question("transport", text))


def in_upload(
    sampler: Sampler, sample: Sample, address: Address | None, name: str, examples: Mapping[str, str]
) -> Finding:
    url = address.url if address else _UNKNOWN_HOST + quote(Path(sample.file_name).name)
    text = (
        "Is this where the file is published? Nothing was asked of it." if address else "Where is this file published?"
    )
    file = sampler.keep(sample.content, sample.file_name, url, sample.content_type)
    finding = _of_bytes(sampler, file, name, examples, {"url": url}, Question("transport.url", text))
    if address and address.auth and not finding.api:
        finding.sketch.entry["auth"] = address.auth
    return finding


def markup_of(file: RawFile) -> str | None:
    body = Body(file.path, file.given_name, file.final_url, file.headers.get("content-type", ""))
    is_page = "html" in body.content_type or b"<html" in body.head.lower() or b"<!doctype html" in body.head.lower()
    try:
        return (
            body.text(None, markup=True) if is_page and body.head.lstrip(b"\xef\xbb\xbf \t\r\n")[:1] == b"<" else None
        )
    except Held:
        return None


def _of_bytes(
    sampler: Sampler, file: RawFile, name: str, examples: Mapping[str, str], transport: dict[str, Any], doubt: Question
) -> Finding:
    from catalog_crawler.authoring.drafting.api.har import is_har

    if is_har(file.path):
        return _in_browser(sampler, file.path, name, examples, None)
    sketch, markup = _with(best_sketch(file, examples), {"transport": transport}), markup_of(file)
    if "path" in transport and (paging := sketch.entry.pop("discovery", None)):
        text = f"The list goes on. With its address, add discovery: {inline(paging)}."
        sketch.questions.append(Question("discovery", text, is_incomplete=True))
    sketch.questions.insert(0, doubt)
    return Finding(sketch, [file], page=(markup, file.url) if markup else None)


def _may_have_api(markup: str, refusal: NothingToDraft | None) -> bool:
    from catalog_crawler.authoring.drafting.api.visible import suggests_api
    from catalog_crawler.authoring.drafting.page import EmptyShell

    is_login = refusal is not None and "password" in markup.lower() and not isinstance(refusal, EmptyShell)
    return isinstance(refusal, EmptyShell) or (not is_login and suggests_api(markup))


def _in_browser(
    sampler: Sampler, place: str | Path, name: str, examples: Mapping[str, str], plain: Finding | None
) -> Finding:
    """`plain` is what the page gives with no browser, which is better than to render it on every run."""
    from catalog_crawler.operations.promotion import find_api

    found = find_api(sampler.workspace, place, name, examples=examples, public_only=not sampler.is_trusted)
    if found.sketch:
        sampler.secrets |= found.secrets
        files = [
            replace(sampler.keep(page.body, f"{number}.json", page.url), headers=page.headers, method=page.method)
            for number, page in enumerate(found.pages, 1)
        ]
        return Finding(replace(found.sketch, notes=[*found.notes, *found.sketch.notes]), files, found.api, is_live=True)
    if found.dom is None:
        raise NothingToDraft(" ".join(found.notes) or "The recording has no call that carries data.")
    dom = sampler.keep(found.dom.encode(), Path(urlsplit(found.url).path).name, found.url, "text/html; charset=utf-8")
    try:
        sketch = _with(best_sketch(dom, examples), {"transport": {"url": str(place), "render": True}})
    except NothingToDraft:
        if plain is None:
            raise
        return plain
    if plain and _reads_alike(plain.sketch, sketch, plain.files[0], dom):
        sketch, dom = plain.sketch, plain.files[0]
    # The page's own next link may reach what its call could not.
    questions = [one for one in found.questions if not (one.key == "discovery" and "discovery" in sketch.entry)]
    sketch.notes[:0], sketch.questions[:0] = found.notes, questions
    return Finding(sketch, [dom], is_live=True)


def _reads_alike(plain: Sketch, rendered: Sketch, page: RawFile, dom: RawFile) -> bool:
    """Whether the page has as many cells without its scripts."""
    before, after = texts_of(plain, [page]).rows, texts_of(rendered, [dom]).rows
    return before.height * before.width >= after.height * after.width


def _with(sketch: Sketch, parts: Mapping[str, Any]) -> Sketch:
    transport = {**parts["transport"], **sketch.entry.get("transport", {})}
    entry = {**parts, **sketch.entry, "transport": transport}
    return Sketch(entry, list(sketch.fields), list(sketch.questions), list(sketch.notes))
