"""Above all: saved actions never fetch another day's data without a word."""

import json
from datetime import UTC, date, datetime, timedelta

import pytest

from catalog_crawler.browser.agent.instructing import Instructor
from catalog_crawler.browser.agent.instruction import instruction_of
from catalog_crawler.browser.agent.lessons import Lessons
from catalog_crawler.browser.checks import unmet
from catalog_crawler.browser.failures import StepFailed
from catalog_crawler.browser.targets import PageView
from catalog_crawler.spec.flow.targets import State
from catalog_crawler.spec.placeholders import Period, filled
from tests.browser.agent.steps import DONE, on, says

SHOW = "<p id=out></p><script>onclick = event => out.textContent = 'Showing ' + event.target.value</script>"
TODAY = date(2026, 3, 18)
TOMORROW = TODAY + timedelta(days=1)


def buttons(*names):
    return "".join(f"<button value='{name}'>{name}</button>" for name in names) + SHOW


def calendar(month="03"):
    return "".join(f"<button value=2026-{month}-{day:02}>{day}</button>" for day in range(1, 29)) + SHOW


def day(number, month=3):
    start = datetime(2026, month, number, tzinfo=UTC)
    return Period(start, start + timedelta(days=1), False)


@pytest.fixture
def follow(office, tmp_path):
    """Gives what the page then shows, and whether the model had a part in it."""

    def follow(html, text, *answers, expect="Showing", today=TODAY, **params):
        office.show(html)
        office.model.answers, agent, was_asked = [*answers, DONE], office.agent(), []
        work = agent.work
        agent.work = lambda *both: was_asked.append(True) or work(*both)
        proof = State(text=filled(expect, params))
        instruction = instruction_of(text, State(text=expect), proof, lambda slot: filled(slot, params), params)
        instructor = Instructor(agent, Lessons(tmp_path / "lessons"), today)
        office.run(instructor.follow(instruction, office.desk(), lambda: unmet(PageView(office.page), proof)))
        return office.run(office.page.inner_text("#out")).removeprefix("Showing "), bool(was_asked)

    return follow


def test_yesterday_is_replayed_today_and_asked_again_tomorrow(follow):
    assert follow(calendar(), "pick yesterday", on('"17"')) == ("2026-03-17", True)
    assert follow(calendar(), "pick yesterday") == ("2026-03-17", False)
    assert follow(calendar(), "pick yesterday", on('"18"'), today=TOMORROW) == ("2026-03-18", True)


@pytest.mark.parametrize(
    ("html", "text", "step"),
    [
        (calendar(), "pick 2 days ago", on('"2"')),
        (buttons("Montag", "Dienstag", "Mittwoch"), "wähle gestern", on("Dienstag")),
        (buttons("Monday", "Friday", "Sunday"), "pick yesterday, or Friday on a Monday", on("Friday")),
        (f"<input aria-label=Day oninput=click()>{SHOW}", "enter yesterday", on("Day", "type", "Tuesday")),
        (f"<select onchange=click()><option>May<option>June<option>July</select>{SHOW}", "this month", None),
    ],
    ids=["number by chance", "weekday", "one of two cases", "typed", "option"],
)
def test_no_pick_that_may_be_a_date_outlives_its_day(follow, html, text, step):
    step = step or on("combobox", "select", "June")
    asked = [follow(html, text, step, today=today)[1] for today in (TODAY, TODAY, TOMORROW)]
    assert asked == [True, False, True]


def test_a_time_of_day_is_not_kept(follow):
    assert [follow(buttons("09:00", "10:00"), "the last slot", on("10:00"))[1] for _ in range(2)] == [True, True]


@pytest.mark.parametrize(
    ("names", "text"),
    [
        (["Today", "Yesterday", "Week"], "pick yesterday"),
        (["10", "100", "500"], 'show "100" rows'),
        (["Cancel", "Go"], "start the search"),
    ],
)
def test_what_the_instruction_spells_out_and_plain_controls_last(follow, names, text):
    assert follow(buttons(*names), text, on(f'"{names[1]}"')) == (names[1], True)
    assert follow(buttons(*names), text, today=date(2027, 1, 1)) == (names[1], False)


def test_the_newest_is_asked_again_once_there_is_a_newer(follow):
    assert follow(buttons("Alpha"), "open the newest report", on("Alpha")) == ("Alpha", True)
    assert follow(buttons("Beta", "Alpha"), "open the newest report", on("Beta")) == ("Beta", True)


def test_a_proven_day_becomes_a_placeholder_and_a_wrong_month_is_caught(follow, tmp_path):
    step = {"text": "pick {day}", "expect": "Showing {day}"}

    def pick(html, *answers, **more):
        return follow(html, step["text"], *answers, expect=step["expect"], **more)

    assert pick(calendar(), on('"17"'), day=day(17)) == ("2026-03-17", True)
    [lesson] = [json.loads(path.read_text()) for path in (tmp_path / "lessons").iterdir()]
    assert lesson["format_version"] == 1
    assert lesson["steps"][0]["action"] == {"do": "click", "target": {"role": "button", "name": "{day:%-d}"}}
    assert pick(calendar(), day=day(5), today=TOMORROW) == ("2026-03-05", False)
    with pytest.raises(StepFailed, match="gave up"):
        pick(calendar("04"), says("give_up"), day=day(28))
    assert not list((tmp_path / "lessons").iterdir())


@pytest.mark.parametrize(("expect", "proves"), [("{day}", True), ("{day:%d %b}", True), ("{day:%d}", False)])
def test_a_proof_must_tell_the_day_from_others(expect, proves):
    instruction = instruction_of("pick {day}", State(text=expect), State(text="x"), str, {"day": day(17)})
    assert instruction.proves_period == proves and bool(instruction.unproven) != proves


def test_collected_text_is_data_and_an_unproven_value_has_its_own_actions(follow, office):
    assert follow(buttons("Faro", "Sines"), "open {port}", on("Faro"), port="Faro") == ("Faro", True)
    assert follow(buttons("Faro", "Sines"), "open {port}", on("Sines"), port="Sines") == ("Sines", True)
    assert follow(buttons("Faro", "Sines"), "open {port}", port="Faro") == ("Faro", False)
    assert office.model.questions[0]["values"] == {"{port}": "Faro"}
    assert "Faro" not in office.model.requests[0]["messages"][0]["content"]


def test_a_proof_that_holds_from_the_start_proves_nothing(follow, office):
    with pytest.raises(StepFailed, match="cannot prove the step"):
        follow(f"Showing today {calendar()}", "pick yesterday")
    assert not office.model.questions


@pytest.mark.parametrize("content", ["{", '{"format_version": 2}', '{"format_version": 1, "steps": 3}'])
def test_a_damaged_or_newer_file_is_learnt_again(follow, tmp_path, content):
    follow(buttons("Go"), "press Go", on("Go"))
    next((tmp_path / "lessons").iterdir()).write_text(content)
    assert [follow(buttons("Go"), "press Go", on("Go"))[1] for _ in range(2)] == [True, False]
