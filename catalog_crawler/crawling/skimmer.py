"""The second process that reads pages, seen from the run. If it is not ready or is lost, the run reads them itself."""

import asyncio
import os
import pickle
import sys
from collections import deque
from contextlib import suppress
from subprocess import DEVNULL, PIPE
from typing import ClassVar

from catalog_crawler.healing.healer import Healer
from catalog_crawler.healing.skimming import SIZE_BYTES, Skim, framed
from catalog_crawler.reading.body import Body
from catalog_crawler.spec.entry import Entry

# It takes as long to start as some hundred pages take to read, and is no use to a run that waits for its turns.
_LEAST_PAGES = 200
_LEAST_RATE = 100
_PROGRAM = """\
import sys
sys.path[:] = sys.argv[1:]
from catalog_crawler.crawling.startup import quick_start
with quick_start():
    from catalog_crawler.healing.skimming import serve
serve()
"""


def is_worth_skimming(entry: Entry) -> bool:
    is_long_list = entry.discovery.kind == "template" and entry.discovery.count >= _LEAST_PAGES
    return is_long_list and entry.politeness.max_rps >= _LEAST_RATE and (os.cpu_count() or 1) > 1


class Skimmer:
    # One for each process of ours: more would only contend.
    is_taken: ClassVar[bool] = False

    def __init__(self, healer: Healer) -> None:
        Skimmer.is_taken = True
        self._requests: asyncio.StreamWriter | None = None
        self._waiting: deque[asyncio.Future[Skim | None]] = deque()
        self._task = asyncio.create_task(self._converse(healer))

    async def skim(self, body: Body) -> Skim | None:
        if self._requests is None:
            return None
        answer: asyncio.Future[Skim | None] = asyncio.get_running_loop().create_future()
        self._waiting.append(answer)
        self._requests.write(framed(body))
        return await answer

    async def close(self) -> None:
        self._task.cancel()
        await asyncio.wait([self._task])
        Skimmer.is_taken = False

    async def _converse(self, healer: Healer) -> None:
        command, process = (sys.executable, "-P", "-c", _PROGRAM, *sys.path), None
        try:
            process = await asyncio.create_subprocess_exec(*command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL)
            assert process.stdin and process.stdout
            process.stdin.write(framed((healer.plan.source, healer.learner.was.appearance)))
            while True:
                size = int.from_bytes(await process.stdout.readexactly(SIZE_BYTES))
                skim = pickle.loads(await process.stdout.readexactly(size))
                # The first answer only says that it is ready.
                if self._requests and not (answer := self._waiting.popleft()).done():
                    answer.set_result(skim)
                self._requests = process.stdin
        except (OSError, EOFError):
            return
        finally:
            self._requests = None
            for answer in (answer for answer in self._waiting if not answer.done()):
                answer.set_result(None)
            if process:
                with suppress(ProcessLookupError):
                    process.kill()
                await process.communicate()
