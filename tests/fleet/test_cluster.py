"""Two real Scrapyd nodes, PostgreSQL and `serve`, each in a process of its own."""

import random
import time

from catalog_crawler.storage.fleet_tables import Stage, run_queue
from tests.fleet.cluster import Cluster, approve, most_within, pull_from_one_site, readings, until


def test_each_slot_ends_once_whatever_is_killed(tmp_path, postgres, postgres_url, site):
    url, seed = readings(site, delay=0.7), random.randrange(10**6)
    with Cluster(tmp_path, postgres_url, policy="fleet: {lease: 8s, backoff: 1s, workers_per_node: 1}") as cluster:
        for number in range(4):
            approve(cluster.workspace, f"gauge-{number}", url, schedule="rate(2 seconds)")
        cluster.start()
        until(lambda: cluster.count(run_queue.c.stage == Stage.DONE) >= 4)
        start = time.time()
        cluster.wreck(postgres, 3, seed)
        verdict = cluster.judge(start, time.time() + 2)
        retried = cluster.count(run_queue.c.alone)
    assert not verdict.faults, f"seed {seed}"
    assert verdict.slots == verdict.published + verdict.missed + verdict.failed
    assert verdict.published >= 4 and retried, f"seed {seed}"


def test_two_nodes_with_no_files_in_common_keep_one_site_to_its_rate(
    tmp_path, postgres_url, zones_url, s3_server, site
):
    with Cluster(tmp_path, postgres_url, zones_url, policy="fleet: {workers_per_node: 1}") as cluster:
        visits, runs_by_node = pull_from_one_site(cluster, site, rate=3, seconds=4)
    assert all(runs_by_node) and any(key.endswith(".parquet") for key in s3_server.keys(zones_url))
    # Eight runs a second are due. On a busy machine, the site may note a visit late.
    assert len(visits) >= 4 and most_within(visits, 4) <= 3 * 4 + 2
