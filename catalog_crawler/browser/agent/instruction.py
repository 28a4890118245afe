"""An `instruct` step with what fills it, and what its proof can vouch for. This module needs no Playwright."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

from catalog_crawler.spec.flow.targets import State
from catalog_crawler.spec.flow.templates import Slot, slots, slots_within
from catalog_crawler.spec.placeholders import Period, Value

# How pages write a day. A wrong guess among them is harmless, since the proof then fails.
_LAYOUTS = (
    *("%Y-%m-%d", "%-d", "%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%-d/%-m/%Y", "%-m/%-d/%Y", "%B %Y", "%B", "%Y"),
    *("%-d %B %Y", "%-d %b %Y", "%B %-d, %Y", "%b %-d, %Y", "%A, %B %-d, %Y", "%A %-d %B %Y", "%A, %-d %B %Y"),
)


@dataclass(frozen=True, eq=False)
class Instruction:
    # As written. What fills it may be collected text, which a model gets as data.
    text: str
    values: dict[str, str]
    proof: State
    written_proof: State
    # The placeholders whose values the proof would notice a mistake in, with other spellings of a period.
    proven: dict[str, str]
    proves_period: bool

    @property
    def unproven(self) -> dict[str, str]:
        return {slot: value for slot, value in self.values.items() if slot not in self.proven}

    @property
    def may_hold_already(self) -> bool:
        """Whether the proof names the very thing that is asked for, which a page may show from the start."""
        return self.proves_period or bool(self.proof.sorted) or bool(self.values and not self.unproven)


def instruction_of(
    text: str, written_proof: State, proof: State, fill: Callable[[str], str], params: Mapping[str, Value]
) -> Instruction:
    in_proof = [slot for _, slot in slots_within(written_proof)]
    proven, proves_period = list[str](), False
    for slot in in_proof:
        if not isinstance(period := params.get(name := slot["name"]), Period):
            proven.append(slot[0])
        elif _tell_apart([one for one in in_proof if one["name"] == name], period):
            proven += [one[0] for one in (*slots(text), slot) if one["name"] == name]
            proven += [f"{{{name}{slot['parts']}:{layout}}}" for layout in _LAYOUTS]
            proves_period = True
    values = {slot[0]: fill(slot[0]) for slot in slots(text)}
    return Instruction(text, values, proof, written_proof, {slot: fill(slot) for slot in proven}, proves_period)


def _tell_apart(used: Sequence[Slot], period: Period) -> bool:
    """`{day:%d}` reads the same a month earlier, and `{day:%A}` a week earlier, so neither proves the day."""

    def shown(shift: timedelta) -> list[str]:
        moved = replace(period, start=period.start + shift, end=period.end + shift)
        return [moved.text(slot["parts"], slot["layout"]) for slot in used]

    shifts = [period.end - period.start, *(-timedelta(days=days) for days in (1, 7, 28, 29, 30, 31))]
    return all(shown(shift) != shown(timedelta()) for shift in shifts)
