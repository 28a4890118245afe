"""What no run can see for itself: that none came, or that they all bring the same."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from catalog_crawler.fleet.watching.roster import Enrolled
from catalog_crawler.fleet.watching.verdicts import WHOLE, Verdict, minute_in_utc
from catalog_crawler.storage.incidents import Incident
from catalog_crawler.storage.lapses import Skipped
from catalog_crawler.storage.pulses import Pulse
from catalog_crawler.storage.queue import DeadLetter

# A verdict, and since when it holds.
Finding = tuple[Verdict, str]
UNWATCHED = "It is no longer watched for this: it is paused or retired, or its entry has changed."


def why_stale(source: Enrolled) -> str:
    good, outline = source.standing.good, source.outline
    limit = outline.limits.stale_after
    promise = f"monitors.stale_after is {limit}" if limit else f"its schedule is {outline.cadence}"
    return f"{f'The last good run was at {minute_in_utc(good)}' if good else 'It has had no good run'}, and {promise}."


def stale(source: Enrolled, incident: Incident | None, now: float) -> Iterator[Finding]:
    good = source.standing.good
    if incident:
        # Only a good run or a longer limit ends it; that a scheduler has started does not.
        deadline = source.stale_at(max(good, incident.since))
        if deadline is None or now <= deadline:
            has_run = good > incident.since
            resolution = f"There was a good run at {minute_in_utc(good)}." if has_run else UNWATCHED
            yield Verdict("stale", resolution=resolution, is_quiet=not has_run), good
    elif source.is_stale(now):
        next_step = (
            "`catalog-crawler status` shows whether a scheduler and its nodes are alive, and "
            f"`catalog-crawler run {source.name}` collects it now."
        )
        yield Verdict("stale", {WHOLE: why_stale(source)}, next_step), source.expected_since


def needs_pulse(source: Enrolled, limit: timedelta, pulse: Pulse | None) -> bool:
    """Data is read only once the limit may have passed, so for a live source about once in that time."""
    if pulse is None:
        return bool(source.standing.published) and _has_passed(source, limit, source.standing.first_published)
    is_behind = pulse.seen_at != source.standing.published
    return is_behind and _has_passed(source, limit, min(pulse.values_since, pulse.time_since))


def frozen(
    source: Enrolled, limit: timedelta | None, pulse: Pulse | None, incident: Incident | None
) -> Iterator[Finding]:
    """The time is counted up to the last good run, so a source that is not fetched is stale, not frozen."""
    still = {}
    if limit and pulse and pulse.values_digest is not None and _has_passed(source, limit, pulse.values_since):
        still[f"The values have been the same in every run since {minute_in_utc(pulse.values_since)}."] = (
            pulse.values_since
        )
    if limit and pulse and pulse.newest_time is not None and _has_passed(source, limit, pulse.time_since):
        newest = pulse.newest_time.replace(".000000", "")
        still[f"The newest time in the data has been {newest} since {minute_in_utc(pulse.time_since)}."] = (
            pulse.time_since
        )
    if still and not incident:
        next_step = (
            "The source answers, but its feed may have stopped: ask its publisher. If it is normal for it to stand "
            "still so long, raise monitors.frozen_after, or set monitors: {ignore: [frozen]}."
        )
        yield Verdict("frozen", {WHOLE: " ".join(still)}, next_step), min(still.values())
    elif incident and not still:
        has_moved = bool(limit and pulse and min(pulse.values_since, pulse.time_since) > incident.since)
        resolution = "The data is moving again." if has_moved else UNWATCHED
        yield Verdict("frozen", resolution=resolution, is_quiet=not has_moved), incident.since


def skipped(source: Enrolled, found: Skipped | None, incident: Incident | None) -> Iterator[Finding]:
    is_watched = not source.is_resting and "skipped" not in source.outline.limits.ignore
    if found and is_watched and not incident and not source.standing.trouble:
        slots = "A slot" if found.slots == 1 else f"{found.slots:,} slots"
        diagnosis = f"{slots} of {source.outline.cadence} passed without a run, after {minute_in_utc(found.since)}."
        next_step = (
            "One run stands in for them. `catalog-crawler status` shows whether the fleet was down or is behind. "
            "If a run takes longer than its period, slow the schedule."
        )
        yield Verdict("skipped", {WHOLE: diagnosis}, next_step), found.since
    elif incident and not (found and is_watched):
        resolution = "No slot was skipped in the last quarter of an hour." if is_watched else UNWATCHED
        yield Verdict("skipped", resolution=resolution, is_quiet=not is_watched), incident.since


def dead(source: Enrolled, letters: list[DeadLetter], told_until: str, incident: Incident | None) -> Iterator[Finding]:
    """The incident of a failed run tells of the dead letters of its time, so these are the others."""
    untold = [letter for letter in letters if letter.died_at > told_until]
    if untold and not incident:
        letter = untold[0]
        diagnosis = f"Run {letter.run_id} has used up its attempts. {letter.diagnosis or ''}"
        next_step = f"`catalog-crawler dlq retry {letter.run_id}` runs it again, and `dlq dismiss` closes it."
        yield Verdict("dead_letter", {WHOLE: diagnosis}, next_step), letter.died_at
    elif incident and not letters:
        yield Verdict("dead_letter", resolution="It was retried or dismissed."), incident.since


def _has_passed(source: Enrolled, limit: timedelta, since: str) -> bool:
    good = source.standing.good
    return bool(good) and datetime.fromisoformat(good) - datetime.fromisoformat(since) > limit
