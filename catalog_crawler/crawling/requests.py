"""The requests that an entry's transport describes."""

import hashlib
import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import parse_qs, quote, urlencode, urlsplit

from w3lib.url import add_or_replace_parameter

from catalog_crawler.spec.placeholders import PLACEHOLDER, Period, Value, filled, filled_json
from catalog_crawler.spec.transport import Http, Transport

# The referrer of an address that stood in another source's rows.
COLLECTED = "collected"
# The referrer of a further address that the entry names, or that one of its private pages gave.
WRITTEN = "written"


@dataclass(frozen=True)
class Ask:
    """What is asked for, apart from headers and cookies."""

    url: str
    method: str = "GET"
    form: dict[str, str] | None = None
    json_body: Any = None
    text_body: str | None = None
    # The page that gave this address, if the entry did not.
    referrer: str | None = None
    # These go to the raw file, which explains them.
    values: dict[str, str | None] = field(default_factory=dict)
    item: str = ""
    stamp: str | None = None
    period: str | None = None
    # Headers that make it conditional on a version that is published already.
    validators: dict[str, str] = field(default_factory=dict)
    # Its headers count, and they can change while the body does not, so "not modified" is no answer.
    needs_headers: bool = False
    # For a flow: the parameters before they became text, and how one of its resources is asked.
    given: Mapping[str, Value] = field(default_factory=dict)
    own_origin: str | None = None
    cookies: dict[str, str] = field(default_factory=dict, repr=False)
    user_agent: str | None = None
    timeout: float | None = None

    @classmethod
    def of(cls, transport: Transport, values: Mapping[str, Value], collected: Collection[str] = ()) -> "Ask":
        """`collected` names the values that the entry's author did not write."""
        texts: dict[str, str | None] = {name: str(value) for name, value in values.items()}
        period = next((v.label for v in values.values() if isinstance(v, Period) and v.end != v.start), None)
        if whole := PLACEHOLDER.fullmatch(transport.address):
            url, referrer = str(values[whole["name"]]), COLLECTED if whole["name"] in collected else None
        else:
            url = filled(transport.address, values, lambda name, text: quote(text, "" if name in collected else "/"))
            referrer = None
        # By place rather than by name, so that renaming a parameter does not make every file new.
        written = transport.address + json.dumps(transport.bodies)
        placed = [match["name"] for match in PLACEHOLDER.finditer(written) if match["name"] in values]
        item = "&".join(quote(str(values[name]), "") for name in dict.fromkeys([*placed, *values]))
        ask = cls(url, referrer=referrer, values=texts, item=item, period=period, given=values)
        if not isinstance(transport, Http) or not (transport.bodies or transport.method):
            return ask
        form, text = filled(transport.form, values), filled(transport.body, values)
        json_body = filled_json(transport.json_body, values)
        return replace(ask, method=transport.method or "POST", form=form, json_body=json_body, text_body=text)

    def with_parameter(self, name: str, value: Any) -> "Ask":
        """Where the request has a place for it already; else in the body, or else in the query."""
        values = {name: value}
        if any(match["name"] == name for match in PLACEHOLDER.finditer(self.url + self._written_body)):
            url = filled(self.url, values, lambda _, text: quote(text, ""))
            form, text = filled(self.form, values), filled(self.text_body, values)
            return replace(self, url=url, form=form, json_body=filled_json(self.json_body, values), text_body=text)
        is_in_query = name in parse_qs(urlsplit(self.url).query, keep_blank_values=True)
        if self.form is not None and (name in self.form or not is_in_query):
            return replace(self, form=self.form | {name: str(value)})
        if isinstance(self.json_body, dict) and (name in self.json_body or not is_in_query):
            return replace(self, json_body=with_member(self.json_body, name, value))
        return replace(self, url=add_or_replace_parameter(self.url, name, str(value)))

    @property
    def _written_body(self) -> str:
        return json.dumps([self.form, self.json_body, self.text_body])

    @property
    def body(self) -> bytes:
        if self.form is not None:
            return urlencode(self.form).encode()
        return ((self.text_body or "") if self.json_body is None else json.dumps(self.json_body)).encode()

    @property
    def content_type(self) -> str | None:
        if self.form is not None:
            return "application/x-www-form-urlencoded"
        return None if self.json_body is None else "application/json"

    @property
    def key(self) -> str:
        return hashlib.sha256(f"{self.method} {self.url} ".encode() + self.body).hexdigest()[:32]


def validators_from(headers: Mapping[str, str]) -> dict[str, str]:
    """What to send so that a response with these headers is not sent again."""
    validators = {"If-None-Match": headers["etag"]} if "etag" in headers else {}
    try:
        # Within the second in which a file was fetched, it could have changed again under the same date.
        if parsedate_to_datetime(headers["last-modified"]) < parsedate_to_datetime(headers["date"]):
            validators["If-Modified-Since"] = headers["last-modified"]
    except (KeyError, ValueError, TypeError):
        return validators
    return validators


def with_member(body: dict[str, Any], name: str, value: Any) -> dict[str, Any]:
    """`variables.after` reaches into the body's `variables` object."""
    outer, _, inner = name.partition(".")
    if inner and isinstance(body.get(outer), dict):
        return body | {outer: with_member(body[outer], inner, value)}
    return body | {name: value}
