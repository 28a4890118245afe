import pytest

from catalog_crawler.crawling.secrets.bindings import overlap
from tests.crawling.helpers import FIELDS, published, refused

ARN = "aws:arn:aws:secretsmanager:eu-west-1:123456789012:secret:port/api"
BEARER = {"mode": "bearer", "secret": "env:KEY"}


def bind(space, **rules):
    space.write("policy.yaml", {"secrets": {"bindings": [{"secret": "env:KEY", **rules}]}})


def objection(space, auth):
    space.add("s", "https://api.port.example/", FIELDS, auth=auth, approve=False)
    return "" if (done := space.cli("approve", "s", "--by", "tests")).code == 0 else done.err


def test_approval_checks_owner_and_every_host(space):
    bind(space, owners=["others"])
    assert "auth.secret: env:KEY is bound to the owners [others], not tests" in objection(space, BEARER)
    bind(space, hosts=["port.example"], owners=["tests"])
    oauth2 = BEARER | {"mode": "oauth2", "client_id": "a", "token_url": "https://airport.example/token"}
    assert "not airport.example" in objection(space, oauth2)
    assert not objection(space, BEARER)


def test_a_later_binding_and_a_host_from_a_parameter_are_checked_at_use(space, site, monkeypatch):
    monkeypatch.setenv("KEY", "k")
    site.serve("/a", "n\n1\n")
    discovery = {"kind": "template", "params": {"host": {"values": ["127.0.0.1"]}}}
    space.add("s", f"http://{{host}}:{site.server_port}/a", FIELDS, auth=BEARER, discovery=discovery)
    bind(space, hosts=["port.example"])
    assert "not 127.0.0.1" in refused(space)
    assert not site.visits
    bind(space, hosts=["127.0.0.1"])
    assert published(space) == [1]


def test_secrets_that_need_a_binding(space):
    assert "workspace's own secret" in objection(space, BEARER | {"secret": "env:VAULT_TOKEN"})
    route = {"provider": "openai", "model": "m", "api_key": "env:KEY"}
    space.write("policy.yaml", {"models": {"routes": {"healing": route}}})
    assert "workspace's own secret" in objection(space, BEARER)
    space.write("policy.yaml", {"secrets": {"require_binding": True}})
    assert "has no binding" in objection(space, BEARER)


def test_other_spellings_are_the_same_secret(space):
    (space.home / "soft").symlink_to(key := space.write("schemas/key", "k"))
    (space.home / "hard").hardlink_to(key)
    for path in ("./schemas//key", "catalog/../schemas/key", key, "soft", "hard"):
        assert overlap("file:schemas/key", f"file:{path}", space.home)
    for bound, used, is_same in [
        ("file:schemas", "file:schemas/key", True),
        ("file:schemas/k", "file:schemas/key", False),
        ("aws:port/api", f"{ARN}-AbC123#key", True),
        (f"{ARN}-AbC123", ARN, True),
        ("aws:port/api", "aws:port/api-second", False),
        ("vault:kv/a#key", "vault:kv/a", True),
        ("vault:kv/a#key", "vault:kv/a#other", False),
    ]:
        assert overlap(bound, used, space.home) == is_same


@pytest.mark.parametrize("reference", ["vault:kv//a", "vault:kv/b/../a", "vault:kv/%61", "vault:kv/a/", "env:KEY "])
def test_loose_spellings_are_refused(space, reference):
    assert "not a reference" in objection(space, BEARER | {"secret": reference})
