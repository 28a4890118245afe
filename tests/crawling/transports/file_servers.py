"""Real file servers on loopback. Each serves a folder, and says what it was asked."""

import asyncio
import logging
import os
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import asyncssh
import trustme
from pyftpdlib.authorizers import DummyAuthorizer
from pyftpdlib.handlers import FTPHandler, TLS_FTPHandler
from pyftpdlib.ioloop import IOLoop
from pyftpdlib.servers import FTPServer

from tests.crawling.helpers import FIELDS

PASSWORD = "planted-pässword-4711"
LOGIN = {"mode": "password", "username": "ann", "secret": "env:FILES_PASSWORD"}
LONG_AGO = 1_700_000_000
AUTHORITY = trustme.CA()
HOST_KEY = asyncssh.generate_private_key("ssh-ed25519")
USER_KEY = asyncssh.generate_private_key("ssh-ed25519")

# The servers share the tests' process, and what they log is not the product's.
logging.getLogger("pyftpdlib").propagate = False
logging.getLogger("pyftpdlib").addHandler(logging.NullHandler())


@dataclass
class Served:
    root: Path
    url: str = ""
    transport: dict = field(default_factory=dict)
    auth: dict = field(default_factory=lambda: LOGIN)
    passwords: list = field(default_factory=list)
    commands: list = field(default_factory=list)
    connections: set = field(default_factory=set)

    def put(self, name, content, at=LONG_AGO):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"n\n{content}\n" if isinstance(content, int) else content)
        if at:
            os.utime(path, (at, at))
        return path

    def add(self, space, path="", *, transport=None, **entry):
        entry = {"auth": self.auth, **({} if path else {"discovery": "listing"}), **entry}
        space.add("s", f"{self.url}/{path}", FIELDS, transport=self.transport | (transport or {}), **entry)


def certificate(folder, host="127.0.0.1"):
    AUTHORITY.issue_cert(host).private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
    return str(folder / "server.pem")


@contextmanager
def ftp_server(root, *, tls=None, without=(), most=0, certified="127.0.0.1", **behaviour):
    root.mkdir(exist_ok=True)
    served, base = Served(root), TLS_FTPHandler if tls else FTPHandler

    class Handler(base):
        authorizer, auth_failed_timeout = DummyAuthorizer(), 0
        proto_cmds = {name: about for name, about in base.proto_cmds.items() if name not in without}  # noqa: RUF012
        certfile, ssl_context = tls and certificate(root.parent, certified), None
        tls_control_required = tls_data_required = bool(tls)

        def handle(self):
            served.connections.add(self)
            if tls == "implicit":
                self.secure_connection(self.ssl_context)
            super().handle()

        def close(self):
            served.connections.discard(self)
            super().close()

        def pre_process_command(self, line, command, argument):
            (served.passwords if command == "PASS" else served.commands).append(line)
            super().pre_process_command(line, command, argument)

    Handler.authorizer.add_user("ann", PASSWORD, str(root))
    Handler.authorizer.add_anonymous(str(root))
    server = FTPServer(("127.0.0.1", 0), type("Behaving", (Handler,), behaviour), ioloop=IOLoop())
    server.max_cons_per_ip = most
    served.url = f"{'ftps' if tls else 'ftp'}://127.0.0.1:{server.address[1]}"
    served.transport = {"ca": "env:FILES_CA", "tls": tls} if tls else {}
    stop = threading.Event()

    def serve():
        while not stop.is_set():
            server.ioloop.loop(0.005, blocking=False)
        server.close_all()

    thread = threading.Thread(target=serve, daemon=True)
    thread.start()
    try:
        yield served
    finally:
        stop.set()
        thread.join()


@contextmanager
def sftp_server(root, *, host_keys=(HOST_KEY,), most=100, **behaviour):
    root.mkdir(exist_ok=True)
    served = Served(root, transport={"host_key": HOST_KEY.get_fingerprint()})

    class Door(asyncssh.SSHServer):
        def connection_made(self, connection):
            self.connection = connection
            if len(served.connections) >= most:
                connection.abort()
            served.connections.add(connection)

        def connection_lost(self, error):
            served.connections.discard(self.connection)

        def begin_auth(self, username):
            served.commands.append(f"USER {username}")
            return True

        def password_auth_supported(self):
            return True

        def validate_password(self, username, password):
            served.passwords.append(password)
            return password == PASSWORD

    files = type("Behaving", (asyncssh.SFTPServer,), behaviour)

    async def listen():
        return await asyncssh.listen(
            "127.0.0.1",
            0,
            server_factory=Door,
            server_host_keys=list(host_keys),
            authorized_client_keys=asyncssh.import_authorized_keys(USER_KEY.export_public_key().decode()),
            sftp_factory=lambda channel: files(channel, chroot=bytes(root)),
            gss_host=None,
        )

    async def stop():
        server.close()
        for connection in [*served.connections]:
            connection.abort()
            await connection.wait_closed()

    loop = asyncio.new_event_loop()
    server = loop.run_until_complete(listen())
    served.url = f"sftp://127.0.0.1:{server.get_port()}"
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    try:
        yield served
    finally:
        asyncio.run_coroutine_threadsafe(stop(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


@contextmanager
def drop_folder(space):
    (space.home / "in").mkdir()
    space.write("policy.yaml", {"drop_folders": ["in"]})
    yield Served(space.home / "in", (space.home / "in").as_uri(), {"settle": "0s"}, {"mode": "anonymous"})


def set_secrets(monkeypatch):
    monkeypatch.setenv("FILES_PASSWORD", PASSWORD)
    monkeypatch.setenv("FILES_CA", AUTHORITY.cert_pem.bytes().decode())
