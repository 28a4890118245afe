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

SOURCES = ("berth-depths", "harbour-tenders", "vessel-calls")
_MODULES = {"catalog-crawler": "catalog_crawler.cli", "scrapy": "scrapy"}


class Stage:
    def __init__(self, project: Path, publisher: Publisher) -> None:
        self.project, self.home, self.publisher = project, project / ".demo", publisher
        paths = [path for name in SOURCES for path in (f"catalog/{name}.yaml", f"schemas/{name}@v1.yaml")]
        if missing := [path for path in paths if not (project / path).is_file()]:
            raise InvalidRequest(f"There is no {missing[0]} here. Run `make demo` in a clone of the project.")
        shutil.rmtree(self.home, ignore_errors=True)
        init(self.home)
        for path in paths:
            text = (project / path).read_text(encoding="utf-8")
            text = text.replace(f"http://{HOST}:{EXAMPLE_PORT}", publisher.url)
            (self.home / path).write_text(text, encoding="utf-8")

    def say(self, text: str) -> None:
        print(f"\n== {text}", flush=True)

    def run(self, command: str, *, exit_code: int = 0) -> None:
        print(f"\n$ {command}", flush=True)
        program, *arguments = shlex.split(command)
        environment = os.environ | {"CATALOG_HOME": str(self.home), "no_proxy": HOST}
        call = [sys.executable, "-m", _MODULES[program], *arguments]
        done = subprocess.run(call, cwd=self.home, env=environment, stderr=subprocess.STDOUT)
        if done.returncode != exit_code:
            raise CatalogCrawlerError(f"The demo stopped: `{command}` exited with {done.returncode}, as shown above.")
