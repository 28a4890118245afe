"""The second process that reads pages, seen from the run. If it is not ready or is lost, the run reads them itself."""

import asyncio
import gc
import os
import pickle
import signal
import socket
import sys
import threading
import warnings
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import ClassVar, Self

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from catalog_crawler.crawling.spider import SourceSpider
from catalog_crawler.healing.healer import Healer
from catalog_crawler.healing.skimming import SIZE_BYTES, Skim, framed, serve
from catalog_crawler.reading.body import Body
from catalog_crawler.spec.entry import Entry

# It can take as long to start as some hundred pages take to read, and is no use to a run that waits for its turns.
_LEAST_PAGES = 200
_LEAST_RATE = 100
_PROGRAM = """\
import socket, sys
sys.path[:] = sys.argv[1:]
from catalog_crawler.crawling.startup import quick_start
with quick_start():
    from catalog_crawler.healing.skimming import serve
serve(socket.socket(fileno=0).makefile("rwb"))
"""
# These are meant for the run, whose end the second process notices by itself.
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def is_worth_skimming(entry: Entry) -> bool:
    is_long_list = entry.discovery.kind == "template" and entry.discovery.count >= _LEAST_PAGES
    is_fast = entry.politeness.max_rps >= _LEAST_RATE
    return is_long_list and is_fast and entry.container.kind == "html" and (os.cpu_count() or 1) > 1


class Skimmer:
    """An extension, since those are made before a crawl starts any thread."""

    # One for each process of ours: more would only contend.
    is_taken: ClassVar[bool] = False

    def __init__(self) -> None:
        self._child: tuple[int, socket.socket] | None = None
        self._task: asyncio.Task[None] | None = None
        self._requests: asyncio.StreamWriter | None = None
        self._waiting: deque[asyncio.Future[Skim | None]] = deque()
        if _can_fork():
            self._start(_fork)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        spider = crawler.spider
        if not (isinstance(spider, SourceSpider) and is_worth_skimming(spider.assignment.version.source.entry)):
            raise NotConfigured
        skimmer = cls()
        crawler.signals.connect(skimmer.close, signals.spider_closed)
        return skimmer

    async def skim(self, healer: Healer, body: Body) -> Skim | None:
        if self._task is None and healer.may_skim and (child := self._child or self._start(_spawn)):
            self._task = asyncio.create_task(self._converse(healer, child[1]))
        if self._requests is None:
            return None
        answer: asyncio.Future[Skim | None] = asyncio.get_running_loop().create_future()
        self._waiting.append(answer)
        self._requests.write(framed(body))
        return await answer

    async def close(self) -> None:
        if self._child is None:
            return
        process, connection = self._child
        # Where the system does not keep ended processes, it may be gone already.
        with suppress(ProcessLookupError):
            os.kill(process, signal.SIGKILL)
        if self._task:
            self._task.cancel()
            await asyncio.wait([self._task])
        connection.close()
        with suppress(ChildProcessError):
            await asyncio.to_thread(os.waitpid, process, 0)
        Skimmer.is_taken = False

    def _start(self, launch: Callable[[socket.socket], int]) -> tuple[int, socket.socket] | None:
        if not Skimmer.is_taken:
            with suppress(OSError):
                ours, theirs = socket.socketpair()
                with theirs:
                    self._child, Skimmer.is_taken = (launch(theirs), ours), True
        return self._child

    async def _converse(self, healer: Healer, connection: socket.socket) -> None:
        answers, requests = await asyncio.open_connection(sock=connection)
        try:
            requests.write(framed((healer.plan.source, healer.learner.was.appearance)))
            while True:
                size = int.from_bytes(await answers.readexactly(SIZE_BYTES))
                skim = pickle.loads(await answers.readexactly(size))
                # The first answer only says that it is ready.
                if self._requests and not (answer := self._waiting.popleft()).done():
                    answer.set_result(skim)
                self._requests = requests
        except (OSError, EOFError):
            return
        finally:
            self._requests = None
            requests.transport.abort()
            for answer in (answer for answer in self._waiting if not answer.done()):
                answer.set_result(None)


def _can_fork() -> bool:
    """A lock that another thread holds would stay locked in the copy."""
    return sys.platform == "linux" and threading.active_count() == 1


def _fork(connection: socket.socket) -> int:
    """A copy of this process is ready at once, where a new one would import everything again."""
    with warnings.catch_warnings():
        # Python counts the threads of Polars too, which the copy never calls.
        warnings.simplefilter("ignore", DeprecationWarning)
        if process := os.fork():
            return process
    try:
        # Nothing of the run's may be cleaned up from here, or be held open: its lock, its ledger, its output.
        gc.freeze()
        signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)
        os.dup2(connection.fileno(), 0)
        os.closerange(1, 1 + max(int(path.name) for path in Path("/proc/self/fd").iterdir()))
        serve(socket.socket(fileno=0).makefile("rwb"))
    finally:
        os._exit(0)


def _spawn(connection: socket.socket) -> int:
    silenced = [(os.POSIX_SPAWN_OPEN, number, os.devnull, os.O_WRONLY, 0) for number in (1, 2)]
    files = [(os.POSIX_SPAWN_DUP2, connection.fileno(), 0), *silenced]
    command = [sys.executable, "-P", "-c", _PROGRAM, *sys.path]
    return os.posix_spawn(sys.executable, command, os.environ, file_actions=files, setsigmask=_STOP_SIGNALS)
