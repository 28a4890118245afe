"""References to secrets. An entry says where a secret is, never what it is."""

import re
from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator

from catalog_crawler.spec.base import Text

# Narrow, so that one secret has few spellings: no empty or dotted step in a path, and nothing that a URL would decode.
_FORMS = {
    "env": (r"[A-Za-z_][A-Za-z0-9_]*", "env:NAME"),
    "file": (r"\S(?:.*\S)?", "file:PATH"),
    "vault": (r"[\w@=+-][\w@=+.-]*(?:/[\w@=+-][\w@=+.:-]*)+(?:#\S+)?", "vault:MOUNT/PATH#KEY"),
    "aws": (r"(?:arn:aws[\w-]*:secretsmanager:[\w-]+:\d+:secret:)?[\w/+=.@-]+(?:#\S+)?", "aws:NAME or aws:NAME#KEY"),
}


class Named(str):
    """The text of a reference, which can be told from other text in a model."""

    __slots__ = ()


def _require_reference(text: Any) -> Any:
    # The text may be a secret that was pasted in, so the messages do not repeat it.
    store, _, place = text.partition(":") if isinstance(text, str) else ("", "", "")
    if store not in _FORMS:
        raise ValueError('a secret is never written here. Name where it is: "env:NAME", file:, vault: or aws:.')
    if not re.fullmatch(_FORMS[store][0], place):
        raise ValueError(f"not a reference to a secret. Write it as {_FORMS[store][1]}.")
    return text


def _named_if_reference(text: str) -> str:
    return Named(_require_reference(text)) if text.startswith(tuple(f"{store}:" for store in _FORMS)) else text


Reference = Annotated[str, BeforeValidator(_require_reference), AfterValidator(Named)]
TextOrReference = Annotated[Text, AfterValidator(_named_if_reference)]


def references_in(value: object, keys: tuple[str | int, ...] = ()) -> Iterator[tuple[tuple[str | int, ...], str]]:
    """Every reference in a model, however deep, with the keys that lead to it."""
    if isinstance(value, Named):
        yield keys, value
    elif isinstance(value, BaseModel):
        for name, field in type(value).model_fields.items():
            yield from references_in(getattr(value, name), (*keys, field.alias or name))
    elif isinstance(value, dict | list):
        for key, member in value.items() if isinstance(value, dict) else enumerate(value):
            yield from references_in(member, (*keys, key))
