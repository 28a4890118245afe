"""Placeholders such as `{n}`, `{n:03d}` and `{day.end.utc:%Y%m%d}`, and the values that fill them."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

PLACEHOLDER = re.compile(r"\{(?P<name>[A-Za-z_]\w*)(?P<parts>(?:\.(?:end|last))?(?:\.utc)?)(?::(?P<layout>[^{}]+))?\}")


@dataclass(frozen=True)
class Period:
    """A stretch of the publisher's calendar, or an instant if it ends where it starts."""

    start: datetime
    end: datetime
    has_clock: bool

    @property
    def label(self) -> str:
        """Its name in the ledger, which sorts."""
        return self.start.strftime("%Y-%m-%dT%H:%M" if self.has_clock else "%Y-%m-%d")

    def text(self, parts: str = "", layout: str | None = None) -> str:
        moment = self.end if ".end" in parts else self.end - timedelta(seconds=1) if ".last" in parts else self.start
        moment = moment.astimezone(UTC) if ".utc" in parts else moment
        if layout is None:
            written = moment.isoformat(timespec="seconds").replace("+00:00", "Z")
            return written if self.has_clock or ".utc" in parts else written[:10]
        # strftime has no quarter, and its %s is in the machine's zone.
        own = {"%s": str(int(moment.timestamp())), "%q": str((moment.month + 2) // 3)}
        return moment.strftime(re.sub(r"%.", lambda code: own.get(code[0], code[0]), layout))

    def __str__(self) -> str:
        return self.text()


Value = str | int | Period


def filled(template: Any, values: Mapping[str, Value], escape: Callable[[str, str], str] | None = None) -> Any:
    """Fills every text within `template`. `escape` gets each placeholder's name and its text."""

    def text_for(match: re.Match[str]) -> str:
        if (value := values.get(match["name"])) is None:
            return match[0]
        if isinstance(value, Period):
            text = value.text(match["parts"], match["layout"])
        else:
            text = format(value, match["layout"] or "")
        return escape(match["name"], text) if escape else text

    if isinstance(template, dict):
        return {key: filled(item, values, escape) for key, item in template.items()}
    if isinstance(template, list):
        return [filled(item, values, escape) for item in template]
    return PLACEHOLDER.sub(text_for, template) if isinstance(template, str) else template


def filled_json(template: Any, values: Mapping[str, Value]) -> Any:
    """Alone in a JSON string, a placeholder for a number becomes that number."""
    if isinstance(template, dict):
        return {key: filled_json(item, values) for key, item in template.items()}
    if isinstance(template, list):
        return [filled_json(item, values) for item in template]
    whole = PLACEHOLDER.fullmatch(template) if isinstance(template, str) else None
    if whole and not whole["layout"] and isinstance(values.get(whole["name"]), int):
        return values[whole["name"]]
    return filled(template, values)
