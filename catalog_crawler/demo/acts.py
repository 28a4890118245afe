"""The demo's story. Each act goes on from the workspace that the last one left."""

from functools import partial

from catalog_crawler.demo.pages import redesigned_tenders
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


def redesign(stage: Stage) -> None:
    stage.publisher.pages["/tenders"] = redesigned_tenders
    stage.say("The port redesigns its tenders: the list becomes a table, with new labels and a new link to page 2.")
    stage.run("catalog-crawler run harbour-tenders")
    stage.say("Every selector broke, and the rows are right. One repair did it, with no model:")
    stage.run("catalog-crawler export harbour-tenders --format csv")
    stage.run("catalog-crawler repairs show 1")


def change_of_unit(stage: Stage) -> None:
    stage.publisher.pages["/tenders"] = partial(redesigned_tenders, in_thousands=True)
    stage.say("Now it states budgets in thousands, and says so in a footnote. Each is valid, and would be wrong.")
    stage.run("catalog-crawler run harbour-tenders", exit_code=3)
    stage.say("Consumers still get the last good rows.")
    stage.run("catalog-crawler export harbour-tenders --format csv")


ACTS = (first_collection, redesign, change_of_unit)
