"""The demo's story. Each act goes on from the workspace that the last one left."""

from functools import partial

from catalog_crawler.demo.pages import Page, calls, redesigned_tenders
from catalog_crawler.demo.stage import SOURCES, Stage

_LATER_CALLS = (1, 2, 4, 5, 6, 8, 9, 11, 12, 13, 15)
# What the port publishes once the story is told.
LAST_PAGES: dict[str, Page] = {
    "/tenders": partial(redesigned_tenders, in_thousands=True),
    "/api/calls": partial(calls, later=_LATER_CALLS[-1]),
}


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
    stage.publisher.pages["/tenders"] = LAST_PAGES["/tenders"]
    stage.say("Now it states budgets in thousands, and says so in a footnote. Each is valid, and would be wrong.")
    stage.run("catalog-crawler run harbour-tenders", exit_code=3)
    stage.say("Consumers still get the last good rows.")
    stage.run("catalog-crawler export harbour-tenders --format csv")


def life_goes_on(stage: Stage) -> None:
    stage.say(f"More ships call, and vessel-calls is collected {len(_LATER_CALLS)} more times.")
    for later in _LATER_CALLS:
        stage.publisher.pages["/api/calls"] = partial(calls, later=later)
        stage.collect("vessel-calls")
    stage.say("An analyst wants the port's moorings too, and names two values that the page shows. The draft waits.")
    examples = "--example mooring=A-01 --example 'place=Inner basin'"
    stage.run(f"catalog-crawler propose {stage.publisher.url}/moorings --name moorings {examples} --by analyst")


ACTS = (first_collection, redesign, change_of_unit, life_goes_on)
