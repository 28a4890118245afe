"""The requests that an entry's transport describes."""

import hashlib
import json
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import quote, urlencode

from w3lib.url import add_or_replace_parameter

from catalog_crawler.spec.transport import PLACEHOLDER, Transport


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

    @classmethod
    def of(cls, transport: Transport, values: dict[str, str | int] | None = None) -> "Ask":
        values = values or {}
        method = transport.method or ("POST" if transport.bodies else "GET")
        url = _filled(transport.address, {name: quote(str(value), safe="/") for name, value in values.items()})
        texts: dict[str, str | int] = {name: str(value) for name, value in values.items()}
        form, text = _filled(transport.form, texts), _filled(transport.body, texts)
        return cls(url, method, form, _filled(transport.json_body, values), text)

    def with_parameter(self, name: str, value: Any) -> "Ask":
        if self.form is not None:
            return replace(self, form=self.form | {name: str(value)})
        if isinstance(self.json_body, dict):
            return replace(self, json_body=_with_member(self.json_body, name, value))
        return replace(self, url=add_or_replace_parameter(self.url, name, str(value)))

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


def _filled(template: Any, values: dict[str, Any]) -> Any:
    if isinstance(template, dict):
        return {key: _filled(item, values) for key, item in template.items()}
    if isinstance(template, list):
        return [_filled(item, values) for item in template]
    if not isinstance(template, str):
        return template
    # Alone in a JSON string, a placeholder for a number becomes that number.
    if (whole := PLACEHOLDER.fullmatch(template)) and whole[1] in values:
        return values[whole[1]]
    return PLACEHOLDER.sub(lambda match: str(values.get(match[1], match[0])), template)


def _with_member(body: dict[str, Any], name: str, value: Any) -> dict[str, Any]:
    """`variables.after` reaches into the body's `variables` object."""
    outer, _, inner = name.partition(".")
    if inner and isinstance(body.get(outer), dict):
        return body | {outer: _with_member(body[outer], inner, value)}
    return body | {name: value}
