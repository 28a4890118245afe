from datetime import date

from catalog_crawler.browser.agent import lessons
from catalog_crawler.browser.agent.desk import Move
from catalog_crawler.browser.agent.instruction import Instruction
from catalog_crawler.spec.flow.actions import Click
from catalog_crawler.spec.flow.targets import State, Target
from catalog_crawler.storage.database import Database
from catalog_crawler.storage.memos import Memos

TODAY = date(2026, 3, 18)


def test_lessons_in_the_ledger_serve_another_machine_and_are_bounded(ledger_place, tmp_path, monkeypatch):
    monkeypatch.setattr(lessons, "MOST_LESSONS", 2)
    memos, proof = Memos(Database(ledger_place)), State(text="Showing")
    here, there = (lessons.Lessons(tmp_path / node / "instructions/s", memos) for node in ("here", "there"))
    instructions = [Instruction(f"show {word}", {}, proof, proof, {}, False) for word in ("ships", "tides", "berths")]
    for instruction in instructions:
        here.learn(instruction, [Move(Click(do="click", target=Target(text="Show")))], TODAY)
    assert [len(there.recall(instruction, TODAY)) for instruction in instructions] == [0, 1, 1]
    there.forget(instructions[1])
    assert here.recall(instructions[1], TODAY) == []
