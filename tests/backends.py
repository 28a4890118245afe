"""Real servers for a fleet's storage, on loopback: PostgreSQL for the ledger, and moto's S3 for the zones.

`Postgres` and `S3` are context managers, so benchmarks can use them without pytest.
"""

import io
import itertools
import logging
import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
import time
import uuid
from pathlib import Path

import pytest

from catalog_crawler.storage.database import Database, ledger_url

PASSWORD = "planted-ledger-password"


def postgres_programs():
    on_path = [Path(found).resolve() for found in [shutil.which("initdb")] if found]
    return next((path.parent for path in (*on_path, *Path("/usr/lib/postgresql").glob("*/bin/initdb"))), None)


class Postgres:
    def __init__(self):
        self._programs = postgres_programs()
        self._numbers = itertools.count()
        self._process = None
        self._has_template = False
        self._as_user = {}
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            self._as_user = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]

    def __enter__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="postgres-"))
        (self._folder / "password").write_text(PASSWORD)
        if self._as_user:
            os.chown(self._folder, self._as_user["user"], self._as_user["group"])
        # A locale that does not sort by bytes, as most servers have.
        locale = ["--encoding=UTF8", "--locale=C", "--locale-provider=icu", "--icu-locale=en-u-ka-shifted"]
        login = ["--username=catalog", "--pwfile=password", "--auth=password"]
        command = [self._programs / "initdb", "-D", "data", "--no-sync", *locale, *login]
        subprocess.run(command, cwd=self._folder, check=True, capture_output=True, **self._as_user)
        self.start()
        return self

    def __exit__(self, *_):
        self.stop(crash=True)
        shutil.rmtree(self._folder)

    def start(self):
        import psycopg

        if self._process:
            return None
        settings = ["fsync=off", "full_page_writes=off", "shared_buffers=32MB", "unix_socket_directories="]
        command = [self._programs / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", str(self.port)]
        command += [f"--{setting}" for setting in settings]
        with (self._folder / "log").open("ab") as log:
            self._process = subprocess.Popen(command, cwd=self._folder, stdout=log, stderr=log, **self._as_user)
        give_up = time.monotonic() + 120
        while True:
            try:
                return self.execute("SELECT 1")
            except psycopg.OperationalError:
                if self._process.poll() is not None or time.monotonic() > give_up:
                    raise RuntimeError((self._folder / "log").read_text()) from None
                time.sleep(0.05)

    def stop(self, *, crash=False):
        """Every connection is cut. After a crash, the next start recovers from the write-ahead log."""
        if self._process:
            self._process.send_signal(signal.SIGQUIT if crash else signal.SIGINT)
            self._process.wait(120)
        self._process = None

    def restart(self, *, crash=False):
        self.stop(crash=crash)
        self.start()

    def url(self, database):
        return f"postgresql://catalog:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def execute(self, statement):
        import psycopg

        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def new_database(self, *, migrated=True):
        """Its URL."""
        if migrated and not self._has_template:
            self.execute("CREATE DATABASE migrated")
            Database(ledger_url(self.url("migrated"))).close()
            self._has_template = True
        name = f"ledger_{next(self._numbers)}"
        self.execute(f"CREATE DATABASE {name} TEMPLATE {'migrated' if migrated else 'template1'} STRATEGY FILE_COPY")
        return self.url(name)

    def drop(self, url):
        from catalog_crawler.storage.postgres import engine_for

        self.start()
        engine_for(ledger_url(url)).dispose()
        self.execute(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")


class S3:
    """`fault`, if set, is called with each request's method and path, and with a function that carries it out.

    It returns what that function returns, or an HTTP status to answer with instead.
    """

    def __enter__(self):
        import boto3
        from moto.server import create_backend_app
        from werkzeug.serving import make_server

        logging.getLogger("werkzeug").setLevel(logging.ERROR)
        self.fault = None
        self.requests = []
        self._moto = create_backend_app("s3")
        # S3 decides a conditional put atomically, and moto only if it serves one request at a time.
        self._turn = threading.Lock()
        self._server = make_server("127.0.0.1", 0, self._serve, threaded=True)
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        endpoint = f"http://127.0.0.1:{self._server.server_port}"
        self.environment = {
            "AWS_ENDPOINT_URL": endpoint,
            "AWS_ACCESS_KEY_ID": "tests",
            "AWS_SECRET_ACCESS_KEY": "planted-zones-key",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "AWS_MAX_ATTEMPTS": "2",
        }
        with pytest.MonkeyPatch.context() as patch:
            self.point(patch)
            self.client = boto3.Session().client("s3")
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def point(self, monkeypatch):
        """Makes boto3 reach this server, and nothing else."""
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            monkeypatch.delenv(name)
        for name, value in self.environment.items():
            monkeypatch.setenv(name, value)

    def new_zones(self):
        """Their URL."""
        self.client.create_bucket(Bucket=(bucket := uuid.uuid4().hex))
        return f"s3://{bucket}/zones"

    def keys(self, url):
        """Those below a URL, without it."""
        bucket, _, prefix = url.removeprefix("s3://").partition("/")
        pages = self.client.get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=f"{prefix}/")
        return [found["Key"].removeprefix(f"{prefix}/") for page in pages for found in page.get("Contents", [])]

    def _serve(self, environ, start_response):
        from werkzeug import Request, Response

        request = Request(environ)
        body = request.get_data()
        environ |= {"wsgi.input": io.BytesIO(body), "CONTENT_LENGTH": str(len(body))}

        def carry_out():
            with self._turn:
                return Response.from_app(self._moto, environ, buffered=True)

        self.requests.append((request.method, request.path))
        answer = self.fault(request.method, request.path, carry_out) if self.fault else carry_out()
        return (Response(status=answer) if isinstance(answer, int) else answer)(environ, start_response)


@pytest.fixture(scope="session")
def postgres():
    if not postgres_programs():
        (pytest.fail if os.environ.get("CATALOG_TEST_EVERYTHING") else pytest.skip)("PostgreSQL is not installed")
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def s3_server():
    with S3() as server:
        yield server


@pytest.fixture
def postgres_url(postgres):
    """Of a new ledger."""
    yield (url := postgres.new_database())
    postgres.drop(url)


@pytest.fixture
def zones_url(s3_server, monkeypatch):
    """Of new zones, with boto3 pointed at their server."""
    s3_server.point(monkeypatch)
    s3_server.requests.clear()
    yield s3_server.new_zones()
    s3_server.fault = None


@pytest.fixture
def shared_storage(postgres_url, zones_url, monkeypatch):
    """`Workspace.find()`, and so `space`, uses PostgreSQL and S3, in this process and those that it starts."""
    monkeypatch.setenv("CATALOG_LEDGER_URL", postgres_url)
    monkeypatch.setenv("CATALOG_ZONES_URL", zones_url)


@pytest.fixture(params=["local", "shared"])
def backend(request):
    """Runs a test on SQLite and a folder, and again on PostgreSQL and S3."""
    if request.param == "shared":
        request.getfixturevalue("shared_storage")
    return request.param


@pytest.fixture(params=["sqlite", "postgresql"])
def ledger_place(request, tmp_path):
    """For `Database(...)` or `Ledger(...)`, once of each kind."""
    if request.param == "sqlite":
        return tmp_path / "ledger.sqlite"
    return ledger_url(request.getfixturevalue("postgres_url"))


@pytest.fixture
def next_node(tmp_path, monkeypatch):
    """From here on, commands run on a machine that has no file yet. Gives its home."""
    numbers = itertools.count()

    def switch():
        monkeypatch.setenv("CATALOG_HOME", str(home := tmp_path / f"node-{next(numbers)}"))
        return home

    return switch
