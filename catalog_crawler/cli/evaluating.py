"""The command that replays the golden set."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from catalog_crawler.cli.terminal import AsJson, print_json, print_table, tell, workspace
from catalog_crawler.spec.wording import counted


def eval_(
    folder: Annotated[Path | None, typer.Argument(help="The cases, or one of them. Default: catalog/golden.")] = None,
    min_drafted: Annotated[float, typer.Option(min=0, max=1, help="The least share of fields drafted right.")] = 0.9,
    min_healed: Annotated[float, typer.Option(min=0, max=1, help="The least share right after the change.")] = 0.9,
    max_wrong: Annotated[int, typer.Option(min=0, help="The most fields that are plausible but wrong.")] = 0,
    as_json: AsJson = False,
) -> None:
    """Replay saved pages through the drafter and the healer. Exits with 1 below a threshold."""
    from catalog_crawler.operations.evaluation import GOLDEN_FOLDER, evaluate

    evaluation = evaluate(folder or workspace().home / GOLDEN_FOLDER)
    totals, shortfalls = evaluation.totals(), evaluation.shortfalls(min_drafted, min_healed, max_wrong)
    if as_json:
        print_json({"passed": not shortfalls, "shortfalls": shortfalls, **totals, **asdict(evaluation)})
    else:
        rows = [
            (case.name, _summary(case.drafted, []), _summary(case.healed, case.gone), ", ".join(case.contract_changes))
            for case in evaluation.cases
        ]
        print_table(("Case", "Drafted", "After the change", "Contract changed"), rows)
        drafted, healed = (f"{totals[key]['right']} of {totals[key]['fields']}" for key in ("drafted", "healed"))
        print(f"\n{counted(len(rows), 'case')}. Fields drafted right: {drafted}. Right after the change: {healed}.")
        print(f"Plausible but wrong: {totals['wrong']}. Contracts changed by a repair: {totals['contracts_changed']}.")
        for line in shortfalls:
            tell(line)
    raise typer.Exit(1 if shortfalls else 0)


def _summary(verdicts: Mapping[str, str], gone: list[str]) -> str:
    faults = {name: v for name, v in verdicts.items() if v != "right" and not (name in gone and v == "held")}
    if faults:
        return ", ".join(f"{name} {verdict}" for name, verdict in faults.items())
    return "held, rightly" if "held" in verdicts.values() else "right" if verdicts else ""
