"""What Scrapyd loads from us, and the Scrapyd that `serve` starts."""

import ipaddress
import os
import signal
import threading
import time
from importlib.resources import files

PROJECT = "catalog_crawler"
USERNAME = "catalog-crawler"
# The process that started this one, and without which it must not live on.
PARENT_VARIABLE = "CATALOG_PARENT_PID"
PARTING_SECONDS = 15


def configuration() -> str:
    return files(__name__).joinpath("scrapyd.conf").read_text(encoding="utf-8")


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def end_with_parent() -> None:
    """A parent that is killed can tell nobody, so the child looks."""

    def watch(parent: int) -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(PARTING_SECONDS)
        os.kill(os.getpid(), signal.SIGKILL)

    if parent := os.environ.pop(PARENT_VARIABLE, None):
        threading.Thread(target=watch, args=(int(parent),), daemon=True).start()
