import csv
import io
from pathlib import Path

import polars as pl
import pytest

from catalog_crawler.operations.formats import write_rows

FORMATS = ("csv", "jsonl", "json", "markdown", "parquet")


def written(form, **columns):
    write_rows(pl.LazyFrame(columns), form, out := io.BytesIO())
    return out.getvalue().decode()


def test_all_formats_hold_the_same_rows(depths, space, tmp_path):
    depths.define()
    depths.collect('"Quay, é",-1.5', "B,")
    out = {form: space.cli("export", "depths", "--format", form) for form in FORMATS}
    rows = [{"berth": "Quay, é", "depth": "-1.50"}, {"berth": "B", "depth": None}]

    assert out["json"].json == out["jsonl"].rows == rows
    assert out["csv"].out == 'berth,depth\n"Quay, é",-1.50\nB,\n'
    assert out["markdown"].out == "| berth | depth |\n| --- | --- |\n| Quay, é | -1.50 |\n| B |  |\n"
    space.cli("export", "depths", "--format", "parquet", "-o", tmp_path / "rows.parquet")
    for source in (tmp_path / "rows.parquet", out["parquet"].out.encode(errors="surrogateescape")):
        table = pl.read_parquet(source)
        assert table.schema["depth"] == pl.Decimal(6, 2)
        assert table.cast(pl.String).to_dicts() == rows


@pytest.mark.parametrize("text", ["=1+1", "+1+1", "-1+1", "@SUM(A1)", " =1", "\t1", "＝1"])
def test_text_stays_text_in_a_spreadsheet(text):
    assert list(csv.reader(io.StringIO(written("csv", **{text: [text]})))) == [[f"'{text}"]] * 2


def test_text_stays_text_in_markdown():
    lines = written("markdown", depth_m=["a|b\nc", "<b>[x](y)</b>", "__init__"]).splitlines()
    assert lines[0] == "| depth_m |"
    assert lines[2:] == [r"| a\|b c |", r"| \<b\>\[x\](y)\</b\> |", r"| \_\_init\_\_ |"]


@pytest.mark.parametrize("form", FORMATS)
def test_a_damaged_part_is_explained_and_spares_the_earlier_export(depths, space, form):
    depths.define()
    depths.collect("A,1.5")
    next(space.home.glob("data/curated/**/*.parquet")).write_bytes(b"not parquet at all")
    output = space.write("rows", "earlier")
    done = space.cli("export", "depths", "--format", form, "-o", output)
    assert (done.code, output.read_text()) == (1, "earlier")
    assert "reprocess" in done.err
    assert space.cli("reprocess", "depths").code == 0
    assert depths.exported() == ["A,1.50"]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_a_full_disk_is_explained(depths, space, form):
    depths.define()
    depths.collect("A,1.5")
    done = space.cli("export", "depths", "--format", form, "-o", "/dev/full")
    assert done.code == 1
    assert "No space left" in done.err
