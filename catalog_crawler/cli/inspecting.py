"""Commands that show what the ledger knows."""

from typing import Annotated

import typer

from catalog_crawler.cli.terminal import (
    AsJson,
    OptionalName,
    TableLimit,
    evidence_of,
    print_json,
    print_table,
    row_limit,
    time_cell,
    workspace,
)
from catalog_crawler.spec.main_artifact import MAIN
from catalog_crawler.spec.wording import shortened

_FILES_SHOWN = 10


def list_(as_json: AsJson = False) -> None:
    """List the sources, with their approval and their last run."""
    from catalog_crawler.operations import history

    sources = history.sources(workspace())
    if as_json:
        print_json(sources)
        return
    keys = ("name", "owner", "status", "version", "schema_ref", "schedule")
    last_runs = [source["last_run"] or {} for source in sources]
    print_table(
        ("source", "owner", "status", "version", "contract", "schedule", "last run", "at (UTC)"),
        (
            [*(source[key] for key in keys), last.get("state"), time_cell(last.get("started_at"))]
            for source, last in zip(sources, last_runs, strict=True)
        ),
    )


def patterns(as_json: AsJson = False) -> None:
    """List the named presets for entries, with the number of sources that follow each."""
    from catalog_crawler.operations import patterns as operation

    found = operation.patterns(workspace())
    if as_json:
        print_json(found)
        return
    print_table(("pattern", "sources", "collects"), ((p["name"], len(p["sources"]), p["description"]) for p in found))


def runs(name: OptionalName = None, as_json: AsJson = False, limit: TableLimit = None) -> None:
    """List runs, newest first."""
    from catalog_crawler.operations import history

    records = history.runs(workspace(), name, row_limit(limit, in_table=not as_json))
    if as_json:
        print_json([record.summary() for record in records])
        return
    print_table(
        ("run", "source", "at (UTC)", "state", "rows", "rejected", "drift", "diagnosis"),
        (
            (
                *(r.run_id[-8:], r.source, time_cell(r.started_at), _state(r.state, r.decision), f"{r.records:,}"),
                *(r.quarantined or None, len(r.drift_events) or None, shortened(r.diagnosis or "", 100)),
            )
            for r in records
        ),
    )


def show(
    run: Annotated[str, typer.Argument(help="Its id, or the start or end of it.")], as_json: AsJson = False
) -> None:
    """Show one run: verdict, drift, provenance, rejected rows and files."""
    from catalog_crawler.operations import history

    about = history.describe_run(workspace(), run)
    if as_json:
        print_json(about)
        return
    keys = ("run_id", "source", "state", "diagnosis", "version", "schema_ref", "window", "started_at", "finished_at")
    facts = {key: about[key] for key in (*keys, "records", "quarantined", "files", "bytes", "same_as", "replaces")}
    facts |= {"route": about["route"], "paid_requests": about["paid_requests"] or None}
    facts |= {about["decision"]: f"by {about['decided_by']}"} if about["decision"] else {}
    facts |= {key: ", ".join(f"{n}={v}" for n, v in about[key].items()) or None for key in ("arguments", "hooks")}
    print_table(("", ""), [(key, value) for key, value in (facts | about["folders"]).items() if value is not None])
    if triage := about["triage"]:
        told = {f"{triage['model']} says (unchecked)": triage["account"], "page": triage["url"]}
        told |= {key: triage[key] for key in ("before", "after", "compared_with")}
        told["notes"] = " ".join(triage["notes"])
        print()
        print_table(("", ""), [(key, value) for key, value in told.items() if value], "Triage")
    fields = [
        {"artifact": artifact, "field": name} | found | {"evidence": evidence_of(found)}
        for artifact, own in ({MAIN: about} | about["artifacts"]).items()
        for name, found in own["provenance"].items()
    ]
    artifacts = [{"artifact": name} | own for name, own in about["artifacts"].items()]
    rejects = [{"artifact": MAIN} | reject for reject in about["first_rejects"]]
    whose = ("artifact",) if artifacts else ()
    verdicts = [said | {"picture": " ".join(said["pictures"])} for said in about["witness"] or ()]
    for title, rows, columns in (
        ("Stages", about["stages"], ("stage", "state", "detail")),
        ("Other artifacts", artifacts, ("artifact", "schema_ref", "records", "quarantined")),
        ("Drift", about["drift_events"], (*whose, "kind", "field", "response", "detail")),
        ("Fields", fields, (*whose, "field", "strategy", "selector", "rung", "confidence", "filled", "evidence")),
        ("Witness", verdicts, (*whose, "field", "kind", "verdict", "reason", "picture")),
        ("First rejected rows", rejects, (*whose, "_raw_file", "_position", "reason")),
        ("First raw files", about["raw_files"][:_FILES_SHOWN], ("file", "status", "size", "records", "url")),
    ):
        if rows:
            print()
            print_table([key.lstrip("_") for key in columns], ([row[key] for key in columns] for row in rows), title)


def audit(name: OptionalName = None, as_json: AsJson = False, limit: TableLimit = None) -> None:
    """Show the audit trail, newest first."""
    from catalog_crawler.operations import history

    lines = history.audit_trail(workspace(), name, row_limit(limit, in_table=not as_json))
    if as_json:
        print_json(lines)
        return
    print_table(
        ("at (UTC)", "actor", "action", "subject", "version"),
        ((time_cell(n["at"]), n["actor"], n["action"], n["subject"], n["detail"].get("version")) for n in lines),
    )


def _state(state: str, decision: str | None) -> str:
    return f"{state} ({decision})" if decision else state
