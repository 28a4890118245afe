"""Logs and fault reports of crawls that share a process."""

import gzip
import io
import json
import logging

import pytest
import sentry_sdk

from catalog_crawler.crawling import faults, logs
from catalog_crawler.engine.extraction import Extraction
from catalog_crawler.engine.run import Run
from tests.support import Site, field

SECRET = "planted-api-key-0123456789"


def test_each_line_has_the_trace_of_its_own_run_also_from_a_reading_thread(space, site, monkeypatch):
    read = Extraction.read

    def telling(self, files):
        logging.getLogger("reader").warning("%s\nread", self.plan.source.name)
        yield from read(self, files)

    monkeypatch.setattr(Extraction, "read", telling)
    handler = logging.StreamHandler(written := io.StringIO())
    handler.setFormatter(logs.JsonFormatter())
    monkeypatch.setattr(logging.getLogger("reader"), "handlers", [handler])
    for name in "abcd":
        space.add(name, site.serve(f"/{name}", "x\n1\n"), [field("x", "int")])
    run_of = {record["source"]: record["run_id"] for record in space.cli("run", "--all", "--json").json}
    lines = [json.loads(line) for line in written.getvalue().splitlines()]
    assert {line["source"] for line in lines} == set("abcd")
    for line in lines:
        run_id = run_of[line["message"][0]]
        assert (line["run_id"], line["trace_id"]) == (run_id, run_id.replace("-", ""))


def test_scrapy_crawl_logs_json_and_alerts_before_it_exits(space, site, monkeypatch):
    space.write("policy.yaml", {"owners": {"tests": {"webhook": site.serve("/hook", "ok")}}})
    space.add("gone", f"{site.url}/gone", [field("x")])
    monkeypatch.setenv("CATALOG_LOG_FORMAT", "json")
    done = space.crawl("gone")
    *logged, verdict = done.err.splitlines()
    assert done.code == 1 and verdict.startswith("gone: failed")
    assert len(logged) > 10 and all(len(json.loads(line)["trace_id"]) == 32 for line in logged)
    assert json.loads(site.visits[-1].body)["summary"] == "gone: a run failed"


@pytest.mark.parametrize("message", [f"bad key {SECRET}", "bad http://ana:planted@port.example/a?key=planted"])
def test_fault_in_our_code_reaches_sentry_tagged_and_scrubbed(space, site, monkeypatch, message):
    def faulty(*_):
        raise KeyError(message)

    with Site() as sentry:
        sentry.serve("/api/1/envelope/", "{}")
        monkeypatch.setenv("SENTRY_DSN", sentry.url.replace("//", "//public@") + "/1")
        monkeypatch.setattr("sentry_sdk.transport.brotli", None)
        monkeypatch.setenv("KEY", SECRET)
        auth = {"mode": "api_key", "header": "X-Key", "secret": "env:KEY"}
        space.add("depths", site.serve("/depths", "x\n1\n"), [field("x", "int")], auth=auth)
        space.add("gone", f"{site.url}/gone", [field("x")])
        monkeypatch.setattr(Run, "count_records", faulty)
        try:
            record, _ = space.cli("run", "--all", "--json").json
            sentry_sdk.flush(60)
        finally:
            sentry_sdk.get_client().close()
            sentry_sdk.get_global_scope().set_client(None)
            faults._start.cache_clear()
    bodies = [gzip.decompress(v.body) if v.headers["Content-Encoding"] == "gzip" else v.body for v in sentry.visits]
    (event,) = [json.loads(body.splitlines()[2]) for body in bodies if b'"type":"event"' in body]
    assert event["tags"] == {
        "source": "depths",
        "run_id": record["run_id"],
        "trace_id": logs.trace_of(record["run_id"], None),
    }
    # The frames around the fault quote this file, which has the secret in it.
    for frame in (f for value in event.get("exception", {}).get("values", ()) for f in value["stacktrace"]["frames"]):
        assert "vars" not in frame
        frame.clear()
    assert "KeyError" in str(event) and "planted" not in str(event)
    assert all("sentry-trace" not in visit.headers for visit in site.visits)


def test_incoming_trace_is_read_only_if_it_is_well_formed():
    trace = "4bf92f3577b34da6a3ce929d0e0e4736"
    assert logs.trace_id_in(f"00-{trace}-00f067aa0ba902b7-01") == trace == logs.trace_of("any", trace)
    assert logs.trace_id_in(f"00-{'0' * 32}-00f067aa0ba902b7-01") is logs.trace_id_in("x\ny") is None
