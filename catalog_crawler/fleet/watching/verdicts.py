"""From what a check found to incidents: each is opened once, closed once, and told of both times."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from catalog_crawler.crawling.secrets.redaction import scrub_all
from catalog_crawler.spec.policy import Policy
from catalog_crawler.spec.wording import minute, on_one_line
from catalog_crawler.storage.database import Database, now, stamp
from catalog_crawler.storage.incidents import Changes, Incident, Incidents
from catalog_crawler.storage.overview import Standing, standing_of

OPENED, RECOVERED, NOTICE, TEST = "opened", "recovered", "notice", "test"
# The subject of trouble with the source as a whole.
WHOLE = ""
_LONGEST_TEXT = 2500
_SUBJECTS_TOLD = 8
_NOTICE_NOT_REPEATED = timedelta(days=1)


@dataclass(frozen=True)
class Verdict:
    kind: str
    # A sentence for each subject that is in trouble. With none, the incidents of this kind are over.
    troubles: dict[str, str] = field(default_factory=dict)
    next_step: str = ""
    # What is said when an incident is over, and whether the owner is told.
    resolution: str = ""
    is_quiet: bool = False
    # News that is over as soon as it is told.
    is_notice: bool = False


class Case(NamedTuple):
    source: str
    owner: str
    since: str
    run_id: str | None = None


def route(policy: Policy, owner: str) -> tuple[str, list[str]]:
    """Who is told for this owner, and on which channels."""
    for name in (owner, policy.alerts.fallback):
        if name is not None and name in policy.owners and (channels := policy.owners[name].channels):
            return name, channels
    return owner, []


def is_news(verdict: Verdict, case: Case, known: Iterable[Incident]) -> bool:
    own = [incident for incident in known if incident.kind == verdict.kind]
    return bool(_untold(verdict, own) or any(_is_over(verdict, i) or _is_outdated(verdict, case, i) for i in own))


def settle(
    database: Database, policy: Policy, case: Case, verdicts: Sequence[Verdict], holds: Callable[[Standing], bool]
) -> None:
    """`holds` says whether the verdicts are still the latest word: another run may have ended meanwhile."""
    with Incidents(database).changing() as changes:
        is_latest, known = holds(standing_of(changes.connection, case.source)), changes.open(case.source)
        for verdict in verdicts:
            if verdict.is_notice:
                lately = min(case.since, stamp(datetime.now(UTC) - _NOTICE_NOT_REPEATED))
                _open(changes, policy, case, verdict, changes.closed_since(case.source, verdict.kind, lately))
            elif is_latest:
                own = [incident for incident in known if incident.kind == verdict.kind]
                _follow(changes, policy, case, verdict, own)
                _open(changes, policy, case, verdict, own)


def _open(changes: Changes, policy: Policy, case: Case, verdict: Verdict, known: list[Incident]) -> None:
    if subjects := _untold(verdict, known):
        texts, moment = (_diagnosis(verdict, subjects), inert(verdict.next_step)), now()
        closed_at = moment if verdict.is_notice else None
        found = Incident(0, case.source, verdict.kind, case.owner, subjects, *texts, case.run_id, case.since, moment)
        incident = changes.add(replace(found, closed_at=closed_at))
        changes.alert(incident, NOTICE if verdict.is_notice else OPENED, *route(policy, case.owner))


def _follow(changes: Changes, policy: Policy, case: Case, verdict: Verdict, known: list[Incident]) -> None:
    for incident in known:
        if _is_over(verdict, incident):
            closed = changes.amend(incident, closed_at=now(), resolution=inert(verdict.resolution))
            if not verdict.is_quiet:
                changes.alert(closed, RECOVERED, *route(policy, incident.owner))
        elif _is_outdated(verdict, case, incident):
            latest = {"diagnosis": _diagnosis(verdict, [WHOLE]), "next_step": inert(verdict.next_step)}
            changes.amend(incident, run_id=case.run_id, **latest)


def _untold(verdict: Verdict, known: list[Incident]) -> list[str]:
    told = {subject for incident in known for subject in incident.subjects}
    return [subject for subject in verdict.troubles if subject not in told]


def _is_over(verdict: Verdict, incident: Incident) -> bool:
    return not verdict.troubles.keys() & set(incident.subjects)


def _is_outdated(verdict: Verdict, case: Case, incident: Incident) -> bool:
    """Whoever looks it up needs the run that is in trouble now, not the first of many."""
    return WHOLE in verdict.troubles and case.run_id != incident.run_id


def _diagnosis(verdict: Verdict, subjects: list[str]) -> str:
    more = f" And {len(subjects) - _SUBJECTS_TOLD} more." if len(subjects) > _SUBJECTS_TOLD else ""
    return inert(" ".join(verdict.troubles[subject] for subject in subjects[:_SUBJECTS_TOLD]) + more)


def inert(text: str) -> str:
    """On one line, so that collected text cannot pose as another part of the alert."""
    shown = on_one_line(scrub_all(text))
    # The end is kept, since that is where a diagnosis says what to do.
    return shown if len(shown) <= _LONGEST_TEXT else f"{shown[: _LONGEST_TEXT - 500]} … {shown[-497:]}"


def minute_in_utc(moment: str) -> str:
    return f"{minute(moment)} UTC"
