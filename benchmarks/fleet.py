"""Measures a fleet of two Scrapyd nodes on PostgreSQL: its throughput, what faults do to it, and one site's rate.

python benchmarks/fleet.py [steady] [faults] [site] [--sources 1000] [--period 60] [--seconds 300]

Everything runs on this machine, the publisher and the database too. The exit code is 1 if a promise was broken.
"""

import argparse
import os
import random
import sys
import time
import traceback
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.insert(0, str(Path(__file__).parent.parent))

from sqlalchemy import func, select

from catalog_crawler.fleet.scrapyd import PROJECT, USERNAME
from catalog_crawler.storage.fleet_tables import Stage, run_queue
from catalog_crawler.storage.runs import State
from catalog_crawler.storage.tables import runs
from tests.backends import Postgres
from tests.fleet.cluster import Cluster, ScrapydNode, approve, most_within, pull_from_one_site, readings, until
from tests.support import Site

PARTS = ("steady", "faults", "site")
# Scrapyd's defaults, but for what it needs to find the project and to take `name`.
STOCK = f"""\
[scrapyd]
username = {USERNAME}
spiderqueue = catalog_crawler.fleet.scrapyd.service.SourceQueue
[settings]
{PROJECT} = catalog_crawler.crawling.settings
"""
# Two nodes share two cores.
POLICY = "fleet: {workers_per_node: 1}"


def tell(line):
    print(line, flush=True)


def stock_rate(folder, postgres, site, seconds):
    """Runs a minute with one job for each, from a queue that never empties."""
    wave = 4 * os.cpu_count()
    url, names = readings(site), [f"stock-{number}" for number in range(wave * (1 + seconds // 4))]
    with Cluster(folder, postgres.new_database(), nodes=0) as cluster:
        for name in names:
            approve(cluster.workspace, name, url)
        cluster.nodes.append(node := ScrapydNode(folder / "node", cluster.environment, STOCK))
        (node.folder / "scrapy.cfg").write_text(STOCK[STOCK.index("[settings]") :])
        node.start()
        until(node.is_up)
        for name in names:
            node.api.call("schedule", timeout=120, project=PROJECT, spider="source", name=name)
        earliest = min(job["start_time"] for job in until(node.jobs) + node.jobs("finished"))
        began = datetime.fromisoformat(earliest).timestamp()

        def ends():
            published = cluster.rows(select(runs.c.finished_at).where(runs.c.state == State.PUBLISHED))
            return sorted(datetime.fromisoformat(row.finished_at).timestamp() for row in published)

        time.sleep(seconds)
        # Its jobs end in waves, so the count is taken when one is over.
        count = min(len(names), (len(ends()) // wave + 1) * wave)
        until(lambda: len(ends()) >= count)
        return count / (ends()[count - 1] - began) * 60


def caught_up(cluster, patience):
    """The slots that came due during the first runs are late for that reason alone, so they are not measured."""
    give_up = time.monotonic() + patience
    while cluster.count(run_queue.c.stage == Stage.WAITING, run_queue.c.ready_at < time.time() - 2):
        if time.monotonic() > give_up:
            tell(f"  still behind {patience} s after the first runs")
            break
        time.sleep(0.5)
    return time.time()


def scheduled(folder, postgres, site, options, *, with_faults):
    url = readings(site, delay=0.05)
    with Cluster(folder, postgres.new_database(), policy=POLICY) as cluster:
        for number in range(options.sources):
            approve(cluster.workspace, f"gauge-{number}", url, schedule=f"rate({options.period} seconds)")
        cluster.start()
        # Every source's first run is due at once, which shows how fast the fleet can go.
        until(lambda: cluster.count(run_queue.c.stage == Stage.DONE) >= options.sources, 900)
        ends = sorted(row.ended_at for row in cluster.rows(select(run_queue).where(run_queue.c.stage == Stage.DONE)))
        first = cluster.rows(select(func.min(run_queue.c.began_at)))[0][0]
        utmost = options.sources / (ends[options.sources - 1] - first) * 60
        # A first run stands for a slot that follows it within half a period.
        [(earliest,)] = cluster.rows(select(func.min(run_queue.c.slot)))
        time.sleep(max(0, earliest + options.period - time.time()))
        start = caught_up(cluster, 2 * options.period)
        if with_faults:
            tell(f"  seed {options.seed}")
            cluster.wreck(postgres, options.seconds * 0.9, options.seed, lambda what: tell(f"  killed at {what}"))
        verdict = cluster.judge(start, start + options.seconds)
    late = sorted(verdict.lateness) or [float("nan")]
    median, p95 = late[len(late) // 2], late[len(late) * 95 // 100]
    tell(f"  {verdict.slots:,} slots: {verdict.published:,} published once ({verdict.retried} by a later attempt),")
    tell(f"  {verdict.failed} failed, {verdict.missed} missed and told, {len(verdict.faults)} lost, doubled or wrong")
    tell(f"  lateness: median {median:.2f} s, p95 {p95:.2f} s, most {late[-1]:.2f} s")
    for fault in verdict.faults[:20]:
        tell(f"  WRONG: {fault}")
    return verdict, utmost


def steady(folder, postgres, site, options):
    stock = stock_rate(folder / "stock", postgres, site, options.stock_seconds)
    tell(f"  stock Scrapyd, one job a run: {stock:.0f} runs a minute")
    verdict, utmost = scheduled(folder / "fleet", postgres, site, options, with_faults=False)
    kept = verdict.published / options.seconds * 60
    tell(f"  on schedule: {kept:,.0f} runs a minute, {kept / stock:.1f} times stock")
    tell(f"  with a backlog: {utmost:,.0f} runs a minute, {utmost / stock:.1f} times stock")
    return not verdict.faults and verdict.published == verdict.slots


def faults(folder, postgres, site, options):
    return not scheduled(folder, postgres, site, options, with_faults=True)[0].faults


def one_site(folder, postgres, site, options):
    with Cluster(folder, postgres.new_database(), policy=POLICY) as cluster:
        visits, made = pull_from_one_site(cluster, site, options.rate, min(30, options.seconds))
    rate, most = (len(visits) - 1) / (visits[-1] - visits[0]), most_within(visits, 5)
    tell(f"  limit {options.rate:g} a second; the site saw {rate:.2f}, and at most {most} in any 5 s")
    tell(f"  runs by node: {made}")
    return most <= 5 * options.rate + 1


def attempted(part, folder, *arguments):
    """A part that breaks leaves the ends of its logs, and the others still run."""
    try:
        return part(folder, *arguments)
    except Exception:
        traceback.print_exc()
        for log in sorted(folder.rglob("*log")):
            tell(f"  {log.relative_to(folder)}: {log.read_text(errors='replace')[-1000:] if log.is_file() else ''}")
        return False


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", help=f"Of {', '.join(PARTS)}. Default: all.")
    parser.add_argument("--sources", type=int, default=1000)
    parser.add_argument("--period", type=int, default=60, help="Seconds between a source's slots.")
    parser.add_argument("--seconds", type=int, default=300, help="How long slots are judged.")
    parser.add_argument("--stock-seconds", type=int, default=60, help="How long stock Scrapyd is measured.")
    parser.add_argument("--rate", type=float, default=4, help="Requests a second that the one site allows.")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="Of the faults' order and moments.")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}")
    kept = []
    with Postgres() as postgres:
        for name, part in zip(PARTS, (steady, faults, one_site), strict=True):
            if name in (options.parts or PARTS):
                tell(name)
                with TemporaryDirectory(prefix="fleet-") as folder, Site() as site:
                    kept.append(attempted(part, Path(folder), postgres, site, options))
    sys.exit(0 if all(kept) else 1)


if __name__ == "__main__":
    main()
