import json

from scrapy.exceptions import DropItem

from tests.crawling.helpers import FIELDS, ROWS, add_files, published, refused


class DropsRows:
    def process_item(self, item):
        if item.number == 0:
            raise DropItem
        return item


def test_each_row_leads_to_its_run_and_raw_body(site, space):
    add_files(site, space, 2)
    run = space.run("s")
    for row in space.curated("s"):
        (body,) = space.home.glob(f"data/raw/s/*/run_id={row['_run_id']}/{row['_raw_file']}")
        assert row["_run_id"] == run["run_id"]
        assert body.read_text().splitlines()[row["_position"] - 1] == str(row["n"])
    (part,) = (path for path in space.home.glob("data/curated/**/*") if path.is_file())
    assert part.match(f"s/schema_ref=s@v1/run_date={run['started_at'][:10]}/run_id={run['run_id']}/part-*.parquet")


def test_fifth_of_the_rows_may_be_quarantined_with_reasons(site, space):
    space.add("s", site.serve("/d.csv", "n\n1\n2\nthree\n4\n5\n"), FIELDS)
    assert published(space) == [1, 2, 4, 5]
    (rejected,) = space.home.glob("data/quarantine/s/run_date=*/run_id=*/rejected.jsonl")
    assert "three" in json.loads(rejected.read_text())["reason"]


def test_held_run_keeps_all_its_bytes_and_its_reason(site, space):
    add_files(site, space, 3)
    site.serve("/s/1.csv", "<p>Come back later</p>")
    diagnosis = refused(space, state="quarantined")
    (manifest,) = (json.loads(path.read_text()) for path in space.home.glob("data/raw/**/manifest.json"))
    (verdict,) = (json.loads(path.read_text()) for path in space.home.glob("data/quarantine/**/run.json"))
    assert (manifest["complete"], len(manifest["files"]), verdict["diagnosis"]) == (True, 3, diagnosis)


def test_pipeline_that_drops_a_batch_fails_the_run(site, space):
    space.add("s", site.serve("/d.csv", ROWS), FIELDS)
    assert "dropped" in refused(space, "-s", "ITEM_PIPELINES=" + json.dumps({f"{__name__}.DropsRows": 500}))
