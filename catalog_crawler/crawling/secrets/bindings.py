"""The policy's say on who uses a secret, and where it goes."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import urlsplit

from catalog_crawler.crawling.secrets.stores import path_of
from catalog_crawler.spec.entry import Entry
from catalog_crawler.spec.errors import listed
from catalog_crawler.spec.placeholders import PLACEHOLDER
from catalog_crawler.spec.policy import Policy, is_within

# They open whole stores, so they would open every bound secret in them.
_VAULT_KEYS = ("env:VAULT_TOKEN", "file:~/.vault-token")
_AWS_KEYS = ("env:AWS_SECRET_ACCESS_KEY", "env:AWS_SESSION_TOKEN", "file:~/.aws")
_ASK = "Ask who keeps policy.yaml."


def hosts_of(entry: Entry) -> list[str]:
    """Where its credentials go. A host that a parameter fills in is left to be checked when it is requested."""
    address = getattr(entry.transport, "endpoint", None) or entry.transport.address
    hosts = [urlsplit(PLACEHOLDER.sub("*", url)).hostname for url in (address, *entry.auth.login_urls)]
    return [host for host in hosts if host and "*" not in host]


def objection(reference: str, entry: Entry, policy: Policy, home: Path, hosts: Iterable[str] = ()) -> str | None:
    """Why the entry may not use the secret with its own hosts and these, if it may not."""
    bindings = [binding for binding in policy.secrets.bindings if overlap(binding.secret, reference, home)]
    reserved = [*policy.own_secrets, *_VAULT_KEYS, *(() if entry.auth.mode == "aws" else _AWS_KEYS)]
    if not bindings and any(overlap(other, reference, home) for other in reserved):
        return f"{reference} is the workspace's own secret, which an entry may use only under a binding. {_ASK}"
    if not bindings and policy.secrets.require_binding:
        return f"{reference} has no binding, and the policy requires one. {_ASK}"
    for binding in bindings:
        if binding.owners is not None and entry.owner not in binding.owners:
            return f"{reference} is bound to the owners [{listed(binding.owners)}], not {entry.owner}. {_ASK}"
        for host in (*hosts_of(entry), *hosts):
            if binding.hosts is not None and not any(is_within(host, allowed) for allowed in binding.hosts):
                return f"{reference} is bound to the hosts [{listed(binding.hosts)}], not {host}. {_ASK}"
    return None


def overlap(bound: str, used: str, home: Path) -> bool:
    """Whether reading `used` could give away `bound`, however either is spelt."""
    (store, _, ours), (other_store, _, theirs) = bound.partition(":"), used.partition(":")
    if store != other_store:
        return False
    if store == "file":
        path, other = path_of(ours, home), path_of(theirs, home)
        return other.is_relative_to(path) or _is_same_file(path, other)
    (name, _, key), (other_name, _, other_key) = ours.partition("#"), theirs.partition("#")
    is_same = bool(_aws_names(name) & _aws_names(other_name)) if store == "aws" else name == other_name
    return is_same and (key == other_key or not key or not other_key)


def _is_same_file(path: Path, other: Path) -> bool:
    try:
        return os.path.samefile(path, other)  # noqa: PTH121
    except OSError:
        return False


def _aws_names(name: str) -> set[str]:
    """An ARN ends in the secret's name, with or without six random characters."""
    _, is_arn, last = name.rpartition(":")
    return {last, re.sub(r"-[A-Za-z0-9]{6}$", "", last)} if is_arn else {name}
