"""Every command, by its group, with the module that has it: `module`, or `module:name` where the names differ."""

GROUPS = {
    "Start": {"init": "sources", "propose": "proposing", "explore": "exploring", "record": "recording"}
    | {"patterns": "inspecting"},
    "Author": {"check": "sources", "preview": "consuming", "enhance": "enhancing", "schema": "contracts:app"}
    | {"flow": "flows:app", "fixtures": "fixtures:app", "eval": "evaluating:eval_"},
    "Approve": dict.fromkeys(("drafts", "diff", "approve", "reject", "history", "rollback", "retire"), "approving"),
    "Collect": {"run": "collecting", "backfill": "series", "reprocess": "collecting"},
    "Schedule": {"serve": "serving", "trigger": "fleet", "pause": "fleet", "resume": "fleet", "dlq": "fleet:dlq"},
    "Inspect": {"status": "monitoring", "list": "inspecting:list_", "runs": "inspecting", "show": "inspecting"}
    | {"periods": "series", "alerts": "monitoring", "audit": "inspecting", "doctor": "doctor"},
    "Decide": {"release": "releasing", "repairs": "repairing:app", "review": "reviewing:app"},
    "Use": {"export": "consuming", "search": "searching", "trace": "consuming", "mcp": "agents"},
    "Migrate": {"import": "migrating:import_", "inventory": "migrating", "compare": "migrating"},
    "Maintain": {"verify": "upkeep", "backup": "upkeep", "restore": "upkeep", "prune": "storing", "move": "storing"}
    | {"index": "searching:index", "tokens": "tokens:app"},
}
PLACES = {name: place for commands in GROUPS.values() for name, place in commands.items()}


def overview() -> str:
    groups = [f"  {group:<10}{', '.join(commands)}" for group, commands in GROUPS.items()]
    return "\n".join(
        [
            "Usage: catalog-crawler COMMAND [ARGUMENTS]",
            "",
            "Governed data feeds from YAML catalog entries.",
            "",
            *groups,
            "",
            "A first source: init, propose URL, approve NAME --by YOU, run NAME, export NAME.",
            "`catalog-crawler COMMAND --help` explains a command.",
            "The workspace is CATALOG_HOME, or the current folder.",
        ]
    )
