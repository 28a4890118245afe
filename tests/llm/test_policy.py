import pytest

from catalog_crawler.spec.errors import InvalidDocument
from catalog_crawler.spec.policy import Policy
from catalog_crawler.storage.workspace import Workspace


@pytest.mark.parametrize(
    ("route", "advice"),
    [
        ({"api_key": "sk-pasted"}, '"env:NAME"'),
        ({"base_url": "https://me:sk-pasted@models.example/v1"}, "no password"),
        ({"base_url": "https://models.example/v1?key=sk-pasted"}, "no password"),
        ({"base_url": "models.example"}, "HTTP or HTTPS"),
        ({"api_key": None}, "needs a key"),
        ({"provider": "bedrock"}, "needs a region"),
        ({"region": "eu-west-1"}, "bedrock only"),
        ({"timeout": "0s"}, "no time"),
    ],
)
def test_a_wrong_route_is_refused_without_repeating_a_key(space, route, advice):
    healing = {"provider": "openai", "model": "any", "api_key": "env:KEY"} | route
    space.write("policy.yaml", {"models": {"routes": {"healing": healing}}})
    with pytest.raises(InvalidDocument, match=advice) as raised:
        Workspace(space.home).policy()
    assert "sk-pasted" not in str(raised.value)


def test_a_budget_keeps_the_default_of_what_it_leaves_out():
    models = Policy.model_validate({"models": {"per_source_per_day": {"calls": 5}}}).models
    assert (models.per_source_per_day.calls, models.per_source_per_day.tokens) == (5, 200_000)
