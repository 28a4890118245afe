"""A local Chromium that leaves nothing behind, however it or this process ends."""

import asyncio
import os
import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from playwright.async_api import Browser, Error, Playwright, async_playwright

from catalog_crawler.browser.launch import SETTING, NoBrowser
from catalog_crawler.spec.errors import quoted

_START_SECONDS = 60
_STOP_SECONDS = 5
# Chromium keeps a socket in its temporary folder, and the path of a socket cannot be long.
_LONGEST_PARENT = 30
# Its input ends when we close it or die, SIGKILL included. Chromium leads a process group of its own.
_JANITOR = """
read browser && { read _; kill -s KILL -- "-$browser" || kill -s KILL "$browser"; }
for _ in 1 2 3 4 5; do rm -rf -- "$1" && break; sleep 1; done
"""


class LocalChromium:
    def __init__(self, options: dict[str, Any]) -> None:
        self._options = options
        # The profile, downloads and every temporary file.
        parent = "/tmp" if len(tempfile.gettempdir()) > _LONGEST_PARENT else None
        self.folder = Path(tempfile.mkdtemp(prefix="catalog-browser-", dir=parent))
        self._janitor = subprocess.Popen(
            ["/bin/sh", "-c", _JANITOR, "janitor", self.folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            start_new_session=True,
        )
        self._driver: asyncio.Future[Playwright] | None = None

    async def start(self) -> Browser:
        """`stop` must follow, even if this fails."""
        self._driver = asyncio.ensure_future(async_playwright().start())
        try:
            async with asyncio.timeout(_START_SECONDS):
                browser = await self._launch(await asyncio.shield(self._driver))
                session = await browser.new_browser_cdp_session()
                processes = (await session.send("SystemInfo.getProcessInfo"))["processInfo"]
        except (Error, TimeoutError) as error:
            reason = quoted(str(error).partition("\n")[0] or "it did not answer", most=200)
            advice = f"Check that it runs, or name another in {SETTING}."
            raise NoBrowser(f"{self._options['executable_path']} did not start: {reason}. {advice}") from None
        assert self._janitor.stdin
        self._janitor.stdin.write(b"%d\n" % next(p["id"] for p in processes if p["type"] == "browser"))
        # At once, since the number of a dead process can be given to another.
        browser.on("disconnected", lambda _: self.kill())
        return browser

    def kill(self) -> None:
        """Nothing in the profile is kept, and a frozen browser would not answer a request to close."""
        assert self._janitor.stdin
        self._janitor.stdin.close()

    async def stop(self) -> None:
        self.kill()
        await asyncio.to_thread(self._janitor.wait)
        if self._driver:
            with suppress(Exception):
                async with asyncio.timeout(_STOP_SECONDS):
                    await (await self._driver).stop()
        # A browser that was still starting has written there since.
        await asyncio.to_thread(shutil.rmtree, self.folder, ignore_errors=True)

    async def _launch(self, playwright: Playwright) -> Browser:
        async def launch(*, sandbox: bool) -> Browser:
            context = await playwright.chromium.launch_persistent_context(
                self.folder / "profile",
                artifacts_dir=self.folder / "artifacts",
                env={**os.environ, "TMPDIR": str(self.folder)},
                chromium_sandbox=sandbox,
                **self._options,
            )
            assert context.browser
            return context.browser

        # Chromium's sandbox works neither for root nor in most containers.
        if os.geteuid() != 0:
            with suppress(Error):
                return await launch(sandbox=True)
        return await launch(sandbox=False)
