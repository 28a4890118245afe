"""Keeping a workspace whole."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from catalog_crawler.cli import terminal
from catalog_crawler.cli.actors import LOGIN, By
from catalog_crawler.cli.terminal import AsJson, print_json, printable, tell
from catalog_crawler.spec.wording import counted

if TYPE_CHECKING:
    from catalog_crawler.operations.upkeep.findings import Report


def verify(
    name: Annotated[str | None, typer.Argument(help="The source. Default: all.", show_default=False)] = None,
    mend: Annotated[bool, typer.Option(help="Mend what a kill left behind, or only report it.")] = True,
    set_aside: Annotated[
        bool, typer.Option("--set-aside", help="Go on without what cannot be mended. Nothing is deleted.")
    ] = False,
    by: By = LOGIN,
    as_json: AsJson = False,
) -> None:
    """Check hashes, zones and ledger against each other. Exits with 1 if a fault is left."""
    from catalog_crawler.operations.upkeep import verifying

    with terminal.progress() as progress:
        task = progress.add_task("Verifying", total=None, detail="")
        report = verifying.verify(
            terminal.workspace(),
            name,
            mend=mend,
            set_aside=set_aside,
            by=by,
            on_progress=lambda so_far: progress.update(task, detail=counted(so_far.files, "file")),
        )
    if as_json:
        print_json(report.summary())
    _conclude(report, as_json)


def backup(
    file: Annotated[Path, typer.Argument(help="A new .tar or .tar.gz file.", show_default=False)],
    with_logins: Annotated[
        bool, typer.Option("--with-logins", help="Add rotated tokens and saved logins, which are secret.")
    ] = False,
    by: By = LOGIN,
    as_json: AsJson = False,
) -> None:
    """Write the workspace to one file, as it is at one moment. Runs may go on meanwhile."""
    from catalog_crawler.operations.upkeep.backup import back_up

    with terminal.progress() as progress:
        task = progress.add_task("Backing up", total=None, detail="")
        made = back_up(
            terminal.workspace(),
            file,
            with_logins=with_logins,
            by=by,
            on_progress=lambda files: progress.update(task, detail=counted(files, "file")),
        )
    if as_json:
        print_json(asdict(made))
    tell(f"Wrote {counted(made.files, 'file')} ({made.bytes:,} bytes) to {made.file}.")
    if made.logins_left_out:
        tell("Rotated tokens and saved logins are secret, and were left out. --with-logins adds them.")


def restore(
    file: Annotated[Path, typer.Argument(help="What `backup` wrote.", show_default=False)],
    folder: Annotated[Path, typer.Argument(help="A new or empty folder.", show_default=False)],
    by: By = LOGIN,
    as_json: AsJson = False,
) -> None:
    """Make a new workspace of a backup, and verify it. Exits with 1 if it has a fault."""
    from catalog_crawler.operations.upkeep import restoring

    restored = restoring.restore(file, folder, by=by)
    if as_json:
        print_json(asdict(restored) | {"report": restored.report.summary()})
    tell(f"Restored the workspace of {restored.made_at[:19]}Z in {restored.home}.")
    if restored.needs_index:
        tell("Run `catalog-crawler index` there, to build the search index.")
    _conclude(restored.report, as_json)


def _conclude(report: "Report", as_json: bool) -> None:
    for found in () if as_json else report.findings:
        subject = (found.source or "the workspace") + (f", run {found.run_id}" if found.run_id else "")
        print(printable(f"{found.status}: {subject}: {found.problem} {found.remedy}"))
    mended = sum(found.status == "mended" for found in report.findings)
    checked = ", ".join([counted(report.sources, "source"), counted(report.runs, "run"), counted(report.files, "file")])
    verdict = f"{counted(len(report.faults), 'fault')} left" if report.faults else "no fault" + " left" * bool(mended)
    tell(f"Checked {checked}: {f'{mended:,} mended, ' if mended else ''}{verdict}.")
    raise typer.Exit(1 if report.faults else 0)
