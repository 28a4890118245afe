"""Works off the queue where no `serve` is running, in a process that outlives whoever asked, and then ends."""

import logging
import os
import subprocess
import sys
import time
from contextlib import suppress

from sqlalchemy import select

from catalog_crawler.storage.fleet_tables import Stage, run_queue, schedules
from catalog_crawler.storage.members import Members
from catalog_crawler.storage.workspace import Workspace

LOG = "worker.log"
_MOST_LOG_BYTES = 10 * 2**20


def send_worker(workspace: Workspace) -> "subprocess.Popen[bytes]":
    workspace.data.mkdir(parents=True, exist_ok=True)
    log = workspace.data / LOG
    with log.open("wb" if log.is_file() and log.stat().st_size > _MOST_LOG_BYTES else "ab") as out:
        return subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            cwd=workspace.home,
            env=os.environ | {"CATALOG_HOME": str(workspace.home)},
            stdin=subprocess.DEVNULL,
            stdout=out,
            stderr=out,
            # A client ends its server's whole process group.
            start_new_session=True,
        )


def work_off(workspace: Workspace) -> None:
    """One works at a time, and one more waits, for a run that is queued just as the first ends."""
    # No source can have these names.
    waiting = workspace.lock(".next-worker")
    if not waiting.acquire(wait=False):
        return
    with workspace.lock(".worker"):
        waiting.release()
        if _is_needed(workspace):
            _work(workspace)


def _work(workspace: Workspace) -> None:
    import asyncio

    from catalog_crawler.crawling.faults import report_faults
    from catalog_crawler.crawling.runner import crawl_settings
    from catalog_crawler.fleet.scheduler import Scheduler
    from catalog_crawler.fleet.worker import Worker
    from catalog_crawler.storage.leases import Leases

    class Errand(Worker):
        was_stopped = False

        def stop(self) -> None:
            self.was_stopped = True
            super().stop()

    report_faults()
    # It is never ticked, so no schedule starts. It only takes back the runs of a worker that was killed.
    sweeper, settings = Scheduler(workspace), crawl_settings({})
    while _is_needed(workspace):
        sweeper.sweep()
        if not (kinds := Leases(workspace.ledger.database, sweeper.rules).waits()):
            time.sleep(1)
        for alone in kinds:
            worker = Errand(workspace, settings, f"errand-{os.getpid()}", alone=alone)
            asyncio.run(worker.work(idle_seconds=0))
            if worker.was_stopped:
                return


def _is_needed(workspace: Workspace) -> bool:
    database = workspace.ledger.database
    paused = select(schedules.c.source).where(schedules.c.paused_at.is_not(None))
    is_open = run_queue.c.stage.in_((Stage.WAITING, Stage.LEASED)), run_queue.c.source.not_in(paused)
    with database.reading() as connection:
        has_work = connection.scalar(select(run_queue.c.run_id).where(*is_open).limit(1)) is not None
    return has_work and workspace.home.is_dir() and not any(one.is_alive for one in Members(database).all("scheduler"))


if __name__ == "__main__":
    from catalog_crawler.crawling.logs import format_logs

    logging.basicConfig(format="%(asctime)s %(message)s", level=logging.WARNING)
    logging.getLogger("catalog_crawler").setLevel(logging.INFO)
    format_logs()
    with suppress(KeyboardInterrupt):
        work_off(Workspace.find())
