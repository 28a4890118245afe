"""DevTools' selectors as targets: by name, then by text, and by CSS last."""

import re
from collections.abc import Iterator
from typing import Any

from pydantic import ValidationError

from catalog_crawler.authoring.recording import MADE_UP
from catalog_crawler.spec.flow.targets import Target

# A list leads from an ancestor, or the host of a shadow root, to the element.
Selector = str | list[str]

_ARIA = re.compile(r"aria/(?P<name>.*?)(?:\[role=[\"'](?P<role>[\w-]+)[\"']\])?", re.DOTALL)
_CLASS_OR_ID = re.compile(r"\[[^\]]*\]|([.#])((?:[\w-]|\\[0-9a-f]{1,6} ?|\\.)+)")
_XPATH_STEP = re.compile(r"(?P<tag>[\w-]+|\*)(?:\[(?P<place>\d+)\]|\[@(?P<name>[\w-]+)=\"(?P<value>[^\"\\]*)\"\])?")
_TAG_ROLES = {"a": "link", "button": "button", "select": "combobox"}
_FIELD_TAGS = ("input", "textarea", "select")


def words_of(selectors: list[Selector]) -> str:
    """What the selectors say of the element itself, rather than of what is around it."""
    ends = [_parts(selector)[-1] for selector in selectors if _parts(selector)]
    return " ".join(end if end.startswith(("aria/", "text/")) else _last_step(end) for end in ends).replace("\n", " ")


def tag_of(selectors: list[Selector]) -> str | None:
    paths = (
        part for selector in selectors for part in _parts(selector)[-1:] if not part.startswith(("aria/", "text/"))
    )
    return next((tag[0] for path in paths if (tag := re.match(r"[a-z][\w-]*", _last_step(path)))), None)


def targets_of(selectors: list[Selector]) -> list[Target]:
    tag, found = tag_of(selectors), []
    texts = [" ".join(end[5:].split()) for selector in selectors for end in _parts(selector)[-1:] if end[:5] == "text/"]
    for parts in filter(None, map(_parts, selectors)):
        scope = next(_options(parts[-2], None, []), None) if len(parts) > 1 else None
        for option in _options(parts[-1], tag, texts):
            try:
                found.append(Target.model_validate(option | ({"within": scope} if scope else {})))
            except ValidationError:
                continue
    has_name = any(target.css is None for target in found)
    # A text selector may be only the start of the text, or what a field held.
    found += [Target(text=text) for text in texts if text and tag not in _FIELD_TAGS and not has_name]
    ranked = sorted(found, key=lambda target: (target.css is not None, "nth-" in (target.css or "")))
    return [target for index, target in enumerate(ranked) if target not in ranked[:index]]


def _parts(selector: Selector) -> list[str]:
    return [part for part in ([selector] if isinstance(selector, str) else selector) if part.strip()]


def _last_step(path: str) -> str:
    steps = re.findall(r"(?:\[[^\]]*\]|[^\s>/\[])+", re.sub(r"^(?:xpath|pierce)/", "", path))
    return steps[-1] if steps else ""


def _options(selector: str, tag: str | None, texts: list[str]) -> Iterator[dict[str, Any]]:
    if aria := _ARIA.fullmatch(selector):
        name, role = " ".join(aria["name"].split()), aria["role"] or _TAG_ROLES.get(tag or "")
        if name and role and role != "generic":
            yield {"role": role, "name": name}
        elif name:
            # DevTools leaves out the role where the name alone is enough.
            is_shown = tag not in ("select", "textarea") and any(text and text in name for text in texts)
            yield {"text" if is_shown else "label": name}
    elif selector.startswith("text/"):
        return
    elif css := _css_of_xpath(selector[6:]) if selector.startswith("xpath/") else _lasting(selector):
        yield {"css": css}


def _lasting(selector: str) -> str | None:
    css = selector.removeprefix("pierce/")
    is_made_up = any(name and re.search(rf"\\|{MADE_UP}", name) for _, name in _CLASS_OR_ID.findall(css))
    return None if is_made_up else css


def _css_of_xpath(path: str) -> str | None:
    """Only the plain paths that DevTools writes."""
    found = []
    for text in re.findall(r"(?:\[[^\]]*\]|[^/\[])+", path):
        if not (step := _XPATH_STEP.fullmatch(text)) or (step["name"] == "id" and re.search(MADE_UP, step["value"])):
            return None
        place = f":nth-of-type({step['place']})" if step["place"] else ""
        attribute = f'[{step["name"]}="{step["value"]}"]' if step["name"] else ""
        found.append(step["tag"].strip("*") + attribute + place or "*")
    return " > ".join(found) if "//" not in path[2:] else None
