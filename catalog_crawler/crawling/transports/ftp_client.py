"""One FTP connection. Every method but `abort` blocks, and belongs in the connection's own thread."""

import ftplib
import re
import socket
import ssl
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from scrapy.exceptions import ResponseDataLossError

from catalog_crawler.crawling.failures import TransferRefused
from catalog_crawler.crawling.transports.files import Missing, as_bytes, at_a_fair_rate
from catalog_crawler.crawling.transports.ftp_listing import exact_size, exact_time, read_list, read_mlsd
from catalog_crawler.crawling.transports.sessions import Node
from catalog_crawler.spec.errors import quoted
from catalog_crawler.spec.file_transports import HOME

MOST_LISTING_BYTES = 2**27
_CHUNK = 2**18
_GOODBYE_SECONDS = 2
_UNKNOWN_COMMAND = ("500", "502", "504")
_FORBIDDEN = re.compile(r"permission|denied|privilege|not allowed", re.IGNORECASE)


class Unavailable(Missing):
    """FTP has one code for a file that is not there and for one that is withheld. This one seems to be withheld."""


class FtpClient:
    def __init__(self, seconds: float, tls: ssl.SSLContext | None) -> None:
        # Latin-1 passes every byte through, whatever the server's names are written in.
        self._ftp, self._seconds, self._tls = ftplib.FTP(timeout=seconds, encoding="latin-1"), seconds, tls
        self._data: socket.socket | None = None
        self._unknown: set[str] = set()
        self._home = ""
        self._is_aborted = False

    def connect(self, host: str, port: int, *, implicit: bool) -> None:
        ftp = self._ftp
        ftp.host, ftp.port = host, port
        self._attach(socket.create_connection((host, port), self._seconds), secure=implicit)
        ftp.voidresp()
        if self._tls and not implicit:
            try:
                ftp.voidcmd("AUTH TLS")
            except ftplib.error_perm as error:
                advice = "Ask the publisher for it, or use ftp:// if the data and the login may be overheard"
                raise TransferRefused(f"the server does not offer TLS ({quoted(error)}). {advice}") from None
            assert ftp.sock and ftp.file
            ftp.file.close()
            self._attach(ftp.sock, secure=True)

    def log_in(self, user: str, password: str) -> None:
        self._ftp.login(_for_wire(user), _for_wire(password))

    def set_up(self) -> None:
        if self._tls:
            self._ftp.voidcmd("PBSZ 0")
            self._ftp.voidcmd("PROT P")
        self._ftp.voidcmd("TYPE I")
        with suppress(ftplib.error_perm, ftplib.error_temp):
            self._ftp.sendcmd("OPTS UTF8 ON")
        with suppress(ftplib.error_perm, ftplib.error_reply):
            self._home = self._ftp.pwd().rstrip("/")

    def scan(self, folder: str, is_wanted: Callable[[str], bool]) -> list[Node]:
        # Given as an argument, a folder's name could be taken for a pattern or an option.
        try:
            self._ftp.voidcmd(f"CWD {self._argument(folder).rstrip('/') or '/'}")
        except ftplib.error_perm as error:
            raise _absence(error) from None
        nodes = [replace(node, name=node.name.removeprefix(folder)) for node in self._listing()]
        if any(node.identity for node in nodes if node.kind == "folder"):
            own = re.search(r"(?i)\bunique=([^;]+);", self._ask("MLST", folder))
            nodes.append(Node(".", "folder", identity=own[1] if own else None))
        return [self._exactly(folder, n) if n.kind in ("file", "link") and is_wanted(n.name) else n for n in nodes]

    def stat(self, path: str) -> Node:
        return Node(path, "file", exact_size(self._ask("SIZE", path)), exact_time(self._ask("MDTM", path)))

    def read(self, path: str, write: Callable[[bytes], None]) -> None:
        try:
            self._transfer(f"RETR {self._argument(path)}", write)
        except ftplib.error_perm as error:
            raise _absence(error, has_size=bool(self._ask("SIZE", path))) from None

    def abort(self) -> None:
        """From any thread. It wakes the one that waits for the server."""
        self._is_aborted = True
        for connection in filter(None, (self._data, self._ftp.sock)):
            with suppress(OSError):
                socket.socket.shutdown(connection, socket.SHUT_RDWR)

    def close(self) -> None:
        with suppress(*ftplib.all_errors):
            if self._ftp.sock and not self._is_aborted:
                self._ftp.sock.settimeout(_GOODBYE_SECONDS)
                self._ftp.quit()
        self._ftp.close()

    def _attach(self, connection: socket.socket, *, secure: bool) -> None:
        ftp = self._ftp
        if secure and self._tls:
            connection = self._tls.wrap_socket(connection, server_hostname=ftp.host, do_handshake_on_connect=False)
        ftp.sock, ftp.af, ftp.file = connection, connection.family, connection.makefile("r", encoding=ftp.encoding)
        if self._is_aborted:
            raise ConnectionAbortedError
        if isinstance(connection, ssl.SSLSocket):
            connection.do_handshake()

    def _argument(self, path: str) -> str:
        if re.search(r"[\r\n\0]", path):
            raise TransferRefused("FTP cannot name a file that has a line break or a NUL in its name. Exclude it")
        return f"{self._home}/{_for_wire(path.removeprefix(HOME))}" if path.startswith(HOME) else _for_wire(path)

    def _ask(self, command: str, path: str) -> str:
        """Empty if the server will not say."""
        try:
            return "" if command in self._unknown else self._ftp.sendcmd(f"{command} {self._argument(path)}")[4:]
        except ftplib.error_perm as error:
            if str(error).startswith(_UNKNOWN_COMMAND):
                self._unknown.add(command)
            return ""

    def _listing(self) -> list[Node]:
        if "MLSD" not in self._unknown:
            try:
                return read_mlsd(self._text_of("MLSD"))
            except ftplib.error_perm:
                self._unknown.add("MLSD")
        return read_list(self._text_of("LIST"))

    def _text_of(self, command: str) -> str:
        text = bytearray()

        def keep(chunk: bytes) -> None:
            text.extend(chunk)
            if len(text) > MOST_LISTING_BYTES:
                raise TransferRefused(f"its listing is over {MOST_LISTING_BYTES:,} bytes, which is the limit")

        try:
            self._transfer(command, at_a_fair_rate(keep, self._seconds))
        except (ftplib.error_perm, ftplib.error_temp) as error:
            # Some servers say so of an empty folder.
            if not re.match(r"[45]50 no files found", str(error), re.IGNORECASE):
                raise
        return text.decode(errors="surrogateescape")

    def _exactly(self, folder: str, node: Node) -> Node:
        path = folder + node.name
        if node.kind == "link":
            return node if self._ask("CWD", path) else replace(self.stat(path), name=node.name)
        size = exact_size(self._ask("SIZE", path)) if node.size is None else node.size
        return Node(node.name, "file", size, node.modified or exact_time(self._ask("MDTM", path)))

    def _transfer(self, command: str, write: Callable[[bytes], None]) -> None:
        # ftplib connects to the server's own address, whichever one PASV names.
        self._data = data = self._ftp.transfercmd(command)
        try:
            if self._tls and isinstance(control := self._ftp.sock, ssl.SSLSocket):
                # Many servers demand the control connection's session, as proof that this is the same client.
                self._data = data = self._tls.wrap_socket(data, server_hostname=self._ftp.host, session=control.session)
            while chunk := data.recv(_CHUNK):
                write(chunk)
            if isinstance(data, ssl.SSLSocket):
                data.settimeout(_GOODBYE_SECONDS)
                with suppress(OSError):
                    data.unwrap()
            data.close()
            self._ftp.voidresp()
        except (TimeoutError, ssl.SSLCertVerificationError):
            raise
        except ftplib.all_errors as error:
            reason = quoted(str(error) or "the connection was closed", most=160)
            raise ResponseDataLossError(f"the transfer was cut short ({reason})") from None
        finally:
            data.close()


def _for_wire(text: str) -> str:
    return as_bytes(text).decode("latin-1")


def _absence(error: ftplib.error_perm, *, has_size: bool = False) -> Exception:
    if not str(error).startswith("550"):
        return error
    return (Unavailable if has_size or _FORBIDDEN.search(str(error)) else Missing)(str(error))
