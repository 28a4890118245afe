"""The agent as a witness: it is asked for a value by the field's meaning, and never told the run's own answer."""

import re
from collections.abc import Iterator
from unicodedata import normalize

from catalog_crawler.browser.agent.desk import Desk
from catalog_crawler.browser.agent.task import Agent, Task
from catalog_crawler.browser.witness.claims import Claim, Outcome, PageClaims, Verdict, gravest
from catalog_crawler.spec.errors import quoted

ROWS_ASKED = 2
_LONGEST_HINT = 100
_GOAL = (
    "Find the value of this field: {meaning}\n{where}"
    "Copy just the value, as the page writes it. Take no value that is struck out, or has another meaning or unit."
)
_IN_ROW = "The page lists records. `record` says which one is meant.\n"
_NUMBER = re.compile(r"(?:(?<![\w.,])-)?\d+(?:[.,:/'-]\d+)*")


async def question_agent(agent: Agent, desk: Desk, page: PageClaims) -> dict[str, Verdict]:
    shown = _plain("\n".join(await desk.lines()))
    return {claim.name: await _verdict(agent, desk, page, claim, shown) for claim in page.claims}


async def _verdict(agent: Agent, desk: Desk, page: PageClaims, claim: Claim, shown: str) -> Verdict:
    if claim.unseen_because:
        return Verdict(Outcome.INCONCLUSIVE, f"It {claim.unseen_because}, so the page need not show it.")
    verdicts = []
    for index in _spread([index for index, value in enumerate(claim.values) if value and value.strip()]):
        record = dict(_record(page, claim, index)) if page.rows else None
        goal = _GOAL.format(meaning=claim.meaning, where=_IN_ROW if record else "")
        answer = await agent.work(Task(goal, {"record": record} if record else {}), desk)
        verdicts.append(_compare(agent.name, page, claim, index, answer, shown))
    return gravest(verdicts or [Verdict(Outcome.INCONCLUSIVE, "It has no value to ask about.")])


def _spread(indexes: list[int]) -> list[int]:
    return list(dict.fromkeys([*indexes[:1], *indexes[-1:]]))[:ROWS_ASKED]


def _record(page: PageClaims, asked: Claim, index: int) -> Iterator[tuple[str, object]]:
    """Its place, and a value of another field that tells it from its neighbours and does not give the answer away."""
    yield "number_in_list", page.rows[index]
    ours = _plain(asked.values[index] or "")
    hints = [
        value
        for claim in page.claims
        if (value := claim.values[index]) and not claim.unseen_because and claim.values.count(value) == 1
        if len(value) <= _LONGEST_HINT and not _holds(_plain(value), ours) and not _holds(ours, _plain(value))
    ]
    if hints:
        yield "also_shows", max(hints, key=lambda hint: any(char.isalpha() for char in hint))


def _compare(who: str, page: PageClaims, claim: Claim, index: int, answer: str | None, shown: str) -> Verdict:
    value = claim.values[index] or ""
    ours, theirs = _plain(value), _plain(answer or "")
    row = f" in row {page.rows[index]}" if page.rows else ""
    if not theirs:
        return Verdict(
            Outcome.INCONCLUSIVE, f"The agent ({who}) found no value{row}, where the run read {quoted(value)}."
        )
    both = f"the agent ({who}) read {quoted(answer)}{row}, and the run {quoted(value)}."
    if _agree(ours, theirs):
        return Verdict(Outcome.CONFIRMED, f"Asked by the field's meaning, {both}")
    if not _holds(shown, theirs):
        doubt = "The page does not have the agent's words"
    elif not _holds(shown, ours) and not _holds(_in_markup(page.html), ours):
        doubt = "The run's value is not in the page's text, as when it comes from embedded data"
    elif any(_agree(_plain(other), theirs) for other in claim.values if other):
        doubt = "The agent may have taken another row"
    elif _holds(ours, theirs) or _holds(theirs, ours):
        doubt = "One is a part of the other"
    else:
        return Verdict(Outcome.WRONG, f"Asked by the field's meaning, {both}", "disagreement")
    return Verdict(Outcome.INCONCLUSIVE, f"{doubt}: {both}")


def _agree(ours: str, theirs: str) -> bool:
    """A number may come with or without its unit, though not with another."""
    if ours == theirs:
        return True
    (short, long), numbers = sorted((ours, theirs), key=len), _NUMBER.findall(ours)
    is_bare = not any(char.isalpha() for char in short)
    has_unit_only = len(long) - len(short) <= 12 and short.replace(" ", "") in long.replace(" ", "")
    return len(numbers) == 1 and numbers == _NUMBER.findall(theirs) and is_bare and has_unit_only


def _holds(text: str, part: str) -> bool:
    """As a whole: 12 is not in 120, nor in 1.12."""
    before, after = (r"(?<!\d)(?<!\d[.,])", r"(?!\d|[.,]\d)")
    before, after = (r"(?<!\w)" if part[:1].isalpha() else before), (r"(?!\w)" if part[-1:].isalpha() else after)
    return bool(re.search(before + re.escape(part) + after, text))


def _in_markup(html: str) -> str:
    """Hidden text too: a value that is there, and that the agent was not shown, is a decoy."""
    from parsel import Selector

    texts = Selector(text=html, type="html").xpath("//text()[not(ancestor::script or ancestor::style)]").getall()
    return _plain(" ".join(texts))


def _plain(text: str) -> str:
    return " ".join(normalize("NFKC", text).replace("−", "-").casefold().split())
