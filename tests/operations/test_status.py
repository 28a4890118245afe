from sqlalchemy import event

from catalog_crawler.operations import fleet, status
from catalog_crawler.storage.workspace import Workspace
from tests.support import field

FIELDS = [field("x", "int", required=True)]


def test_gravest_sources_come_first_with_their_reason(space, site, clock):
    space.add("good", site.serve("/good", "x\n1\n"), FIELDS, schedule="cron(0 6 * * *)", entitlement="ports")
    space.add("held", site.serve("/held", "y\n1\n"), FIELDS)
    space.add("old", site.serve("/old", "x\n1\n"), FIELDS, monitors={"stale_after": "1h"})
    space.cli("run", "good", "held")
    clock("2020-01-01T00:00:00Z")
    space.run("old")
    space.add("new", site.url, FIELDS)
    space.add("paused", site.url, FIELDS, schedule="rate(1 minute)")
    fleet.pause(Workspace.find(), "paused", by="ana", reason="the publisher is moving")

    done = space.cli("status")
    assert done.code == 0 and "1 held, 1 stale, 1 paused, 1 new, 1 healthy" in done.out
    assert "no scheduler is alive" in done.out and "Paused by ana: the publisher is moving" in done.out
    assert [line.split()[0] for line in done.out.splitlines()[-5:]] == ["held", "old", "paused", "new", "good"]
    assert [space.cli("status", *names, "--check").code for names in ([], ["good"], ["godo"])] == [1, 0, 2]

    (good,) = status.sources(Workspace.find(), ["good"])
    assert (good.cadence, good.entitlement, good.next_slot[11:16]) == ("cron(0 6 * * *)", "ports", "06:00")
    assert good.last_run == good.last_published and good.last_run["records"] == 1


def test_number_of_queries_does_not_grow_with_the_sources(space, site):
    def queries():
        workspace, statements = Workspace.find(), []
        event.listen(workspace.ledger.database.engine, "before_cursor_execute", lambda *_: statements.append(1))
        return len(status.sources(workspace)), len(statements)

    space.add("a", site.url, FIELDS, description="Counted once.")
    _, for_one = queries()
    for name in "bcd":
        space.add(name, site.url, FIELDS)
    assert queries() == (4, for_one)
