"""Contracts that come with the product."""

_CONTRACTS: dict[str, str] = {}


def built_in_contract(path: str) -> str | None:
    """Its YAML, by the path that it would have in a workspace."""
    return _CONTRACTS.get(path)
