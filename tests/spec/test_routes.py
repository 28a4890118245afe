import re

import pytest

from tests.support import ROOT, field

TERMS = {"grant": {"owners": ["tests"]}, "budget": {"per_day": 10}}
ZYTE = {"kind": "zyte", "api_key": "env:NO_SUCH_KEY", "url": "http://127.0.0.1:1/v1", **TERMS}
POOL = {"kind": "proxy", "tier": "isp", "proxies": [{"url": "http://127.0.0.1:1", "country": "de"}], **TERMS}
DATASET = ZYTE | {"kind": "bright_data_dataset", "dataset_id": "gd_1"}


def checked(space, route, unblocking=None, name="paid", url="http://127.0.0.1:1/d.csv"):
    space.write("policy.yaml", {"unblocking": {"routes": {name: route}}})
    space.add("s", url, [field("n")], approve=False, unblocking={"routes": ["paid"]} | (unblocking or {}))
    done = space.cli("check")
    return done.code, done.out + done.err


@pytest.mark.parametrize(
    ("route", "unblocking", "words"),
    [
        (ZYTE, {"routes": ["direct", "payd"]}, 'defines no route "payd". Did you mean "paid"?'),
        (ZYTE | {"grant": {}}, {}, "granted neither to s nor to its owner, tests"),
        ({key: value for key, value in ZYTE.items() if key != "budget"}, {}, "budget"),
        (ZYTE | {"api_key": "hunter2"}, {}, "a secret is never written here"),
        (POOL | {"proxies": [{"url": "http://me:hunter2@127.0.0.1:1"}]}, {}, "no user name, password or query"),
        (POOL | {"proxies": [{"url": "socks5://127.0.0.1:1"}]}, {}, "starts with http:// or https://"),
        (POOL | {"username": "me-{city}"}, {}, "{city} is not filled"),
        (POOL | {"username": "me-{country}"}, {}, "Set unblocking.country"),
        (POOL, {"country": "pt"}, "no proxy in pt"),
        (POOL, {"country": "Portugal"}, "two letters"),
        (DATASET, {}, "Set container: json"),
    ],
)
def test_check_tells_what_is_wrong_with_a_route(space, route, unblocking, words):
    code, said = checked(space, route, unblocking)
    assert code == 2 and words in said and "hunter2" not in said


def test_built_in_names_and_other_transports_are_refused(space):
    assert "is built in" in checked(space, ZYTE, name="browser")[1]
    assert "Routes are for HTTP sources" in checked(space, ZYTE, url="ftp://127.0.0.1:1/d.csv")[1]


def test_doctor_looks_for_a_routes_secret_and_extra(space, monkeypatch):
    assert checked(space, ZYTE)[0] == 0
    monkeypatch.setattr("catalog_crawler.operations.doctor.find_spec", lambda name: None)
    done = space.cli("doctor")
    assert done.code and all(words in done.out + done.err for words in ("NO_SUCH_KEY", "catalog-crawler[zyte]"))


def test_the_examples_in_the_manual_are_valid(space):
    manual = (ROOT / "docs/unblocking.md").read_text(encoding="utf-8")
    examples = re.findall(r"```yaml\n# (\S+)\n(.*?)```", manual, re.DOTALL)
    for path, text in examples:
        space.write(path, text)
    for ref in re.findall(r"schema_ref: (\S+)", manual):
        space.write(f"schemas/{ref}.yaml", {"schema": ref, "fields": [field("berth")]})
    done = space.cli("check")
    assert (done.code, len(examples)) == (0, manual.count("```yaml")), done.out + done.err
