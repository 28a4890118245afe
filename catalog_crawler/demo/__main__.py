"""`python -m catalog_crawler.demo`"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from catalog_crawler.demo.acts import ACTS
from catalog_crawler.demo.console import open_console
from catalog_crawler.demo.publisher import EXAMPLE_PORT, Publisher, publishing
from catalog_crawler.demo.stage import Stage
from catalog_crawler.spec.errors import CatalogCrawlerError


def demo(
    serve: Annotated[bool, typer.Option("--serve", help="Only publish, at the port that the examples name.")] = False,
    console: Annotated[bool, typer.Option("--console", help="Open the console on what the last demo left.")] = False,
    port: Annotated[int, typer.Option(min=1, max=65535, help="Of the console.")] = 8000,
) -> None:
    """Collect the example sources into .demo/, which is made anew."""
    if console:
        sys.exit(open_console(Path.cwd(), port))
    if serve:
        with Publisher(EXAMPLE_PORT) as publisher:
            print(f"Publishing {', '.join(publisher.pages)} at {publisher.url}. Stop with Ctrl-C.", flush=True)
            publisher.serve_forever()
        return
    with publishing() as publisher:
        stage = Stage(Path.cwd(), publisher)
        for act in ACTS:
            act(stage)
    stage.say("Look around with: CATALOG_HOME=.demo .venv/bin/catalog-crawler runs")
    stage.say("A repair, a held run and a draft wait for you. Open the console on this data with: make console")


if __name__ == "__main__":
    try:
        typer.run(demo)
    except (CatalogCrawlerError, OSError) as error:
        sys.exit(str(error))
