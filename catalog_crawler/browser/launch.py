"""Finds Chromium, and says how to start it so that it contacts nothing by itself."""

import os
import shutil
from importlib.util import find_spec
from typing import Any

from catalog_crawler.spec.errors import FetchFailed, needs_extra, quoted

SETTING = "CATALOG_BROWSER"
_NAMES = (
    *("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome"),
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)
_QUIET = (
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
)
# No name or address resolves and WebRTC sends nothing, so what the browser is not handed, it cannot get.
_OFFLINE = (
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
)


class NoBrowser(FetchFailed):
    """Chromium or the `browser` extra is missing, or Chromium does not start."""


def require_extra() -> None:
    """Call it before importing anything that imports Playwright."""
    if not (find_spec("playwright") and find_spec("scrapy_playwright")):
        raise NoBrowser(needs_extra("A browser", "browser"))


def find_browser(chosen: str | None = None) -> str:
    """The path of `chosen` (the setting), else of the environment's CATALOG_BROWSER, else of a Chromium on PATH."""
    if chosen := chosen or os.environ.get(SETTING):
        if path := shutil.which(chosen):
            return path
        raise NoBrowser(f"{SETTING} is {quoted(chosen, most=200)}, which is not a program. Give the path of Chromium.")
    if path := next(filter(None, map(shutil.which, _NAMES)), None):
        return path
    advice = f"Install it (apt install chromium), or give its path in {SETTING}."
    raise NoBrowser(f"A browser is needed, and there is no Chromium or Chrome on PATH. {advice}")


def launch_options(chosen: str | None = None, *, headless: bool = True, offline: bool = False) -> dict[str, Any]:
    """For Playwright's `chromium.launch`. An `offline` browser has only what is handed to it over CDP."""
    require_extra()
    return {
        "executable_path": find_browser(chosen),
        "headless": headless,
        "args": [*_QUIET, *(_OFFLINE if offline else ())],
        # Ctrl-C is ours to handle: the run records that it was stopped, then closes the browser.
        "handle_sigint": False,
    }
