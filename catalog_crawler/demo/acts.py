"""The demo's story. Each act goes on from the workspace that the last one left."""

from catalog_crawler.demo.stage import SOURCES, Stage


def first_collection(stage: Stage) -> None:
    stage.say(f"An invented port publishes at {stage.publisher.url}. Three sources describe it. Approve them:")
    stage.run("catalog-crawler approve --all --by demo")
    stage.say("Collect one with Scrapy, then all three. The first is unchanged by then.")
    stage.run("scrapy crawl source -a name=berth-depths -L WARNING")
    stage.run("catalog-crawler run --all")
    stage.say("The rows are typed, and times are in UTC. A depth of 124 m broke its range, so it is in quarantine.")
    for name in SOURCES:
        stage.run(f"catalog-crawler export {name} --format csv")
    stage.say("Where they landed:\n")
    for zone in ("raw", "curated", "quarantine"):
        for path in sorted((stage.home / "data" / zone).rglob("*")):
            if path.name in ("manifest.json", "rejected.jsonl") or path.suffix == ".parquet":
                print(path.relative_to(stage.project))


ACTS = (first_collection,)
