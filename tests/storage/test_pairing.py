from tests.crawling.helpers import FIELDS, ROWS


def refusal(space):
    done = space.cli("run", "s")
    assert done.code and space.cli("doctor").code
    return done.out + done.err


def test_a_shared_ledger_with_local_zones_serves_one_home(site, space, postgres_url, monkeypatch, next_node):
    monkeypatch.setenv("CATALOG_LEDGER_URL", postgres_url)
    space.add("s", site.serve("/a", ROWS), FIELDS)
    assert space.run("s")["state"] == "published"
    with monkeypatch.context() as patch:
        patch.delenv("CATALOG_LEDGER_URL")
        assert "is on PostgreSQL" in refusal(space)
    next_node()
    assert f"{space.home}/data, not in" in refusal(space)


def test_half_a_configuration_is_refused(site, space, shared_storage, postgres, s3_server, monkeypatch):
    space.add("s", site.serve("/a", ROWS), FIELDS)
    assert space.cli("doctor").code == 0
    for name, value, said in (
        ("CATALOG_LEDGER_URL", "", "Set CATALOG_LEDGER_URL too"),
        ("CATALOG_LEDGER_URL", postgres.new_database(), "belongs to another ledger"),
        ("CATALOG_ZONES_URL", "", "the same CATALOG_ZONES_URL"),
        ("CATALOG_ZONES_URL", s3_server.new_zones(), "the same CATALOG_ZONES_URL"),
        ("CATALOG_ZONES_URL", "s3://no-such-bucket", "NoSuchBucket"),
        ("CATALOG_ZONES_URL", "s3://key:planted@bucket", "must look like s3://"),
    ):
        with monkeypatch.context() as patch:
            patch.setenv(name, value)
            assert said in (told := refusal(space)) and "planted" not in told
    assert not site.visits


def test_doctor_finds_zones_that_cannot_be_written(space, shared_storage, s3_server):
    assert space.cli("doctor").code == 0
    s3_server.fault = lambda method, path, carry_out: 403 if method == "PUT" else carry_out()
    (finding,) = space.cli("doctor", "--json").json
    assert finding["kind"] == "zones" and "their rights" in finding["message"]


def test_a_store_that_ignores_conditions_is_refused(space, shared_storage, s3_server):
    s3_server.fault = lambda method, path, carry_out: 200 if method == "PUT" else carry_out()
    assert "ignores If-None-Match" in space.cli("runs").err
