"""CSS, XPath and JSON paths: compiled once, and refused when the catalog loads if they are malformed."""

import json
import re
from functools import cache
from typing import TYPE_CHECKING, Annotated

from catalog_crawler.spec.base import checked_by

if TYPE_CHECKING:
    from jsonpath import JSONPath

XPATH_NAMESPACES = {"re": "http://exslt.org/regular-expressions", "set": "http://exslt.org/sets"}
# Each is a nested generator, and thousands overflow the interpreter's stack.
MAX_PATH_STEPS = 200


@cache
def css_to_xpath(selector: str) -> str:
    from cssselect import SelectorError
    from parsel.csstranslator import HTMLTranslator

    try:
        return HTMLTranslator().css_to_xpath(selector)
    except (SelectorError, RecursionError) as error:
        raise ValueError(f"not a CSS selector: {error}.") from None


def _check_xpath(selector: str) -> None:
    from lxml import etree

    try:
        etree.XPath(selector)
    except etree.XPathSyntaxError as error:
        raise ValueError(f"not an XPath expression: {error}.") from None


_PLAIN_KEYS = re.compile(r"[^.\[\]*$^]+(?:\.[^.\[\]*]+)*")


@cache
def compile_json_path(path: str) -> "tuple[int, JSONPath]":
    """The number of enclosing objects to climb (one per leading `^`), and the JSONPath from there."""
    import jsonpath

    if path.count(".") + path.count("[") > MAX_PATH_STEPS:
        raise ValueError(f"a JSON path has at most {MAX_PATH_STEPS} steps.")
    rest = path.lstrip("^.") if path.startswith("^") else path
    climbs = path[: len(path) - len(rest)].count("^")
    if _PLAIN_KEYS.fullmatch(rest):
        # Keys such as "@id", "in" or "2024" need brackets in JSONPath; a dotted list of keys should just work.
        rest = "$" + "".join(f"[{json.dumps(key, ensure_ascii=False)}]" for key in rest.split("."))
    try:
        compiled = jsonpath.compile(rest.replace("[]", "[*]"))
    except jsonpath.JSONPathError as error:
        raise ValueError(f"not a JSON path: {error.message}. Write it like data.items or rows[0].value.") from None
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"not a JSON path: {error}. Simplify it, or check the pattern in its filter.") from None
    if not isinstance(compiled, jsonpath.JSONPath):
        raise ValueError("unions of paths are not supported. Give one path.")
    return climbs, compiled


Css = Annotated[str, checked_by(css_to_xpath)]
XPath = Annotated[str, checked_by(_check_xpath)]
JsonPath = Annotated[str, checked_by(compile_json_path)]
