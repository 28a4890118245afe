"""Searches everything that a run leaves behind for secrets."""

import json
import logging
from base64 import b64encode, urlsafe_b64encode
from urllib.parse import quote, quote_plus

import polars as pl


def spellings(secret):
    """As it is, URL-encoded, in JSON, and as base64 wherever in a longer text it starts."""
    forms = {secret, quote(secret), quote(secret, safe=""), quote_plus(secret), json.dumps(secret)[1:-1]}
    for skip in range(3):
        part = secret.encode()[skip:]
        forms |= {encode(part[: len(part) // 3 * 3]).decode() for encode in (b64encode, urlsafe_b64encode)}
    return {form.encode() for form in forms}


def leaks(space, secrets, caplog=None, *outputs, kept_in=()):
    """The places that hold one of the secrets: files of the workspace but `kept_in`, the log, and commands' output."""
    places = {f"output {n}": str(output).encode() for n, output in enumerate(outputs)}
    if caplog:
        places["log"] = "\n".join(map(logging.Formatter().format, caplog.records)).encode()
    for path in space.home.rglob("*"):
        name = str(path.relative_to(space.home))
        if path.is_file() and name not in kept_in:
            is_packed = path.suffix == ".parquet"
            places[name] = pl.read_parquet(path, glob=False).write_ndjson().encode() if is_packed else path.read_bytes()
    forms = {form for secret in secrets for form in spellings(secret)}
    return sorted(name for name, content in places.items() if any(form in content for form in forms))
