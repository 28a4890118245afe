from catalog_crawler.documents.chunks import of_documents, of_records


def element(text, path=(), kind="narrative", **more):
    place = {"_raw_file": "1", "_member": None, "page": None, "cells": None}
    return place | {"type": kind, "text": text, "heading_path": list(path)} | more


def texts(*elements):
    return [chunk.text for chunk in of_documents(elements, 200)]


def test_chunks_follow_headings_and_pages():
    assert texts(
        element("Port", kind="title"),
        element("Tides", ["Port"], "title"),
        element("Noon.", ["Port", "Tides"]),
        element("Midnight.", ["Port", "Tides"]),
        element("Dawn.", ["Port", "Tides"], page=2),
        element("Closed today", ["Port"], "title"),
    ) == ["Port > Tides\nNoon.\nMidnight.", "Port > Tides\nDawn.", "Port\nClosed today"]


def test_long_text_is_cut_between_sentences_and_none_is_lost():
    text = " ".join(f"Sentence number {n} is here." for n in range(40))
    found = texts(element(text, ["A"]))
    assert all(len(chunk) <= 200 and chunk.endswith(".") for chunk in found)
    assert " ".join(chunk.removeprefix("A\n") for chunk in found) == text
    assert "".join(texts(element("潮" * 450))) == "潮" * 450


def test_each_part_of_a_table_has_its_header():
    rows = [[f"Berth {n}", None, f"{n}.5"] for n in range(40)]
    found = [chunk.split("\n") for chunk in texts(element("", ["Depths"], "table", cells=[["A", "B", "C"], *rows]))]
    assert len(found) > 3 and all(lines[:2] == ["Depths", "A | B | C"] for lines in found)
    assert [line for lines in found for line in lines[2:]] == [f"Berth {n} |  | {n}.5" for n in range(40)]


def test_a_record_fills_a_template_once():
    records = [{"a": "{b}", "b": "x"}, {"a": None, "b": None}, {"a": "y", "b": None}]
    assert [chunk.text for chunk in of_records(records, ["a", "b"], "{a} is {b}", 200)] == ["{b} is x", "y is"]
    assert [chunk.text for chunk in of_records(records, ["a", "b"], None, 200)] == ["a: {b}\nb: x", "a: y"]
