"""The YAML files that people edit: entries, contracts and the policy.

Their models load with the first file, so that a command which reads only the ledger starts quickly.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from w3lib.encoding import read_bom

from catalog_crawler.spec.built_in import built_in_contract
from catalog_crawler.spec.errors import InvalidDocument, InvalidRequest, Mistake, suggest

if TYPE_CHECKING:
    from catalog_crawler.spec.document import Document
    from catalog_crawler.spec.source import Source
    from catalog_crawler.storage.versions import Version

POLICY_FILE = "policy.yaml"


def entry_path(name: str) -> str:
    return f"catalog/{name}.yaml"


def contract_path(ref: str) -> str:
    return f"schemas/{ref}.yaml"


@dataclass(frozen=True)
class Draft:
    """A source as its files stand now, approved or not."""

    source: Source
    entry: Document
    contract: Document
    # The contracts of its artifacts, by their NAME@vN.
    others: dict[str, Document] = field(default_factory=dict)

    @property
    def contracts(self) -> dict[str, Document]:
        return {self.source.contract.ref: self.contract} | self.others


class Catalog:
    def __init__(self, home: Path) -> None:
        self.home = home.absolute()

    def entry_names(self) -> list[str]:
        return self._stems("catalog")

    def contract_refs(self) -> list[str]:
        return self._stems("schemas")

    def draft(self, name: str) -> Draft:
        from catalog_crawler.spec.entry import Entry
        from catalog_crawler.spec.source import Source

        if not self.has_entry(name):
            raise InvalidRequest(f"There is no catalog/{name}.yaml. {suggest(name, self.entry_names())}")
        document = self.document(f"catalog/{name}.yaml")
        entry = document.validate(Entry)
        if entry.name != name:
            raise document.invalid(("name",), f'is "{entry.name}", but the file is {name}.yaml. Make them agree.')
        contract = self._contract_named_in(document, entry.schema_ref)
        others = {
            artifact.schema_ref: self._contract_named_in(document.below("artifacts", key), artifact.schema_ref)
            for key, artifact in entry.artifacts.items()
            if artifact.schema_ref
        }
        return Draft(Source.from_documents(document, contract, others), document, contract, others)

    def _contract_named_in(self, document: Document, ref: str) -> Document:
        if not self.has_contract(ref):
            hint = suggest(ref, self.contract_refs()) if self.contract_refs() else "Write it."
            raise document.invalid(("schema_ref",), f"there is no schemas/{ref}.yaml. {hint}")
        return self.contract_document(ref)

    def has_entry(self, name: str) -> bool:
        # Unlike Path.is_file, this is also false for a name that is too long for the system.
        return "/" not in name and os.path.isfile(self.home / f"catalog/{name}.yaml")  # noqa: PTH113

    def has_contract(self, ref: str) -> bool:
        return bool(built_in_contract(contract_path(ref))) or (self.home / contract_path(ref)).is_file()

    def contract_document(self, ref: str) -> Document:
        from catalog_crawler.spec.contract import Contract

        document = self.document(f"schemas/{ref}.yaml")
        if (written := document.validate(Contract).ref) != ref:
            raise document.invalid(("schema",), f'is "{written}", but the file is {ref}.yaml. Make them agree.')
        return document

    def policy_document(self) -> Document | None:
        return self.document(POLICY_FILE) if (self.home / POLICY_FILE).is_file() else None

    def is_edited(self, version: Version) -> bool:
        """Whether the files now mean something else than what was approved. A node may have no files at all."""
        if not self.has_entry(version.name):
            return False
        try:
            texts = self.read(f"catalog/{version.name}.yaml"), self.read(f"schemas/{version.schema_ref}.yaml")
            # Parsing each definition would cost most of the time in which a large fleet's drafts are listed.
            has_artifacts = '"artifacts"' in version.definition and version.source.entry.artifacts
            if texts == (version.entry_text, version.contract_text) and not has_artifacts:
                return False
            return self.draft(version.name).source.checksum != version.checksum
        except InvalidRequest:
            return True

    def document(self, path: str) -> Document:
        from catalog_crawler.spec.document import Document

        return Document.parse(path, self.read(path))

    def read(self, path: str) -> str:
        if text := built_in_contract(path):
            return text
        try:
            content = (self.home / path).read_bytes()
            return content.decode(read_bom(content)[0] or "utf-8").removeprefix("\ufeff")
        except OSError as error:
            raise InvalidRequest(f"{path} cannot be read: {error.strerror}.") from None
        except UnicodeDecodeError as error:
            line = content.count(b"\n", 0, error.start) + 1
            raise InvalidDocument([Mistake(path, line, "", "the file is not UTF-8. Save it as UTF-8.")]) from None

    def _stems(self, folder: str) -> list[str]:
        return sorted(path.stem for path in (self.home / folder).glob("[!.]*.yaml"))


class Unsaved(Catalog):
    """An entry that is not on disk, read as if it were. `text_of` gives a contract by its NAME@vN."""

    def __init__(self, name: str, entry_text: str, text_of: Callable[[str], str | None]) -> None:
        self._name, self._entry_text, self._text_of = name, entry_text, text_of

    def has_entry(self, name: str) -> bool:
        return name == self._name

    def has_contract(self, ref: str) -> bool:
        return bool(built_in_contract(contract_path(ref))) or self._text_of(ref) is not None

    def contract_refs(self) -> list[str]:
        return []

    def read(self, path: str) -> str:
        if path == entry_path(self._name):
            return self._entry_text
        return built_in_contract(path) or self._text_of(Path(path).stem) or ""
