"""A page's accessibility tree as lines of text, with a number on each thing that can be acted on."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from catalog_crawler.spec.wording import shortened

Node = dict[str, Any] | str

LONGEST_LINE = 600
PART_CHARACTERS = 8000
_MOST_OPTIONS = 40
_FIELDS = ("textbox", "searchbox", "spinbutton", "combobox", "slider")
_CONTROLS = (
    *_FIELDS,
    *("button", "link", "checkbox", "radio", "switch", "tab", "option", "listbox", "gridcell", "treeitem"),
    *("menuitem", "menuitemcheckbox", "menuitemradio"),
)
_STATES = ("checked", "disabled", "expanded", "pressed", "selected")
_NAMED_BLOCKS = ("heading", "dialog", "alertdialog", "table", "grid", "region", "group", "form", "img", "tabpanel")


@dataclass
class Part:
    """As much of a page as a model is shown at once."""

    lines: list[str] = field(default_factory=list)
    # Playwright's reference for each number.
    refs: dict[int, str] = field(default_factory=dict)


class Outliner:
    def __init__(self, clean: Callable[[str], str], *, numbered: bool) -> None:
        self._clean, self._numbered = clean, numbered
        self._refs: dict[int, str] = {}

    def parts(self, tree: list[Node]) -> list[Part]:
        parts, size = [Part()], 0
        for line in self._lines(tree):
            if size and size + len(line) > PART_CHARACTERS:
                parts.append(Part())
                size = 0
            parts[-1].lines.append(line[:PART_CHARACTERS])
            size += len(line) + 4
            given = sum(len(part.refs) for part in parts)
            parts[-1].refs |= {number: self._refs[number] for number in range(given + 1, len(self._refs) + 1)}
        return parts

    def _lines(self, nodes: list[Node]) -> Iterator[str]:
        for node in nodes:
            yield from filter(None, [self._text(node)] if isinstance(node, str) else self._of(node))

    def _of(self, node: dict[str, Any]) -> Iterator[str]:
        role, children = node["role"], node.get("children", [])
        if role == "row":
            yield " | ".join(" ".join(self._lines([cell])) for cell in children) or self._text(node.get("name"))
        elif self._numbered and "ref" in node and (role in _CONTROLS or node.get("cursor") == "pointer"):
            yield self._control(node)
            yield from self._lines([child for child in children if isinstance(child, dict) and _has_control(child)])
        elif role in _FIELDS:
            yield self._control(node)
        else:
            name, text = self._text(node.get("name")), self._text(node.get("text"))
            if name and role in _NAMED_BLOCKS:
                yield f"{role}: {name}"
            elif name != text and not children:
                yield name
            if role == "deletion":
                yield f"(struck out: {text or ' '.join(self._lines(children))})"
            else:
                yield text
                yield from self._lines(children)

    def _control(self, node: dict[str, Any]) -> str:
        role, children = node["role"], node.get("children", [])
        words = ["clickable" if role == "generic" else role]
        if self._numbered:
            self._refs[len(self._refs) + 1] = node["ref"]
            words.insert(0, f"[{len(self._refs)}]")
        name = node.get("name") or node.get("placeholder") or ("" if role in _FIELDS else _words(node))
        words += [self._quoted(name)] if name else []
        words += [f"= {self._quoted(node['text'])}"] if node.get("text") and node["text"] != name else []
        words += [f"({state})" for state in _STATES if node.get(state)]
        options = [option for option in walk(children) if option["role"] == "option" and "ref" not in option]
        words += [f"= {self._quoted(option.get('name'))}" for option in options if option.get("selected")]
        if options and self._numbered:
            more = f" and {len(options) - _MOST_OPTIONS} more" if len(options) > _MOST_OPTIONS else ""
            words.append(f"options: {', '.join(self._quoted(o.get('name')) for o in options[:_MOST_OPTIONS])}{more}")
        return " ".join(words)

    def _text(self, text: str | None) -> str:
        # Cleaned before it is cut, since half a secret would not be recognised.
        whole = " ".join(self._clean(text or "").split())
        return shortened(whole, LONGEST_LINE)

    def _quoted(self, text: str | None) -> str:
        return json.dumps(self._text(text), ensure_ascii=False)


def walk(nodes: list[Node]) -> Iterator[dict[str, Any]]:
    for node in nodes:
        if isinstance(node, dict):
            yield node
            yield from walk(node.get("children", []))


def _has_control(node: dict[str, Any]) -> bool:
    return any(one["role"] in _CONTROLS and "ref" in one for one in walk([node]))


def _words(node: Node) -> str:
    if isinstance(node, str):
        return node
    return str(node.get("name") or node.get("text") or " ".join(map(_words, node.get("children", []))))
