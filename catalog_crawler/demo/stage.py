"""The throwaway workspace in which the demo's commands are shown and run."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from catalog_crawler.demo.publisher import EXAMPLE_PORT, HOST, Publisher
from catalog_crawler.operations.scaffold import init
from catalog_crawler.spec.errors import CatalogCrawlerError, InvalidRequest
from catalog_crawler.storage.workspace import Workspace

FOLDER = ".demo"
SOURCES = ("berth-depths", "harbour-tenders", "vessel-calls")
_ELSEWHERE = ("CATALOG_LEDGER_URL", "CATALOG_ZONES_URL", "CATALOG_NODES")
_MODULES = {"catalog-crawler": "catalog_crawler.cli", "scrapy": "scrapy"}


class Stage:
    def __init__(self, project: Path, publisher: Publisher) -> None:
        self.project, self.home, self.publisher = project, project / FOLDER, publisher
        paths = [path for name in SOURCES for path in (f"catalog/{name}.yaml", f"schemas/{name}@v1.yaml")]
        if missing := [path for path in paths if not (project / path).is_file()]:
            raise InvalidRequest(f"There is no {missing[0]} here. Run `make demo` in a clone of the project.")
        shutil.rmtree(self.home, ignore_errors=True)
        init(self.home)
        with (self.home / "policy.yaml").open("a", encoding="utf-8") as policy:
            policy.write(f"\n# So that the console may draft from the invented port.\nallow_private_hosts: [{HOST}]\n")
        for path in paths:
            text = (project / path).read_text(encoding="utf-8")
            text = text.replace(f"http://{HOST}:{EXAMPLE_PORT}", publisher.url)
            (self.home / path).write_text(text, encoding="utf-8")

    def say(self, text: str) -> None:
        print(f"\n== {text}", flush=True)

    def run(self, command: str, *, exit_code: int = 0) -> None:
        print(f"\n$ {command}", flush=True)
        with start(self.home, command) as process:
            if (code := process.wait()) != exit_code:
                raise CatalogCrawlerError(f"The demo stopped: `{command}` exited with {code}, as shown above.")

    def collect(self, name: str) -> None:
        """In this process, which is quicker where there are many runs and nothing to show."""
        from catalog_crawler.operations.collect import collect

        os.environ["no_proxy"] = HOST
        outcome = collect(Workspace(self.home), [name])[name]
        if isinstance(outcome, Exception) or outcome.exit_code:
            raise CatalogCrawlerError(f"The demo stopped: {outcome}")


def start(home: Path, command: str) -> "subprocess.Popen[bytes]":
    program, *arguments = shlex.split(command)
    # The demo stays in its folder, wherever the user's own ledger and zones are.
    own = {name: value for name, value in os.environ.items() if name not in _ELSEWHERE}
    environment = own | {"CATALOG_HOME": str(home), "no_proxy": HOST}
    call = [sys.executable, "-m", _MODULES[program], *arguments]
    return subprocess.Popen(call, cwd=home, env=environment, stderr=subprocess.STDOUT)
