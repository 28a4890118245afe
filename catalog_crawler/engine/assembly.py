"""An artifact's records, put together once all its files are read: hooks, nested artifacts and the query."""

import json
from collections.abc import Mapping

import polars as pl

from catalog_crawler.checking.checker import ROW_LINEAGE, as_rejects
from catalog_crawler.engine.hooks import Hooks, Record, Traced
from catalog_crawler.engine.plain import checked_as, plain, spelled_plainly
from catalog_crawler.engine.tree import Descent, Tree
from catalog_crawler.spec.errors import Held
from catalog_crawler.spec.field import ContractField
from catalog_crawler.spec.source import Source

MAX_ASSEMBLED_ROWS = 1_000_000


def changes_records(source: Source) -> bool:
    entry = source.entry
    return bool(source.assembled or entry.query or entry.hooks.pre_assemble or entry.hooks.post_assemble)


class Assembly:
    """`others` has the assemblies of the artifacts that are nested in this one, which finish first."""

    def __init__(self, source: Source, hooks: Hooks, others: Mapping[str, "Assembly"], tree: Tree) -> None:
        self.source, self._hooks, self._others, self._tree = source, hooks, others, tree
        self._frames: list[pl.DataFrame] = []
        self._lineage = pl.DataFrame(schema=ROW_LINEAGE)
        self._rejects: list[pl.DataFrame] = []
        # For the artifacts that nest it, each with the name of its raw file.
        self.records: list[tuple[str, Record]] = []
        self.reasons: list[tuple[str, str]] = []

    def add(self, rows: pl.DataFrame, rejects: list[pl.DataFrame]) -> None:
        self._frames.append(rows)
        for frame in rejects:
            self.reasons += frame.select("_raw_file", "reason").iter_rows()
        if sum(map(len, self._frames)) > MAX_ASSEMBLED_ROWS:
            raise Held(
                f"Nesting, a query and assembly hooks take up to {MAX_ASSEMBLED_ROWS:,} rows. Filter, or use steps."
            )

    def finish(self, sizes: Mapping[str, int]) -> tuple[pl.DataFrame, list[pl.DataFrame]]:
        source, rows, self._frames = self.source, pl.concat(self._frames), []
        self._lineage, names = rows.select(*ROW_LINEAGE), source.column_names
        blank = dict.fromkeys(names)
        records = list(enumerate(blank | plain(row) for row in rows.drop(*ROW_LINEAGE).iter_rows(named=True)))
        records = self._hooks.on_records("pre_assemble", records, names)
        for name, child in source.nested.items():
            records = self._nest(records, name, self._others[child], sizes)
        if source.entry.query and records:
            records = self._query(source.entry.query, records)
        records = self._hooks.on_records("post_assemble", records, names)
        if source.is_working:
            rows = _as_text(records, names).hstack(self._lineage_of([origin for origin, _ in records]))
        elif changes_records(source):
            typed, records = self._typed(records, [spelled_plainly(field) for field in source.contract.fields])
            rows = typed.hstack(self._lineage_of([origin for origin, _ in records]))
        self.records = list(zip(rows["_raw_file"], (record for _, record in records), strict=True))
        return rows, self._rejects

    def _query(self, query: str, records: list[Traced]) -> list[Traced]:
        from catalog_crawler.engine.query import queried

        found = queried(query, records, self.source.column_names)
        if not found and not self.source.entry.checks.allow_empty:
            advice = "Check its names; if that is normal, set checks: {allow_empty: true}."
            raise Held(f"The query keeps none of {len(records):,} records. {advice}")
        return found

    def _nest(self, records: list[Traced], name: str, child: "Assembly", sizes: Mapping[str, int]) -> list[Traced]:
        places = self._lineage.select("_raw_file", "_position").iter_rows()
        descent = Descent(self._tree, self.source.artifact, places, sizes)
        artifact, files = child.source.artifact, {file for file, _ in child.records}
        if records and files and not any(map(descent.reaches, files)):
            advice = "Emit it from a node below the one that emits these rows."
            raise Held(f"{name}: no record of {artifact} descends from one of {self.source.artifact}. {advice}")
        below, lost = descent.sort(child.records), descent.sort(child.reasons)
        field = next((field for field in self.source.contract.fields if field.name == name), None)
        is_single = field is not None and field.data_type.item is None
        whole: list[Traced] = []
        broken: list[tuple[Traced, str]] = []
        for origin, record in records:
            own = below.get(origin, [])
            if reasons := lost.get(origin):
                count = f"{len(reasons):,} of its {len(reasons) + len(own):,} records of {artifact}"
                broken.append(((origin, record), f"{name}: lacks {count}. The first was rejected for {reasons[0]}"))
            elif is_single and len(own) > 1:
                broken.append(((origin, record), f"{name}: is one struct, but {artifact} has {len(own):,} for it"))
            else:
                # Copies, since a hook may change them and another artifact may nest them too.
                whole.append((origin, record | {name: plain(next(iter(own), None) if is_single else own)}))
        self._reject([traced for traced, _ in broken], [why for _, why in broken])
        if field is None:
            return whole
        typed, whole = self._typed(whole, [child.as_nested(field)])
        return [(origin, r | {name: plain(v)}) for (origin, r), v in zip(whole, typed[name].to_list(), strict=True)]

    def as_nested(self, field: ContractField) -> ContractField:
        """A published artifact's values are typed already. A working one's text is read as the members say."""
        if not self.source.is_working:
            return spelled_plainly(field)
        nested, mark = self.source.nested, self.source.entry.container.decimal_mark
        members = [
            self._others[nested[member.name]].as_nested(member)
            if member.name in nested
            else member.model_copy(update={"decimal_mark": member.decimal_mark or mark})
            for member in field.fields
        ]
        return field.model_copy(update={"fields": members, "extract": None})

    def _typed(self, records: list[Traced], fields: list[ContractField]) -> tuple[pl.DataFrame, list[Traced]]:
        """These fields of the records that meet the contract, and those records. The others are rejected."""
        checked = checked_as([record for _, record in records], self.source, fields)
        if checked.rejects is not None:
            self._reject([records[index] for index in checked.rejects["_position"]], list(checked.rejects["reason"]))
        return checked.rows.drop(*ROW_LINEAGE), [records[index] for index in checked.rows["_position"]]

    def _reject(self, records: list[Traced], reasons: list[str]) -> None:
        if not records:
            return
        lineage = self._lineage_of([origin for origin, _ in records])
        self._rejects.append(as_rejects(lineage, pl.Series(reasons), _as_text(records, self.source.column_names)))
        self.reasons += zip(lineage["_raw_file"], reasons, strict=True)

    def _lineage_of(self, origins: list[int]) -> pl.DataFrame:
        return self._lineage.select(pl.all().gather(pl.Series(origins, dtype=pl.Int64)))


def _as_text(records: list[Traced], names: list[str]) -> pl.DataFrame:
    rows = [[record.get(name) for name in names] for _, record in records]
    texts = [[v if v is None or isinstance(v, str) else json.dumps(v, ensure_ascii=False) for v in row] for row in rows]
    return pl.DataFrame(texts, schema=dict.fromkeys(names, pl.String), orient="row")
