import json
import stat

import pytest

from tests.crawling.flows.entries import DEPTHS, LOGIN, NAME, SHORT, add, failure, published
from tests.portal import PASSWORD, USER, Portal
from tests.support import css

pytestmark = pytest.mark.usefixtures("chromium")

REPORT = """
nodes:
  report:
    actions:
      - {do: click, target: {role: button, name: Choose a day}}
      - {do: click, target: {role: button, name: "{day}", within: {role: dialog}}, expect: {gone: {role: dialog}}}
      - {do: download, target: {text: Download CSV}}
"""
DAYS = {"discovery": {"kind": "template", "params": {"day": {"period": "day"}}}, "timezone": "UTC"}
ONE_DAY = REPORT.replace("{day}", "2026-07-09")


def files_with(space, text):
    return [path for path in space.home.rglob("*") if path.is_file() and text.encode() in path.read_bytes()]


def test_login_date_picker_and_download(space, portal, monkeypatch):
    add(space, f"{portal.url}/reports", LOGIN + REPORT, DEPTHS, "csv", **DAYS)
    done = space.crawl(NAME, "-a", "window=2026-07-01/2026-07-02", "-L", "DEBUG")
    assert done.code == 0, done.err[-3000:]
    assert [(row["day"], row["depth"]) for row in space.export(NAME)] == [
        ("2026-07-01", "12.50"),
        ("2026-07-01", "9.01"),
        ("2026-07-02", "12.50"),
        ("2026-07-02", "9.02"),
    ]
    assert PASSWORD not in done.err

    # The next run is let in by the state that was kept, and finds the day that it has already.
    assert space.run(NAME, "--window", "2026-07-02")["state"] == "unchanged"
    assert portal.logins == [(USER, PASSWORD)]
    (session,) = portal.sessions
    (state,) = files_with(space, session)
    assert state.parent.name == "private"
    assert stat.S_IMODE(state.stat().st_mode) == 0o600
    assert json.loads(state.read_text())["format_version"] == 1
    assert not files_with(space, PASSWORD)

    monkeypatch.setenv("CATALOG_BROWSER", "/no/browser")
    assert space.cli("fixtures", "add", NAME).code == 0
    assert "passed, 4 rows" in space.cli("fixtures", "test", NAME).out
    assert space.cli("reprocess", NAME).code == 0
    assert len(space.export(NAME)) == 4


def test_a_wrong_password_is_tried_once_and_shows_nowhere(space, portal, monkeypatch):
    monkeypatch.setenv("PORTAL_PASSWORD", "mistaken")
    flow = LOGIN + ONE_DAY.replace("  report:", "  report:\n    retry: 2")
    add(space, f"{portal.url}/reports", flow, DEPTHS, "csv", timeout=SHORT)
    assert "Step 5 (login: Check that" in (diagnosis := failure(space))
    assert "seems to be refused" in diagnosis
    assert "was not tried again" in failure(space)
    assert portal.logins == [(USER, "mistaken")]
    assert not files_with(space, "mistaken")


def test_a_secret_is_not_typed_on_another_origin(space, portal):
    with Portal() as other:
        portal.serve("/reports", "", status=302, headers={"Location": f"{other.url}/login"})
        add(space, f"{portal.url}/reports", LOGIN + ONE_DAY, DEPTHS, "csv")
        assert f"The field is on {other.url}, which the entry does not name" in failure(space)
        assert not other.logins


def test_a_flow_that_starts_at_the_login_page_and_fetches_without_the_browser(space, portal):
    flow = """
resources: {files: {url: "URL/report.csv?day=2026-07-03", render: false, user_agent: depth-reader}}
nodes:
  home: {check: {text: Daily reports}, emit: [titles]}
  file: {resource: files}
"""
    titles = {"container": "html", "fields": {"title": {"extract": css("title", "h1")["extract"]}}}
    add(
        space,
        f"{portal.url}/login",
        LOGIN + flow.replace("URL", portal.url),
        DEPTHS,
        "csv",
        artifacts={"titles": titles},
    )
    assert published(space, "depth") == ["12.50", "9.03"]
    assert portal.visits[-1].headers["User-Agent"] == "depth-reader"
    assert len(portal.logins) == 1


def test_a_retry_logs_in_again_and_repeats_the_parents_actions(space, portal):
    flow = """
nodes:
  chosen:
    actions:
      - {do: click, target: {role: button, name: Choose a day}}
      - {do: click, target: {role: button, name: "2026-07-09"}}
  file:
    parents: [chosen]
    retry: 1
    actions: [{do: download, target: {text: Download CSV}}]
"""
    report = portal.routes["/report.csv"]

    def after_the_session_ends(visit):
        portal.routes["/report.csv"] = report
        portal.sessions.clear()
        report(visit)

    portal.routes["/report.csv"] = after_the_session_ends
    add(space, f"{portal.url}/reports", LOGIN + flow, DEPTHS, "csv", timeout=SHORT)
    assert published(space, "depth") == ["12.50", "9.09"]
    assert len(portal.logins) == 2
