import logging
import re
import shutil
import sys
from datetime import UTC, datetime, timedelta
from email.policy import SMTP
from itertools import count

import pytest

from catalog_crawler.crawling.transports import mailbox_session
from tests.crawling.transports.dovecot import PASSWORD, Dovecot, Relay, mail
from tests.leaks import leaks
from tests.support import ROOT, Site, field

USERS = count()
BERTH = field("berth")
DEPTH = field("depth", "int", required=True)


def depths(berth, depth=1):
    return {"depths.csv": f"berth,depth\r\n{berth},{depth}\r\n"}


def param(name, kind="string"):
    return field(name, kind, extract={"strategy": "param"})


def days_ago(days):
    return datetime.now(UTC) - timedelta(days=days)


class Box:
    """One account, and the source that collects it."""

    def __init__(self, server, space, client, user):
        self.server, self.space, self.client, self.user = server, space, client, user

    def define(self, fields=(BERTH, DEPTH), *, url=None, discovery=None, auth=None, entry=None, **transport):
        self.space.add(
            "depths",
            url or f"imaps://127.0.0.1:{self.server.tls_port}",
            list(fields),
            transport={"ca": "env:MAIL_CA", **transport},
            auth=auth or {"mode": "password", "username": self.user, "secret": "env:MAIL_PASSWORD"},
            discovery={"kind": "listing", **(discovery or {})},
            **(entry or {}),
        )

    def put(self, *messages, folder="INBOX", at=None, flags=()):
        for message in messages:
            self.client.append(
                folder, message if isinstance(message, bytes) else message.as_bytes(policy=SMTP), flags, at
            )

    def flags(self, folder="INBOX"):
        self.client.select_folder(folder, readonly=True)
        found = self.client.get_flags(self.client.search())
        return [sorted(flag.decode() for flag in flags if flag != b"\\Recent") for flags in found.values()]

    def run(self, state):
        record = self.space.run("depths")
        assert record["state"] == state, record["diagnosis"]
        return record["diagnosis"]

    @property
    def berths(self):
        return [row["berth"] for row in self.space.export("depths")]


@pytest.fixture(scope="module")
def issuer():
    with Site() as started:
        yield started


@pytest.fixture(scope="module")
def server(program, issuer):
    with Dovecot(program("dovecot"), issuer.url + "/introspect") as started:
        yield started


@pytest.fixture(scope="module")
def old_server(program):
    """With neither TLS nor any extension."""
    with Dovecot(program("dovecot"), tls=False, more="imap_capability = IMAP4rev1") as started:
        yield started


def open_box(server, space, monkeypatch):
    monkeypatch.setenv("MAIL_CA", server.ca)
    monkeypatch.setenv("MAIL_PASSWORD", PASSWORD)
    monkeypatch.setattr("catalog_crawler.crawling.politeness._FIRST_BACKOFF_SECONDS", 0)
    user = f"user{next(USERS)}"
    with server.client(user) as client:
        yield Box(server, space, client, user)


@pytest.fixture
def box(server, space, monkeypatch):
    yield from open_box(server, space, monkeypatch)


@pytest.fixture
def old_box(old_server, space, monkeypatch):
    yield from open_box(old_server, space, monkeypatch)


@pytest.fixture
def relay(old_box):
    with Relay(old_box.server.port) as started:
        old_box.define(url=f"imap://127.0.0.1:{started.port}", allow_cleartext=True)
        yield started


def test_each_attachment_is_published_once_and_the_mail_is_untouched(box):
    box.define(
        [BERTH, DEPTH, *map(param, ("sender", "subject", "day")), param("sent", "timestamp")], subject=r"é (?P<day>\d)"
    )
    box.run("unchanged")
    box.put(mail(depths("A"), subject="Marée é 1"))
    box.run("published")
    box.run("unchanged")
    box.put(mail(depths("B"), subject="Marée é 2"), mail(depths("C"), subject="Other"))
    box.run("published")
    first, second = box.space.export("depths")
    about = {"sender": "reports@port.example", "subject": "Marée é 1", "day": "1", "sent": "2026-07-01T05:00:00Z"}
    assert first.items() >= about.items()
    assert (first["berth"], second["berth"]) == ("A", "B")
    assert box.flags() == [[], [], []]


def test_the_password_is_kept_nowhere_and_the_fixture_replays_offline(box, monkeypatch):
    box.define(after="mark_read")
    box.put(mail(depths("A")))
    done = box.space.crawl("depths", "-L", "DEBUG")
    assert done.code == 0, done.err
    assert box.flags() == [["\\Seen"]]
    assert box.space.cli("fixtures", "add", "depths").code == 0
    assert not leaks(box.space, [PASSWORD], None, done.err)
    shutil.rmtree(box.space.home / "data")
    monkeypatch.delenv("MAIL_PASSWORD")
    monkeypatch.setattr(mailbox_session.Session, "__init__", None)
    assert box.space.cli("fixtures", "test").out == "depths: passed, 1 row\n"


def test_only_the_real_sender_counts(box):
    box.define(sender=["reports@port.example", "@tides.example"], url=f"imap://127.0.0.1:{box.server.port}")
    senders = {
        "A": "REPORTS@port.example",
        "B": "Tides <any@tides.example>",
        "x": '"reports@port.example" <eve@evil.example>',
        "y": "reports@port.example.evil.example",
        "z": "any@nottides.example",
    }
    box.put(*(mail(depths(berth), sender=sender) for berth, sender in senders.items()))
    box.run("published")
    assert box.berths == ["A", "B"]


def test_mail_is_known_again_in_a_renumbered_folder(box):
    folder, first = "Relevés & 報告", mail(depths("A"))
    box.define(url=f"imaps://127.0.0.1:{box.server.tls_port}/{folder}")
    assert "no such folder, only INBOX" in box.run("failed")
    box.client.create_folder(folder)
    box.put(first, folder=folder, at=days_ago(1))
    box.run("published")
    box.client.delete_folder(folder)
    box.client.create_folder(folder)
    box.put(mail(depths("B")), first, folder=folder)
    box.run("published")
    assert box.berths == ["A", "B"]


def test_equal_headers_are_one_mail_only_with_equal_content(box):
    box.define()
    first, other = mail(depths("A")), mail(depths("B"))
    other.replace_header("Message-ID", first["Message-ID"])
    box.put(first, first, other)
    box.run("published")
    box.run("unchanged")
    assert box.berths == ["A", "B"]


def test_names_encodings_decorations_and_forwarded_mail(box, monkeypatch):
    monkeypatch.setattr(mailbox_session, "CHUNK_BYTES", 7)
    long_name = "../" + "é" * 60 + ".csv"
    outer = mail({long_name: "berth,depth\nA,1\n"})
    outer.add_attachment("berth,depth\nBé=,2\n", "csv", charset="latin-1", cte="quoted-printable", filename="b.csv")
    outer.add_attachment(b"GIF89a", "image", "gif", filename="logo.gif", disposition="inline", cid="<logo>")
    outer.add_attachment(b"0", "application", "pkcs7-signature", filename="smime.p7s")
    outer.add_attachment(mail(depths("C"), html="<p>Attached.</p>"))
    bare = b'Content-Type: text/csv; name="=?utf-8?B?5aCx5ZGKLmNzdg==?="\r\n\r\nberth,depth\r\nD,4\r\n'
    box.put(outer, bare)
    box.define([BERTH, DEPTH, param("file")], discovery={"match": "(?P<file>.+)"})
    box.run("published")
    found = {row["berth"]: row["file"] for row in box.space.export("depths")}
    assert found == {"A": long_name, "Bé=": "b.csv", "C": "depths.csv", "D": "報告.csv"}
    assert not list(box.space.home.parent.rglob("*é*"))


def test_a_large_attachment_arrives_whole(box):
    content = ("berth,depth\n" + "".join(f"{'B' * 90}{n},{n}\n" for n in range(25_000))).encode()
    box.define()
    box.put(mail({"depths.csv": content}))
    box.run("published")
    assert content in [path.read_bytes() for path in box.space.home.glob("data/raw/depths/*/*/0*")]


def test_mail_without_its_file_is_reported_and_blocks_nothing(box):
    box.define(discovery={"match": r"\.csv$"}, after="delete")
    box.put(mail({"depths.xlsx": "?"}, subject="New format"))
    assert re.search(r'no wanted attachment: "New format" from .*"depths.xlsx"', box.run("failed"))
    box.put(mail(depths("A")))
    assert "New format" in box.run("published")
    assert "New format" in box.space.cli("runs", "depths", "--json").json[0]["diagnosis"]
    assert box.run("unchanged") == "No file is new."
    assert box.flags() == [[]]


def test_the_age_limit_skips_nothing_after_downtime(box, clock):
    box.define(max_age="7d")
    box.put(mail(depths("too old")), at=days_ago(50))
    box.put(mail(depths("A")), at=days_ago(42))
    clock(days_ago(40).isoformat())
    box.run("published")
    box.put(mail(depths("B")), at=days_ago(30))
    box.put(mail(depths("rescued from spam")), at=days_ago(90))
    clock(days_ago(0).isoformat())
    box.run("published")
    assert sorted(box.berths) == ["A", "B", "rescued from spam"]


def test_the_age_limit_waits_for_a_first_good_run(box, clock, monkeypatch):
    box.define(max_age="7d")
    clock(days_ago(40).isoformat())
    with monkeypatch.context() as outage:
        outage.delenv("MAIL_PASSWORD")
        box.run("failed")
    box.put(mail(depths("A")), at=days_ago(30))
    clock(days_ago(0).isoformat())
    box.run("published")


def test_links_are_followed_once_per_mail(box, site):
    def announcement():
        html = f'<a href="{site.url}/depths.csv?a=1&amp;b=2">Get it</a> <a href="{site.url}/unsubscribe?t=own">Stop</a>'
        return mail(text=f"Get it ({site.url}/depths.csv).", html=html)

    box.define(take="links", discovery={"match": r"/depths\.csv"}, after="mark_read")
    site.serve("/depths.csv", depths("A")["depths.csv"])
    box.put(announcement())
    assert "allow_private_hosts" in box.run("failed")
    box.space.write("policy.yaml", {"allow_private_hosts": ["127.0.0.1"]})
    box.run("published")
    box.run("unchanged")
    site.serve("/depths.csv", depths("B")["depths.csv"])
    box.put(announcement(), announcement())
    assert "A later mail has the same link" in box.run("published")
    assert box.berths == ["A", "B"]
    assert [visit.path for visit in site.pages_visited] == ["/depths.csv?a=1&b=2"] * 2
    assert box.flags() == [["\\Seen"]] * 3
    assert not any("Authorization" in visit.headers for visit in site.visits)
    assert not leaks(box.space, ["unsubscribe"])


def test_links_need_a_match(box):
    box.define(take="links", entry={"approve": False})
    steps = [box.space.cli("approve", "depths", "--by", "tests"), box.space.cli("run", "depths")]
    assert "say which links are wanted" in "".join(done.err + done.out for done in steps)


def test_mail_is_deleted_only_once_all_its_files_are_published(box):
    box.define(after="delete", subject="Depths")
    box.put(mail(subject="Someone else's"), flags=["\\Deleted"])
    box.put(mail(depths("A") | {"more.csv": "berth,depth\nB,deep\n"}))
    box.run("quarantined")
    box.define([BERTH, field("depth")], after="delete", subject="Depths", entry={"schema_ref": "depths@v2"})
    assert len(box.space.cli("preview", "depths", "--format", "jsonl").rows) == 2
    assert box.flags() == [["\\Deleted"], []]
    box.run("published")
    assert box.flags() == [["\\Deleted"]]


def test_mail_that_is_passed_over_stays(box):
    box.define(after="move", move_to="Déjà lu", discovery={"newest": 1})
    box.put(mail(depths("A")), at=days_ago(1))
    box.put(mail(depths("B")))
    box.run("published")
    assert (box.berths, box.flags(), box.flags("Déjà lu")) == (["B"], [[]], [[]])


def test_a_failure_to_move_is_caught_up(box):
    box.define(after="move", move_to="../no")
    box.put(mail(depths("A")))
    assert "after: move failed" in box.run("published")
    assert box.flags() == [[]]
    box.define(after="move", move_to="Done")
    box.run("unchanged")
    assert (box.berths, box.flags(), box.flags("Done")) == (["A"], [], [[]])


def test_nothing_is_deleted_where_other_mail_could_go_too(old_box):
    old_box.define(url=f"imap://127.0.0.1:{old_box.server.port}", allow_cleartext=True, after="delete")
    old_box.put(mail(depths("A")))
    assert "lacks UIDPLUS" in old_box.run("published")
    assert old_box.flags() == [[]]


def test_a_server_with_neither_sasl_nor_move(old_box, relay, monkeypatch):
    monkeypatch.setenv("MAIL_PASSWORD", "ascii-only")
    relay.meddle = lambda data: data.replace(b" AUTH=PLAIN", b"").replace(b"IMAP4rev1", b"IMAP4rev1 UIDPLUS")
    old_box.define(url=f"imap://127.0.0.1:{relay.port}", allow_cleartext=True, after="move", move_to="Done")
    old_box.put(mail(depths("A")))
    old_box.put(mail(), flags=["\\Deleted"])
    old_box.run("published")
    assert f'LOGIN "{old_box.user}"'.encode() in b"".join(relay.sent)
    assert (old_box.flags(), old_box.flags("Done")) == ([["\\Deleted"]], [[]])


def test_no_password_is_sent_in_clear_unasked(old_box, relay):
    old_box.define(url=f"imap://127.0.0.1:{relay.port}")
    assert "allow_cleartext" in old_box.run("failed")
    assert not re.search(b"AUTHENTICATE|LOGIN", b"".join(relay.sent))


@pytest.mark.parametrize("scheme", ["imaps", "imap"])
def test_an_unknown_authority_is_refused(box, old_server, monkeypatch, scheme):
    monkeypatch.setenv("MAIL_CA", old_server.ca)
    box.define(url=f"{scheme}://127.0.0.1:{box.server.tls_port if scheme == 'imaps' else box.server.port}")
    assert "certificate is not trusted" in box.run("failed")


@pytest.mark.parametrize("hangs_up", [False, True])
def test_a_wrong_password_is_sent_once(old_box, relay, monkeypatch, caplog, hangs_up):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setenv("MAIL_PASSWORD", "wrong-5e1d")
    relay.meddle = lambda data: None if hangs_up and b"AUTHENTICATIONFAILED" in data else data
    diagnosis = old_box.run("failed")
    assert ("during the login" if hangs_up else "env:MAIL_PASSWORD") in diagnosis
    assert b"".join(relay.sent).count(b"AUTHENTICATE") == 1
    assert "wrong-5e1d" not in diagnosis + caplog.text


@pytest.mark.parametrize("cut_at", [b"* SEARCH", b"BODYSTRUCTURE", b"BODY[2]"])
def test_a_cut_transfer_fails_and_a_passing_one_is_retried(old_box, relay, cut_at):
    old_box.put(mail(depths("A")))
    relay.meddle = lambda data: None if cut_at in data else data
    assert "could not be fetched" in old_box.run("failed")
    cuts = [None]
    relay.meddle = lambda data: cuts.pop() if cut_at in data and cuts else data
    old_box.run("published")
    assert old_box.berths == ["A"]


def test_a_mail_that_goes_in_mid_transfer_is_missing(old_box, relay, monkeypatch):
    def expunge_after_the_first_chunk(data):
        if b"BODY[2]<0>" in data:
            old_box.client.select_folder("INBOX")
            old_box.client.delete_messages([1])
            old_box.client.expunge()
        return data

    monkeypatch.setattr(mailbox_session, "CHUNK_BYTES", 20)
    old_box.put(mail(depths("A", 12345678)))
    relay.meddle = expunge_after_the_first_chunk
    assert "has left the folder" in old_box.run("failed")


def test_an_unreadable_answer_is_not_an_empty_folder(old_box, relay):
    old_box.put(mail(depths("A")))
    relay.meddle = lambda data: re.sub(rb"BODYSTRUCTURE \(.*\)\)", b'BODYSTRUCTURE ("text"))', data)
    assert "not valid IMAP" in old_box.run("failed")


def test_a_missing_extra_says_what_to_install(box, monkeypatch):
    box.define()
    monkeypatch.setitem(sys.modules, "imapclient", None)
    assert "catalog-crawler[mail]" in box.run("failed")


@pytest.mark.parametrize(
    ("good", "state"), [("token-9b2c-1", "published"), ("token-9b2c-2", "published"), ("", "failed")]
)
def test_xoauth2_renews_a_refused_token_once(box, issuer, monkeypatch, caplog, good, state):
    def introspect(visit):
        is_good = good and f"token={good}" in visit.body.decode()
        visit.reply({"active": "true" if is_good else "false", "username": box.user}, 200, json)

    caplog.set_level(logging.DEBUG)
    numbers, json = count(1), {"Content-Type": "application/json"}
    issuer.routes["/introspect"] = introspect
    issuer.routes[f"/{box.user}"] = lambda visit: visit.reply(
        {"access_token": f"token-9b2c-{next(numbers)}", "token_type": "Bearer", "expires_in": 3600}, 200, json
    )
    monkeypatch.setenv("CLIENT_SECRET", "client-9b2c")
    client = {"token_url": f"{issuer.url}/{box.user}", "client_id": "collector", "secret": "env:CLIENT_SECRET"}
    box.define(auth={"mode": "xoauth2", "username": box.user, **client})
    box.put(mail(depths("A")))
    diagnosis = box.run(state)
    assert state == "published" or "env:CLIENT_SECRET" in diagnosis
    assert next(numbers) == (2 if good.endswith("1") else 3)
    assert not leaks(box.space, ["client-9b2c", "token-9b2c"], caplog)


def test_the_examples_in_the_docs_work(box, site, monkeypatch):
    page = (ROOT / "docs/mailboxes.md").read_text(encoding="utf-8")
    for path, text in re.findall(r"```yaml\n# (\S+)\n(.*?)```", page, re.DOTALL):
        server = f'"imaps://127.0.0.1:{box.server.tls_port}/INBOX"\n  ca: env:MAIL_CA'
        text = text.replace("imaps://mail.example/INBOX", server).replace("feeds@analytics.example", box.user)
        box.space.write(path, text + ("politeness: {max_rps: 5000}\n" if path.startswith("catalog") else ""))
    approved = box.space.cli("approve", "--all", "--by", "tests")
    assert approved.code == 0, approved.err
    box.put(mail({"depths.csv": "berth,depth_m\nA,12.4\n"}, subject="Berth depths 2026-07-01"))
    assert box.space.run("berth-depths")["state"] == "published"
    (row,) = box.space.export("berth-depths")
    assert (row["day"], row["depth_m"], row["received"][:4]) == ("2026-07-01", "12.40", f"{days_ago(0):%Y}")
