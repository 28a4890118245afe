"""How likely a selector is to break, or to point elsewhere, when the page is rebuilt."""

import re
from enum import IntEnum

_QUOTED = re.compile(r'"[^"]*"|\'[^\']*\'')
# Steps that only pick the neighbour of a label, or count a row's cells, do not depend on where things stand.
_RELATIVE = re.compile(r"(?:preceding|following|ancestor)(?:-sibling)?::[\w*]+\[1\]|:has\(td:nth-child\(\d+\)\)")
_POSITION = re.compile(r":(?:nth|first|last)-|\[(?:\d+|last\(\)[^\]]*|position\(\)[^\]]*)\]")
_GENERATED = re.compile(
    r"^(?:css|sc|jsx|svelte|emotion|jss|ng|astro)-|\d{3}|\d[A-Za-z]+\d|[A-Za-z]\d+[A-Za-z]|^_?[a-z]{1,2}\d+$|^_[^_]"
    r"|^(?:[a-z]{1,2}[A-Z]{1,3}){2}[a-zA-Z]{0,3}$|__(?=\w*[A-Z\d])(?![A-Z]?[a-z]{3,}(?:[A-Z][a-z]+)*$)[\w-]{5,6}$"
)
_LOOKS = re.compile(
    r"(?:[mp][trblxy]?|[wh]|gap|col|d|text|font|bg|border|flex|grid|align|justify|float|pull|hidden|visible|is|has"
    r"|rounded|shadow|items|leading|u)-.*|flex|grid|block|inline|left|right|center|bold|small|clearfix|odd|even"
    r"|hidden|first|last|active|selected|up|down|positive|negative|red|green|container|wrapper|inner|.*[-_]\d+"
)


class Frailty(IntEnum):
    ANCHORED = 0
    MADE_UP = 1
    POSITIONAL = 2


def is_made_up(name: str) -> bool:
    """A class or id that a build tool wrote, such as `css-1x2y3z`."""
    return len(name) > 100 or _GENERATED.search(name) is not None


def is_about_looks(name: str) -> bool:
    """A class that says how a thing looks or what state it is in, rather than what it is."""
    return _LOOKS.fullmatch(name) is not None


def frailty(selector: str) -> Frailty:
    bare = _RELATIVE.sub("", _QUOTED.sub('""', selector))
    if _POSITION.search(bare):
        return Frailty.POSITIONAL
    return Frailty.MADE_UP if any(map(is_made_up, re.findall(r"[.#]([\w-]+)", bare))) else Frailty.ANCHORED
