"""A seeded campaign of faults: kills, a full disk, a locked or restarted ledger, S3 errors and bad servers.

python benchmarks/faults.py [--seed 1] [--jobs 2] [--kills 200] [--disk 30] [--lock 20] [--server 22]
                            [--shared-kills 18] [--restart 12] [--s3 18]

The last three are on PostgreSQL and moto's S3, which it starts on loopback. After each fault, `export` and a reader of
curated/ must see the rows from before the command or those from after it, the same command must then work, and `verify`
must find no fault. The exit code is 1 if any of that was broken.
"""

import argparse
import logging
import os
import sys
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.insert(0, str(Path(__file__).parent.parent))

from benchmarks.campaign.trials import Trials
from benchmarks.campaign.victims import Victims
from tests.backends import S3, Postgres
from tests.support import Site

LOCAL, SHARED = "SQLite and a folder", "PostgreSQL and S3"
# Each flag's storage, kind of fault and default.
FLAGS = {
    "shared-kills": (SHARED, "kill", 18),
    "s3": (SHARED, "s3", 18),
    "restart": (SHARED, "restart", 12),
    "kills": (LOCAL, "kill", 200),
    "disk": (LOCAL, "disk", 30),
    "server": (LOCAL, "server", 22),
    "lock": (LOCAL, "lock", 20),
}
# Faults that follow each other in one process. Each round has a seed of its own, so --jobs changes no choice.
ROUND = 50


def hold_round(storage, kind, count, seed):
    logging.getLogger().addHandler(logging.NullHandler())
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="faults-")))
        parts = [stack.enter_context(part) for part in (Site(), Victims(folder))]
        if storage == SHARED:
            parts += [stack.enter_context(Postgres()), s3 := stack.enter_context(S3())]
            for name in [name for name in os.environ if name.startswith("AWS_")]:
                del os.environ[name]
            # With boto3's retries, most errors would never reach the product.
            os.environ.update(s3.environment, AWS_MAX_ATTEMPTS="1")
        trials = Trials(folder, seed, *parts)
        trials.run(kind, count, lambda: print(".", end="", file=sys.stderr, flush=True))
    print(f"\nRound {seed} is over.", *trials.broken, sep="\n", file=sys.stderr, flush=True)
    return trials.tallies, len(trials.broken)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for flag, default in {"seed": 1, "jobs": 2, **{flag: about[-1] for flag, about in FLAGS.items()}}.items():
        parser.add_argument(f"--{flag}", dest=flag, type=int, default=default)
    options = vars(parser.parse_args())
    rounds = [
        (storage, kind, min(ROUND, options[flag] - first), f"{options['seed']}/{flag}/{first}")
        for flag, (storage, kind, _) in FLAGS.items()
        for first in range(0, options[flag], ROUND)
    ]
    totals, broken = defaultdict(Counter), 0
    with ProcessPoolExecutor(options["jobs"], get_context("spawn")) as pool:
        for storage, held in [(each[0], pool.submit(hold_round, *each)) for each in rounds]:
            tallies, failures = held.result()
            broken += failures
            for name, tally in tallies.items():
                totals[f"{storage}, {name}"].update(tally)
    for name, tally in sorted(totals.items()):
        print(f"{name}: " + "; ".join(f"{what} {count}" for what, count in tally.most_common()))
    print(f"{sum(each[2] for each in rounds)} faults, of which {broken} broke a promise.")
    sys.exit(1 if broken else 0)


if __name__ == "__main__":
    main()
