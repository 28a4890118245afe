"""A series of files, and ways to harm and to question its workspace."""

import pytest

from catalog_crawler.storage.holdings import store_of
from catalog_crawler.storage.workspace import Workspace
from tests.crawling.helpers import FIELDS
from tests.support import HTML

BY = ("--by", "pilots")


class Killed(BaseException):
    pass


class Series:
    """Each run collects one more file, which holds its own number."""

    def __init__(self, space, site):
        self.space, self.site, self.count = space, site, 0
        space.add("s", f"{site.url}/s/", FIELDS, discovery={"kind": "links", "match": r"\.csv$"})

    def offer(self, more=""):
        self.count += 1
        self.site.serve(f"/s/{self.count}.csv", f"n\n{self.count}\n{more}")
        links = "".join(f'<a href="{n}.csv">{n}</a>' for n in range(1, self.count + 1))
        self.site.serve("/s/", f"<html><body>{links}</body></html>", HTML)

    def collect(self, more=""):
        self.offer(more)
        return self.space.run("s")["run_id"]

    def exported(self):
        return [row["n"] for row in self.space.export("s")]


def verified(space, *arguments, code=0):
    done = space.cli("verify", "--json", *arguments)
    assert done.code == code, done.out + done.err
    return [(found["status"], found["kind"]) for found in done.json["findings"]]


def killed(space, owner, name, *command):
    def kill(*_, **__):
        raise Killed

    with pytest.MonkeyPatch.context() as patch, pytest.raises(Killed):
        patch.setattr(owner, name, kill)
        space.cli(*command)


def keys(zone, ending=""):
    return sorted(key for key in store_of(Workspace.find().zones).sizes(f"{zone}/") if key.endswith(ending))


def overwrite(key, content):
    workspace = Workspace.find()
    if workspace.bucket:
        (path := workspace.home / "content").write_bytes(content)
        workspace.bucket.replace(key, path)
    else:
        (path := workspace.data / key).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)


def remove(*gone):
    store_of(Workspace.find().zones).delete(gone)


def content_of(key):
    return store_of(Workspace.find().zones).read(key)


def execute(*statements):
    with Workspace.find().ledger.database.writing() as connection:
        for statement in statements:
            connection.exec_driver_sql(statement)
