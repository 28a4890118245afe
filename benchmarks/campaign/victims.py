"""Commands in processes that are there to be harmed.

Each is forked from one parent that has imported all that a command needs, so it costs little, and what happens to it
happens in its work. That parent must never compute: Polars' threads do not survive a fork.

A *step* is a moment just before the command changes something: a file opened for writing, a new folder, a rename, a
link, a removal, the start or the commit of a ledger transaction, or a request that changes the bucket.
"""

import errno
import gc
import itertools
import json
import os
import resource
import select
import signal
import subprocess
import sys
import time
import traceback
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

_NEED_ROOM = ("open", "os.mkdir", "os.rename", "os.link")
_CHANGES = (*_NEED_ROOM, "os.remove", "os.rmdir")
# A command that takes longer hangs.
_PATIENCE = 300


@dataclass
class Fate:
    # Negative for a signal.
    code: int
    log: str
    seconds: float
    # None if it did not come to its end.
    steps: int | None


class Victims:
    def __init__(self, folder):
        self._folder = folder

    def __enter__(self):
        command = [sys.executable, __file__, self._folder]
        self._parent = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        return self

    def __exit__(self, *_):
        self._parent.communicate()

    def run(self, command, on_pause=None, **harm):
        """The harm is one of `kill_after` seconds, `largest_file` in bytes, and a step to `kill_at`, `pause_at` or be
        `full_from`."""
        self._tell({"command": [*map(str, command)], "environment": dict(os.environ), **harm})
        while (answer := json.loads(self._parent.stdout.readline())) == "paused":
            try:
                on_pause()
            finally:
                self._tell("go on")
        return Fate(**answer)

    def _tell(self, message):
        print(json.dumps(message), file=self._parent.stdin, flush=True)


def _serve(folder):
    for module in ("catalog_crawler.cli", "catalog_crawler.operations.collect"):
        import_module(module)
    ending = folder / "ending.json"
    while line := sys.stdin.readline():
        order = json.loads(line)
        ending.unlink(missing_ok=True)
        # A pipe, since the largest file may be smaller than a message.
        (log, writer), began = os.pipe(), time.monotonic()
        gc.freeze()
        if not (child := os.fork()):
            _be_victim(order, writer, ending)
        os.close(writer)
        if "pause_at" not in order:
            # Its clock starts with its first commit, by which it records its run.
            select.select([log], [], [])
            began = time.monotonic()
        if "kill_after" in order:
            # The pipe hangs up when the command ends.
            (ended := select.poll()).register(log, select.POLLHUP)
            ended.poll(order["kill_after"] * 1000)
            os.kill(child, signal.SIGKILL)
        while os.WIFSTOPPED(status := os.waitpid(child, os.WUNTRACED)[1]):
            print('"paused"', flush=True)
            sys.stdin.readline()
            os.kill(child, signal.SIGCONT)
        fate = {"code": os.waitstatus_to_exitcode(status), "seconds": time.monotonic() - began, "steps": None}
        with os.fdopen(log, errors="replace") as lines:
            fate["log"] = lines.read()
        with suppress(FileNotFoundError, ValueError):
            fate["steps"], modules = json.loads(ending.read_text())
            for module in modules:
                with suppress(ImportError):
                    import_module(module)
        print(json.dumps(fate), flush=True)


def _be_victim(order, log, ending):
    from catalog_crawler.cli import main
    from catalog_crawler.storage import database

    code, had, limits = 0, set(sys.modules), resource.getrlimit(resource.RLIMIT_FSIZE)
    try:
        os.dup2(log, 1), os.dup2(log, 2)
        signal.alarm(_PATIENCE)
        os.environ.clear()
        os.environ.update(order["environment"])
        # Or each command that meets a locked ledger would wait for half a minute.
        database.BUSY_SECONDS = 0.2
        steps = _watch_steps(order)
        resource.setrlimit(resource.RLIMIT_FSIZE, (order.get("largest_file", limits[0]), limits[1]))
        main(order["command"])
    except SystemExit as stop:
        code = stop.code or 0
    except BaseException:
        traceback.print_exc()
        code = 70
    finally:
        with suppress(BaseException):
            order.clear()
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
            sys.stdout.flush(), sys.stderr.flush()
            ending.write_text(json.dumps([next(steps), [name for name in list(sys.modules) if name not in had]]))
        os._exit(code)


def _watch_steps(order):
    from sqlalchemy import Engine, event

    steps, data = itertools.count(), str(Path(os.environ["CATALOG_HOME"], "data"))

    def step(needs_room=False):
        number = next(steps)
        if number == order.get("kill_at"):
            os.kill(os.getpid(), signal.SIGKILL)
        if number == order.get("pause_at"):
            os.kill(os.getpid(), signal.SIGSTOP)
        if needs_room and number >= order.get("full_from", number + 1):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def on_event(name, arguments):
        if name in _CHANGES and (name != "open" or arguments[2] & (os.O_WRONLY | os.O_RDWR)):
            path = str(arguments[0])
            # A tree is removed by names alone.
            if path.startswith(data) or name not in _NEED_ROOM:
                step(needs_room=name in _NEED_ROOM and (name in ("os.rename", "os.link") or not Path(path).exists()))
        elif name == "http.client.send" and repr(arguments[1]).startswith(("b'PUT ", "b'DELETE ", "b'POST ")):
            step()

    sys.addaudithook(on_event)
    event.listen(Engine, "commit", lambda _: step())
    event.listen(Engine, "commit", lambda _: os.write(2, b"\n"), once=True)
    event.listen(Engine, "before_cursor_execute", lambda *asked: step() if asked[2].startswith("BEGIN") else None)
    return steps


if __name__ == "__main__":
    # The folder of this file must not shadow a library.
    sys.path[0] = str(Path(__file__).parents[2])
    _serve(Path(sys.argv[1]))
