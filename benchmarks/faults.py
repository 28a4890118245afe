"""A seeded campaign of faults: kills, a full disk, a locked or restarted ledger, S3 errors and bad servers.

python benchmarks/faults.py [--seed 1] [--kills 200] [--disk 30] [--lock 20] [--server 22]
                            [--shared-kills 24] [--restart 12] [--s3 24]

The last three are on PostgreSQL and moto's S3, which it starts on loopback. After each fault, `export` and a reader of
curated/ must see the rows from before the command or those from after it, the same command must then work, and `verify`
must find no fault. The exit code is 1 if any of that was broken.
"""

import argparse
import logging
import os
import sys
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.insert(0, str(Path(__file__).parent.parent))

from benchmarks.campaign.trials import Trials
from benchmarks.campaign.victims import Victims
from tests.backends import S3, Postgres
from tests.support import Site

# Each flag's kind of fault, and its default.
LOCAL = {"kills": ("kill", 200), "disk": ("disk", 30), "lock": ("lock", 20), "server": ("server", 22)}
SHARED = {"shared_kills": ("kill", 24), "restart": ("restart", 12), "s3": ("s3", 24)}


def hold(title, trials, counts):
    for kind, count in counts.items():
        trials.run(kind, count, lambda: print(".", end="", file=sys.stderr, flush=True))
    print(f"\n{title}: {sum(counts.values())} faults, {len(trials.broken)} broke a promise")
    for name, tally in trials.tallies.items():
        print(f"  {name}: " + "; ".join(f"{what} {count}" for what, count in tally.most_common()))
    print(*trials.broken, sep="\n", flush=True)
    return trials.broken


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seed", type=int, default=1)
    for flag, (_, default) in (LOCAL | SHARED).items():
        parser.add_argument(f"--{flag.replace('_', '-')}", type=int, default=default)
    options, broken = vars(parser.parse_args()), []
    local, shared = ({kind: options[flag] for flag, (kind, _) in flags.items()} for flags in (LOCAL, SHARED))
    logging.getLogger().addHandler(logging.NullHandler())
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="faults-")))
        common = options["seed"], stack.enter_context(Site()), stack.enter_context(Victims(folder))
        if any(local.values()):
            broken += hold("SQLite and a folder", Trials(folder / "local", *common), local)
        if any(shared.values()):
            postgres, s3 = stack.enter_context(Postgres()), stack.enter_context(S3())
            for name in [name for name in os.environ if name.startswith("AWS_")]:
                del os.environ[name]
            # With boto3's retries, most errors would never reach the product.
            os.environ.update(s3.environment, AWS_MAX_ATTEMPTS="1")
            broken += hold("PostgreSQL and S3", Trials(folder / "shared", *common, postgres, s3), shared)
    sys.exit(1 if broken else 0)


if __name__ == "__main__":
    main()
