import pytest

from catalog_crawler.llm.passages import Passages


@pytest.mark.parametrize(
    ("text", "words", "found"),
    [
        ("12 Dock  Road,\nLeeds", "dock road", "Dock  Road"),
        ("London SW1A 1AA", "sw1a1aa", "SW1A 1AA"),
        ("Flat 12, floor 1", "1", "1"),
        ("LEEDS Road, Leeds", "Leeds", "Leeds"),
        ("Hauptstraße 5", "HAUPTSTRASSE", "Hauptstraße"),
        ("Cafe\u0301 Lua", "café", "Cafe\u0301"),
        ("It costs £1,201.50.", "1,201.50", "1,201.50"),
        ("Numbers 10-12", "12", "12"),
        ("No.5 Quay", "5", "5"),
        ("Down to -5 °C", "-5", "-5"),
        ("東京都港区芝公園4丁目", "港区", "港区"),
    ],
)
def test_whole_words_are_found_as_the_text_spells_them(text, words, found):
    assert Passages(text).find(words) == found


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("12 Dock Road", "1"),
        ("12 Dock Road", "2 Dock"),
        ("12 Dock Road", "12 Road"),
        ("Yorkshire", "York"),
        ("Cafe\u0301", "Cafe"),
        ("Café", "Cafe"),
        ("ß", "s"),
        ("1.5 m", "1"),
        ("1.5 m", "5"),
        ("a gap of .5 m", "5"),
        ("£1,201.50", "201.50"),
        ("1\u202f500 kg", "500"),
        ("Down to -5 °C", "5"),
        ("Balance: -£5", "£5"),
        ("anything", ".*"),
        ("anything", " "),
    ],
)
def test_a_piece_of_a_word_or_number_is_not_found(text, words):
    assert Passages(text).find(words) is None
