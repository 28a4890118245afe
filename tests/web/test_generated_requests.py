"""Requests that schemathesis makes up from the OpenAPI document. CATALOG_API_EXAMPLES asks for more of them."""

import os
import socket
from itertools import cycle

import pytest
import requests
import schemathesis
from hypothesis import HealthCheck, Phase, given, seed, settings, strategies
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance

from catalog_crawler.operations.sampling import Sampler
from catalog_crawler.spec.errors import FetchFailed
from tests.web.world import API, as_role, requests_about

EXAMPLES = int(os.environ.get("CATALOG_API_EXAMPLES", "3"))


@pytest.fixture
def offline(monkeypatch):
    """A made-up address is neither looked up nor asked."""
    replay = Sampler.run

    def refuse(*_, **__):
        raise socket.gaierror("These tests have no network.")

    def only_replay(sampler, source, recording=None):
        if recording is None:
            raise FetchFailed("These tests have no network.")
        return replay(sampler, source, recording)

    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr(socket.socket, "connect", refuse)
    monkeypatch.setattr(Sampler, "run", only_replay)


def test_no_request_gets_a_server_error(world, offline):
    client, in_order, sent, faults = as_role(world.app, "admin"), requests_about(world.shown), [], []
    schema = schemathesis.openapi.from_dict(client.get(f"{API}/openapi.json").json())
    # Else nearly every request would end at a name that is not there.
    turns = cycle([True, True, False])

    def ask(route, case):
        if next(turns) and route != "DELETE /tokens/{token}":
            case.path_parameters = in_order[route][0]
        try:
            options = case.as_transport_kwargs(base_url="http://testserver")
            request = requests.Request(**{k: v for k, v in options.items() if k != "verify"}).prepare()
        except (ValueError, TypeError, schemathesis.errors.InvalidSchema):
            return
        answer = client.request(case.method, request.url, content=request.body, headers=dict(request.headers))
        sent.append(route)
        try:
            case.validate_response(answer, checks=[not_a_server_error, response_schema_conformance])
        except schemathesis.core.failures.FailureGroup as failed:
            faults.append((route, request.url, request.body, [str(one)[:300] for one in failed.exceptions]))

    for route in in_order:
        method, path = route.split()
        made_up = strategies.one_of(
            *(schema[API + path][method].as_strategy(generation_mode=m) for m in GenerationMode)
        )
        rules = settings(max_examples=EXAMPLES, deadline=None, database=None, phases=[Phase.generate])
        rules = settings(rules, suppress_health_check=list(HealthCheck))
        seed(11)(rules(given(route=strategies.just(route), case=made_up)(lambda route, case: ask(route, case))))()
    assert faults == []
    assert set(sent) == set(in_order)
    print(len(sent), "requests")
