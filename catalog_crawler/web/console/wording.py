"""The product's terms and figures in plain words. A tone is a class of the style sheet."""

import json
import re
from datetime import UTC, datetime
from typing import Any

from markupsafe import Markup, escape

from catalog_crawler.spec.wording import counted, shortened

# Each term's words, and its tone.
TERMS = {
    "healthy": ("Healthy", "good"),
    "failing": ("Failing", "bad"),
    "held": ("Held", "warn"),
    "stale": ("Late", "warn"),
    "frozen": ("Not changing", "warn"),
    "warning": ("Warning", "warn"),
    "new": ("Not run yet", "info"),
    "published": ("Published", "good"),
    "unchanged": ("Nothing new", "plain"),
    "quarantined": ("Held", "warn"),
    "failed": ("Failed", "bad"),
    "superseded": ("Replaced", "plain"),
    "queued": ("Queued", "info"),
    "running": ("Running", "info"),
    "done": ("Done", "good"),
    "pending": ("Waiting", "info"),
    "waiting": ("Waiting", "info"),
    "pending_human_approval": ("Waiting for approval", "info"),
    "approved": ("Approved", "good"),
    "accepted": ("Accepted", "good"),
    "applied": ("Applied", "good"),
    "corrected": ("Corrected", "good"),
    "verified": ("Proven, not confirmed", "info"),
    "held_run": ("Held run", "warn"),
    "dead_letter": ("Run gave up", "bad"),
    "repair": ("Repair", "info"),
    "review": ("Doubtful records", "warn"),
    "patch": ("Model's patch", "info"),
    "draft": ("Draft", "info"),
}
WORDS = {
    "scrape": "Fetch",
    "extract": "Read and check",
    "curate": "Publish",
    "vectorize": "Index for search",
    "declared": "As approved",
    "cached": "By an earlier repair",
    "relocation": "Found again after a change",
    "fallback": "By its fallback",
    "model": "Placed by a model, then proven",
    "unproven": "Not proven",
    "released": "Checked by a person",
    "new_column": "New column",
    "missing_column": "Field missing or in doubt",
    "type_widened": "Values outgrew the type",
    "type_narrowed": "Values lost detail",
    "format_changed": "Spelling changed",
    "fail": "Holds the run",
    "warn": "Warns",
    "warn_and_capture": "Warns, and keeps the values",
    "run_quarantined": "Run held",
    "run_unchanged": "Run found nothing new",
    "trigger": "Asked for a run",
    "propose": "Proposed",
    "approve": "Approved",
    "edit_draft": "Edited a draft",
    "reject_draft": "Rejected a draft",
    "rollback": "Rolled back",
}
DONE = {
    "queued": "The run is queued.",
    "backfill": "The backfill is queued. Its runs appear below.",
    "nothing_missing": "Those periods are collected or queued already, so nothing was added.",
    "paused": "Paused. No run starts until you resume it.",
    "resumed": "Resumed.",
    "retired": "Retired. Its data and history stay.",
    "reinstated": "It runs again.",
    "rolled_back": "Rolled back. Published runs stay as they are.",
    "drafted": "Here is the draft. Check its rows, adjust its fields, then submit it.",
    "saved": "Saved. Nothing changes for consumers until the draft is approved.",
    "added": "The field is added. Pick another, or go on to the draft.",
    "submitted": "Submitted. It waits in the inbox for an approver.",
    "approved": "Approved. Run it now, or leave it to its schedule.",
    "rejected": "Rejected.",
    "released": "Released. Its rows are published.",
    "repair_accepted": "The repair is accepted. Later runs use it.",
    "repair_revoked": "The repair is revoked, and will not be made again. What it published stays.",
    "patch_offered": "The model offers a patch. It is below.",
    "patch_applied": "The patch is applied. The draft still needs its approval.",
    "published": "Published.",
    "retried": "The run is queued again.",
    "dismissed": "Dismissed. The run stays on record as failed.",
}
_UNITS = ((86_400, "day"), (3600, "hour"), (60, "minute"))
_COMMAND = re.compile(
    r"(?:(?<=[.!?] )|^)(?:(?![.!?] )[^`]){0,200}`catalog-crawler [^`]*`(?:`[^`]*`|[^`.]|\.(?! |$))*\.?"
)


def words(term: str) -> str:
    return WORDS.get(term) or TERMS.get(term, ("",))[0] or term.replace("_", " ").capitalize()


def tone(term: str) -> str:
    return TERMS.get(term, ("", "plain"))[1]


def prose(text: str | None) -> Markup:
    """Escaped, with what stands between backticks as code."""
    parts = re.split(r"`([^`]+)`", text or "")
    return Markup().join(Markup("<code>{}</code>").format(p) if n % 2 else escape(p) for n, p in enumerate(parts))


def cause(text: str | None) -> str:
    """A diagnosis less its advice on commands, for which the console has buttons."""
    return _COMMAND.sub("", text or "").strip() or text or ""


def ago(moment: str) -> str:
    seconds = (datetime.now(UTC) - _parsed(moment)).total_seconds()
    for length, unit in _UNITS:
        if whole := int(abs(seconds) // length):
            return f"{counted(whole, unit)} ago" if seconds > 0 else f"in {counted(whole, unit)}"
    return "just now" if seconds >= 0 else "in a moment"


def clock(moment: str) -> str:
    return f"{(at := _parsed(moment)).day} {at:%b %Y, %H:%M:%S} UTC"


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{round(seconds, 2 if seconds < 1 else 1 if seconds < 10 else 0):g} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def size(number: float) -> str:
    for length, unit in ((10**9, "GB"), (10**6, "MB"), (10**3, "kB")):
        if number >= length:
            return f"{number / length:.1f} {unit}"
    return counted(int(number), "byte")


def percent(share: float) -> str:
    """Only all is 100%."""
    return f"{min(round(share * 100), 100 if share >= 1 else 99)}%"


def cadence(schedule: str | None) -> str:
    if rate := re.fullmatch(r"rate\((\d+) (\w+?)s?\)", schedule or ""):
        return f"Every {rate[2]}" if rate[1] == "1" else f"Every {rate[1]} {rate[2]}s"
    return schedule or "On request"


def cell(value: Any, most: int = 300) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return shortened(text, most)


def place(found: dict[str, Any]) -> str:
    """Where a field is looked for: from its provenance, or from an extract."""
    where = found.get("label") or found.get("column") or found.get("selector") or found.get("path") or ""
    lead = {"column": "the column", "text_anchor": "beside the label", "css": "at", "xpath": "at", "path": "at"}
    strategy = found.get("strategy", "column")
    return f"{lead.get(strategy, strategy.replace('_', ' '))} `{where}`" if where else strategy.replace("_", " ")


def _parsed(moment: str) -> datetime:
    return datetime.fromisoformat(moment).astimezone(UTC)


_SPELLERS = (words, tone, prose, cause, counted, ago, clock, duration, size, percent, cadence, cell, place)
FILTERS: dict[str, Any] = {speller.__name__: speller for speller in _SPELLERS}
