"""Alerts on their way, to a real mail server and to webhooks."""

import email
import email.policy
import logging
import socket
import ssl
import threading
from contextlib import contextmanager

import pytest
import trustme
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from catalog_crawler.fleet.watching.verdicts import WHOLE, Case, Verdict, settle
from catalog_crawler.storage.database import now
from catalog_crawler.storage.outbox import Outbox
from tests.fleet.watching.support import depths

PASSWORD = "planted-mail-password"
ODD_TEXT = 'Saw "<!channel> <https://port.example|here> & ü\r\nBcc: other@port.example\r\n.\r\nNext step: none"'


@contextmanager
def mail_server(watch, tls="starttls"):
    authority, context, mails = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH), []
    authority.issue_cert("127.0.0.1").configure_cert(context)
    watch.space.write("ca.pem", authority.cert_pem.bytes())

    class Inbox:
        async def handle_DATA(self, server, session, envelope):  # noqa: N802
            mail = email.message_from_bytes(envelope.content, policy=email.policy.default)
            mails.append((envelope.rcpt_tos, mail))
            return "250 OK"

    def check(server, session, envelope, mechanism, login):
        return AuthResult(success=(login.login, login.password) == (b"alerts", PASSWORD.encode()), handled=False)

    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options = {"tls_context": context, "require_starttls": True, "auth_required": True}
    options = options if tls == "starttls" else {"ssl_context": context, "auth_require_tls": False}
    server = Controller(Inbox(), "127.0.0.1", port, authenticator=check, ready_timeout=60, **options)
    smtp = {"host": "127.0.0.1", "port": port, "tls": tls, "sender": "alerts@port.example", "ca": "file:ca.pem"}
    smtp |= {"username": "alerts", "password": "env:MAIL_PASSWORD"}
    watch.policy(owners={"tests": {"email": ["a@port.example", "b@port.example"]}}, alerts={"smtp": smtp})
    server.start()
    try:
        yield mails, smtp
    finally:
        server.stop()


def trouble(watch, text, source="depths"):
    workspace, verdict = watch.workspace, Verdict("rejects", {WHOLE: text}, "Look.")
    settle(workspace.ledger.database, workspace.policy(), Case(source, "tests", now()), [verdict], lambda _: True)


@pytest.mark.filterwarnings("ignore:Session.login_data")
@pytest.mark.parametrize("tls", ["starttls", "implicit"])
def test_mail_is_kept_while_its_login_is_refused(watch, monkeypatch, caplog, tls):
    monkeypatch.setenv("MAIL_PASSWORD", "planted-wrong-password")
    with mail_server(watch, tls) as (mails, _):
        trouble(watch, ODD_TEXT)
        assert watch.space.cli("alerts", "check").code == 1
        (waiting,) = watch.listed()["undelivered"]
        assert "it refused the login" in waiting["error"] and "planted" not in caplog.text
        monkeypatch.setenv("MAIL_PASSWORD", PASSWORD)
        assert watch.check()["delivered"] == 1
    ((recipients, mail),) = mails
    assert recipients == ["a@port.example", "b@port.example"] and mail["Bcc"] is None
    assert mail["Subject"] == "[catalog-crawler] depths: many rows were rejected"
    lines = mail.get_content().splitlines()
    assert mail.get_content_type() == "text/plain" and ODD_TEXT.replace("\r\n", "  ") in lines
    assert [line for line in lines if line.startswith("Next step")] == ["Next step: Look."]


def test_mail_server_that_is_not_trusted_gets_nothing(watch, monkeypatch):
    monkeypatch.setenv("MAIL_PASSWORD", PASSWORD)
    with mail_server(watch) as (mails, smtp):
        watch.policy(owners={"tests": {"email": "a@port.example"}}, alerts={"smtp": smtp | {"ca": None}})
        done = watch.space.cli("alerts", "test", "tests")
    assert done.code == 1 and "certificate is not trusted" in done.err and mails == []


def test_slack_gets_text_and_its_address_stays_secret(watch, monkeypatch, caplog):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setenv("SLACK", watch.receiver.serve("/services/planted-key", "no", status=500))
    watch.policy(owners={"tests": {"slack": "env:SLACK"}})
    trouble(watch, ODD_TEXT)
    watch.check()
    assert "HTTP 500" in str(watch.listed()) and "planted-key" not in f"{watch.listed()} {caplog.text}"
    (message,) = watch.alerts()
    assert "&lt;!channel&gt;" in message["text"] and "<" not in message["text"] and message["mrkdwn"] is False


def test_many_alerts_for_one_owner_are_one_message(watch, monkeypatch):
    monkeypatch.setenv("SLACK", watch.hook)
    watch.policy(owners={"tests": {"slack": "env:SLACK"}})
    for number in range(12):
        trouble(watch, "Too many.", f"source-{number}")
    assert watch.check()["delivered"] == 12
    (message,) = watch.alerts()
    assert all(f"source-{number}: " in message["text"] for number in range(12))


@pytest.mark.parametrize("status", [503, 302])
def test_next_run_delivers_what_was_kept_in_order(watch, monkeypatch, status):
    monkeypatch.setenv("TOKEN", "planted-token")
    watch.policy(owners={"tests": {"webhook": watch.hook, "webhook_token": "env:TOKEN"}})
    watch.receiver.serve("/hook", "no", status=status, headers={"Location": watch.receiver.serve("/login", "hello")})
    watch.add()
    assert watch.fail()["state"] == "failed"
    (refused,) = watch.alerts()
    assert watch.listed()["undelivered"][0]["attempts"] == 1
    watch.receiver.serve("/hook", "ok")
    watch.run(depths(3))
    opened, recovered = watch.alerts()
    assert opened == refused and recovered["event"] == "recovered" and watch.listed()["undelivered"] == []
    assert watch.receiver.visits[-1].headers["Authorization"] == "Bearer planted-token"


def test_alert_that_is_always_refused_blocks_no_other(watch):
    watch.receiver.routes["/hook"] = lambda visit: visit.reply("", 400 if b"refused" in visit.body else 200)
    trouble(watch, "Too many.", "refused")
    trouble(watch, "Too many.", "taken")
    watch.check()
    watch.check()
    assert [alert["source"] for alert in watch.listed()["undelivered"]] == ["refused"]


def test_claim_of_a_dead_process_runs_out(watch, monkeypatch):
    trouble(watch, "Too many.")
    outbox = Outbox(watch.workspace.ledger.database)
    with monkeypatch.context() as patch:
        patch.setattr("catalog_crawler.storage.outbox.CLAIM_SECONDS", -1)
        assert outbox.claim("tests", "webhook")
    claimed = outbox.claim("tests", "webhook")
    assert len(claimed) == 1 and watch.check()["delivered"] == 0


def test_slow_receiver_does_not_hold_up_other_sources(watch, monkeypatch):
    monkeypatch.setattr("catalog_crawler.fleet.watching.actions.TIMEOUT_SECONDS", 60)
    last_has_run, was_waiting = threading.Event(), []

    def slow(visit):
        was_waiting.append(last_has_run.wait(30))
        visit.reply("ok")

    watch.receiver.routes["/hook"] = slow
    watch.site.routes["/b"] = lambda visit: (last_has_run.set(), visit.reply(depths(3)))
    watch.add("a")
    watch.add("b")
    watch.space.cli("run", "--all", "-s", "CATALOG_CONCURRENT_SOURCES=1")
    assert was_waiting == [True] and watch.listed()["undelivered"] == []


def test_owner_with_no_channel(watch):
    watch.space.write("policy.yaml", {})
    watch.add()
    watch.fail()
    assert [incident["kind"] for incident in watch.listed()["incidents"]] == ["failed"]
    assert "404" in watch.space.cli("alerts", "list").out and watch.told() == []
    assert "No channel leads to" in watch.space.cli("alerts", "test", "tests").err

    watch.policy(owners={"desk": {"webhook": watch.hook}}, alerts={"fallback": "desk"})
    watch.run(depths(3))
    assert watch.space.cli("alerts", "test", "tests").code == 0
    assert watch.told() == [("recovered", "failed"), ("test", "test")]


@pytest.mark.parametrize(
    ("policy", "words"),
    [
        ({"owners": {"a": {"email": "a@port.example"}}}, "no mail server is named"),
        ({"owners": {"a": {"email": "a@port.example\nBcc: b@port.example"}}}, "not an e-mail address"),
        ({"owners": {"a": {"slack": "https://hooks.example/planted"}}}, "a secret is never written here"),
        ({"owners": {"a": {"webhook": "ftp://port.example/"}}}, "give an http(s) address"),
        ({"alerts": {"fallback": "nobody"}}, "no channel under owners"),
        ({"alerts": {"lineage": {}}}, "give either url or file"),
    ],
)
def test_policy_that_could_not_deliver_is_refused(space, policy, words):
    space.write("policy.yaml", policy)
    done = space.cli("alerts", "test", "a")
    assert done.code == 2 and words in done.err and "planted" not in done.err
