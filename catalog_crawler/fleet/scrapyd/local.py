"""The Scrapyd of a one-machine fleet: on loopback, with a password, and started again if it dies."""

import fcntl
import itertools
import logging
import os
import secrets
import signal
import socket
import subprocess
import sys
import threading
from configparser import ConfigParser
from configparser import Error as ConfigParserError
from contextlib import suppress
from pathlib import Path
from typing import IO, Self

from catalog_crawler.fleet.scrapyd import PARENT_VARIABLE, PARTING_SECONDS, PROJECT, USERNAME, configuration
from catalog_crawler.spec.errors import InvalidRequest
from catalog_crawler.storage.workspace import Workspace

logger = logging.getLogger(__name__)

_HOST = "127.0.0.1"


class LocalScrapyd:
    def __init__(self, workspace: Workspace, port: int = 0) -> None:
        try:
            with socket.create_server((_HOST, port)) as probe:
                self._port = probe.getsockname()[1]
        except OSError as error:
            raise InvalidRequest(f"Scrapyd cannot have port {port}: {error.strerror}. Choose another.") from None
        self.url = f"http://{_HOST}:{self._port}"
        password = os.environ.get("SCRAPYD_PASSWORD") or secrets.token_urlsafe(24)
        self.login = os.environ.get("SCRAPYD_USERNAME") or USERNAME, password
        self._workspace, self._changing = workspace, threading.Lock()
        self.process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        self.folder, self._claim = _own_folder(self._workspace.data)
        with (self.folder / "scrapyd.conf").open("w", encoding="utf-8") as file:
            self._configuration().write(file)
        (password := self.folder / "password").unlink(missing_ok=True)
        password.touch(0o600)
        password.write_text(self.login[1], encoding="utf-8")
        self._start()
        return self

    def __exit__(self, *_: object) -> None:
        with self._changing:
            process, self.process = self.process, None
        if process:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(PARTING_SECONDS)
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        self._claim.close()

    def revive(self) -> None:
        """The jobs of one that died hand their runs back and end by themselves."""
        with self._changing:
            if self.process and (code := self.process.poll()) is not None:
                logger.warning(
                    "Scrapyd ended with code %d, and is started again. See %s/scrapyd.log", code, self.folder
                )
                self._start()

    def _start(self) -> None:
        own = {
            "BIND_ADDRESS": _HOST,
            "HTTP_PORT": str(self._port),
            "USERNAME": self.login[0],
            "PASSWORD": self.login[1],
        }
        environment = os.environ | {f"SCRAPYD_{key}": value for key, value in own.items()}
        environment |= {"CATALOG_HOME": str(self._workspace.home), PARENT_VARIABLE: str(os.getpid())}
        # Twisted rotates this log. What is printed before that begins goes into it too.
        with (self.folder / "scrapyd.log").open("ab") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "scrapyd", "--pidfile=", "--logfile=scrapyd.log"],
                cwd=self.folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                # Out of the terminal's reach, so that Ctrl-C stops things in order.
                start_new_session=True,
            )

    def _configuration(self) -> ConfigParser:
        """The workspace's scrapyd.conf over ours, and its own Scrapy settings if it has any."""
        home, merged, scrapy = self._workspace.home, ConfigParser(interpolation=None), ConfigParser(interpolation=None)
        merged.read_string(configuration())
        try:
            merged.read(home / "scrapyd.conf", encoding="utf-8-sig")
            scrapy.read(home / "scrapy.cfg", encoding="utf-8-sig")
        except (ConfigParserError, UnicodeDecodeError) as error:
            cause = str(error).partition("\n")[0]
            raise InvalidRequest(f"scrapyd.conf or scrapy.cfg cannot be read: {cause} Mend it or delete it.") from None
        merged["settings"][PROJECT] = scrapy.get("settings", "default", fallback=merged["settings"][PROJECT])
        merged["scrapyd"].update({"eggs_dir": "eggs", "logs_dir": "logs", "dbs_dir": "dbs", "password": ""})
        return merged


def _own_folder(data: Path) -> tuple[Path, IO[bytes]]:
    """A second `serve` in one workspace has a second Scrapyd."""
    for number in itertools.count(1):
        folder = data / ("scrapyd" if number == 1 else f"scrapyd-{number}")
        folder.mkdir(parents=True, exist_ok=True)
        claim = (folder / "lock").open("ab")
        with suppress(BlockingIOError):
            fcntl.flock(claim, fcntl.LOCK_EX | fcntl.LOCK_NB)
            break
        claim.close()
    return folder, claim
