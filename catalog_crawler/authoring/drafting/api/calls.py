"""A call taken apart, so that each header, cookie and parameter can be left out or changed."""

import json
import re
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self
from urllib.parse import parse_qsl, quote, unquote_plus, urlsplit

from catalog_crawler.authoring.drafting.api.exchanges import Exchange
from catalog_crawler.authoring.drafting.api.records import Keys, at
from catalog_crawler.crawling.requests import Ask

# The client sends its own of these. In particular, an entry does not pass itself off as a browser.
_NOT_OURS = re.compile(
    r"sec-.*|proxy-.*|if-.*|host|connection|content-length|accept-encoding|user-agent|te|cookie|priority|dnt|pragma"
    r"|cache-control|upgrade-insecure-requests|keep-alive|transfer-encoding|traceparent|tracestate|baggage|sentry-trace"
)
_DEEPEST = 8


@dataclass(frozen=True)
class Part:
    place: Literal["header", "cookie", "param", "body"]
    keys: Keys
    value: Any = field(compare=False, repr=False)

    @property
    def name(self) -> str:
        return ".".join(map(str, self.keys))

    @property
    def word(self) -> str:
        return next((key for key in reversed(self.keys) if isinstance(key, str)), "")

    @property
    def text(self) -> str:
        return self.value if isinstance(self.value, str) else json.dumps(self.value)

    @property
    def is_addressable(self) -> bool:
        """Whether an entry can reach it by its name."""
        return len(self.keys) == 1 or all(isinstance(key, str) and "." not in key for key in self.keys)

    def __str__(self) -> str:
        return f"the {({'param': 'query parameter', 'body': 'body member'}).get(self.place, self.place)} {self.name}"


@dataclass(frozen=True, repr=False)
class Call:
    """Its `ask` is the one that a run makes of an entry, so what is proven is what will be sent."""

    ask: Ask
    headers: dict[str, str] = field(default_factory=dict)
    cookies: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, exchange: Exchange) -> Self:
        # In an entry, braces would be placeholders.
        url = exchange.endpoint + (f"?{query}" if (query := urlsplit(exchange.url).query) else "")
        ask = Ask(url.replace("{", "%7B").replace("}", "%7D"), exchange.method)
        ask = _with_body(ask, exchange.body.decode(errors="replace"), exchange.headers.get("content-type", ""))
        headers = {name: value for name, value in exchange.headers.items() if not _NOT_OURS.fullmatch(name)}
        if headers.get("content-type", "").partition(";")[0] == ask.content_type:
            del headers["content-type"]
        pairs = (pair.strip().partition("=") for pair in exchange.headers.get("cookie", "").split(";"))
        return cls(ask, headers, {name: value for name, _, value in pairs if name})

    @property
    def parameters(self) -> list[Part]:
        query = dict(parse_qsl(urlsplit(self.ask.url).query, keep_blank_values=True))
        found = [Part("param", (name,), value) for name, value in query.items()]
        body = self.ask.form if self.ask.form is not None else self.ask.json_body
        return found + (_members(body, ()) if body is not None else [])

    @property
    def parts(self) -> list[Part]:
        headers = [Part("header", (name,), value) for name, value in self.headers.items()]
        return [*headers, *(Part("cookie", (name,), value) for name, value in self.cookies.items()), *self.parameters]

    def without(self, *parts: Part) -> Self:
        gone = {(part.place, part.name) for part in parts}
        address, _, query = self.ask.url.partition("?")
        # The rest of the query stays as it was written.
        kept = [pair for pair in query.split("&") if pair and ("param", unquote_plus(pair.split("=")[0])) not in gone]
        form, json_body = deepcopy((self.ask.form, self.ask.json_body))
        for part in (part for part in parts if part.place == "body"):
            if isinstance(holder := at(json_body if form is None else form, part.keys[:-1]), dict):
                holder.pop(part.keys[-1], None)
        ask = replace(self.ask, url=address + ("?" + "&".join(kept) if kept else ""), form=form, json_body=json_body)
        headers = {name: value for name, value in self.headers.items() if ("header", name) not in gone}
        cookies = {name: value for name, value in self.cookies.items() if ("cookie", name) not in gone}
        return replace(self, ask=ask, headers=headers, cookies=cookies)

    def with_parameter(self, name: str, value: Any) -> Self:
        return replace(self, ask=self.ask.with_parameter(name, value))

    def as_post(self) -> Self | None:
        """GraphQL takes by POST what it takes by GET, and only in a body can an entry reach a variable."""
        query = {part.name: part.value for part in self.parameters}
        if self.ask.method != "GET" or "variables" not in query or not {"query", "extensions"} & query.keys():
            return None
        try:
            body: dict[str, Any] = {
                name: json.loads(query[name]) for name in ("variables", "extensions") if name in query
            }
        except (ValueError, RecursionError):
            return None
        body = {name: query[name] for name in ("operationName", "query") if name in query} | body
        rest = self.without(*(part for part in self.parameters if part.name in body))
        return replace(rest, ask=replace(rest.ask, method="POST", json_body=body))

    def with_placeholder(self, part: Part, name: str) -> Self:
        """For a member that no dotted name reaches."""
        body = deepcopy(self.ask.json_body)
        at(body, part.keys[:-1])[part.keys[-1]] = f"{{{name}}}"
        return replace(self, ask=replace(self.ask, json_body=body))

    @property
    def transport(self) -> dict[str, Any]:
        ask = self.ask
        bodies = {"form": ask.form, "json": ask.json_body, "body": ask.text_body}
        body = {key: value for key, value in bodies.items() if value is not None}
        extras = {"headers": {name.title(): value for name, value in self.headers.items()}, "cookies": self.cookies}
        method = {"method": "POST"} if ask.method == "POST" and not body else {}
        return {
            "url": quote(ask.url, safe="%/:?&=#+,;@!$'()*[]~{}|"),
            **method,
            **{k: v for k, v in extras.items() if v},
            **body,
        }


def _with_body(ask: Ask, text: str, kind: str) -> Ask:
    if not text:
        return ask
    with suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(text), dict | list):
            return replace(ask, json_body=value)
    pairs = parse_qsl(text, keep_blank_values=True) if "x-www-form-urlencoded" in kind else []
    return replace(ask, form=dict(pairs)) if pairs and len(dict(pairs)) == len(pairs) else replace(ask, text_body=text)


def _members(value: Any, keys: Keys) -> list[Part]:
    is_holder = isinstance(value, dict) or (isinstance(value, list) and any(isinstance(one, dict) for one in value))
    if not is_holder or len(keys) == _DEEPEST:
        return [Part("body", keys, value)] if keys else []
    pairs = value.items() if isinstance(value, dict) else enumerate(value)
    return [part for key, member in pairs for part in _members(member, (*keys, key))]
