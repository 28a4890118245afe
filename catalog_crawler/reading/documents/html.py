"""An HTML page as elements. Every text that is seen, and is no boilerplate, ends up in exactly one."""

import re
from collections import Counter
from collections.abc import Iterator
from copy import deepcopy
from itertools import takewhile

from catalog_crawler.reading.body import Body
from catalog_crawler.reading.containers import markup
from catalog_crawler.reading.containers.html_tables import cells_of, rows_of
from catalog_crawler.reading.containers.markup import readable_text
from catalog_crawler.reading.documents.elements import Element, Partition, table
from catalog_crawler.reading.documents.html_boilerplate import HEADINGS, Boilerplate, folded_ids, is_unseen
from catalog_crawler.reading.documents.html_notices import is_notice
from catalog_crawler.spec.containers import Documents
from catalog_crawler.spec.errors import Held, quoted

Node = markup.Element
_INLINE = markup.INLINE_TAGS | {"img", "samp", "var", "dfn", "bdo", "acronym", "ruby", "rt", "rp", "input", "output"}
_LISTS = ("ul", "ol")
_STRUCK = ("del", "s", "strike")
_DEEPEST_LIST = 12
_ROMAN = ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")
# A browser shows what follows these, and the parser would stop at them.
_PAGE_ENDS = re.compile(r"</(?:body|html)\s*>", re.IGNORECASE)


def partition_html(body: Body, spec: Documents) -> Partition:
    original = markup.parse_tables(_PAGE_ENDS.sub("", body.text(spec.encoding, markup=True)), body)
    root = deepcopy(original)
    scopes = markup.select_css(root, spec.content) if spec.content else [root]
    chosen = {scope for scope in scopes if isinstance(scope, Node)}
    if not chosen:
        raise Held(f"{body} has nothing at content: {spec.content}. Correct it in the container.")
    scopes = [scope for scope in scopes if scope in chosen and chosen.isdisjoint(scope.iterancestors())]
    unwanted = set(markup.select_css(root, spec.drop)) if spec.drop else set()
    boilerplate = Boilerplate(root) if spec.boilerplate == "drop" else None
    folded = folded_ids(root)
    for scope in scopes:
        _empty_out(scope, unwanted, folded, boilerplate)
    elements = [element for scope in scopes for element in _elements(scope) if element.text.strip(" |\n\ufeff\u200b")]
    name = original.find("head/title")
    if elements and not any(element.level for element in elements) and name is not None and readable_text(name):
        elements.insert(0, Element("title", readable_text(name), level=1, xpath="/html/head/title"))
    if not spec.content and is_notice(elements, root):
        words = quoted(" ".join(element.text for element in elements), most=160)
        advice = "A later run may get it. If this is the document, say where its text is, as in content: body."
        raise Held(f"A notice came instead of the document at {body}: {words}. {advice}")
    return Partition(elements, root=original)


def _empty_out(scope: Node, unwanted: set[Node], folded: set[str], boilerplate: Boilerplate | None) -> None:
    """Emptied elements stay in the tree, so that the others keep their XPath."""
    pending = list(reversed(scope))
    while pending:
        node = pending.pop()
        if not isinstance(node.tag, str):
            continue
        if node in unwanted or is_unseen(node, folded) or (boilerplate and boilerplate.includes(node)):
            spans = {key: value for key, value in node.items() if key in ("rowspan", "colspan")}
            node.clear(keep_tail=True)  # type: ignore[call-arg]
            node.attrib.update(list(spans.items()))
            continue
        node.attrib.pop("hidden", "")
        node.attrib.pop("style", "")
        if node.tag == "sup" and len(node) == 0 and (node.text or "").strip().lstrip("-−").isdigit():
            # Else 10² would read 102, and a footnote's mark would join the figure before it.
            node.text = f"^{(node.text or '').strip()}"
        if node.tag in _STRUCK and readable_text(node):
            # Else a rule that was repealed, or a price that was changed, would read as if it held.
            node.text, node.tail = f"[deleted: {(node.text or '').lstrip()}", f"]{node.tail or ''}"
        pending += reversed(node)


def _elements(scope: Node) -> Iterator[Element]:
    """Loose text between blocks is narrative too. A stack, since pages nest deeper than Python recurses."""
    path = scope.getroottree().getpath(scope)
    pending: list[tuple[Node | str | None, str]] = [(None, path), (scope, path)]
    loose: list[str] = []
    holder = path
    while pending:
        node, path = pending.pop()
        if isinstance(node, str):
            holder = holder if "".join(loose[-1:]).strip() or len(loose) > 1 else path
            loose += [node] if loose or node.strip() else []
            continue
        if node is not None and node.tag == "br":
            loose += ["\0"] if loose else []
            continue
        is_inline = node is not None and (node.tag in _INLINE or "-" in node.tag) and node.get("role") != "heading"
        if not is_inline:
            lines = (" ".join(line.split()) for line in "".join(loose).split("\0"))
            if text := "\n".join(filter(None, lines)):
                yield Element("narrative", text, xpath=holder)
            loose = []
        if node is None:
            continue
        if (whole := _whole(node)) is not None:
            for element in whole:
                element.xpath = path
                yield element
            continue
        pending += [] if is_inline else [(None, path)]
        pending += reversed(list(_children(node, path)))


def _children(node: Node, path: str) -> Iterator[tuple[Node | str, str]]:
    seen = Counter[str]()
    yield node.text or "", path
    for child in node:
        if isinstance(child.tag, str):
            seen[child.tag] += 1
            yield child, f"{path}/{child.tag}[{seen[child.tag]}]"
        yield child.tail or "", path


def _whole(node: Node) -> list[Element] | None:
    """What the node is as a whole, or None if its parts must be looked at."""
    if node.tag in HEADINGS or node.get("role") == "heading":
        level = node.tag[1] if node.tag in HEADINGS else node.get("aria-level", "2")
        if next(node.iterdescendants("p", "table", *_LISTS), None) is None:
            return [Element("title", readable_text(node), level=int(level) if level in set("123456") else 2)]
    if node.tag == "pre":
        for line_break in node.iter("br"):
            line_break.text = "\n"
        return [Element("narrative", "".join(map(str, node.itertext())).replace("\r\n", "\n").strip())]
    if node.tag not in (*_LISTS, "dl", "table") or next(node.iterdescendants("table", *HEADINGS[:3]), None) is not None:
        return None
    found = _table(node) if node.tag == "table" else _list(node)
    # Stray text between items or cells would be lost, so such markup is read as plain blocks.
    parts = {"dl": ("dt", "dd"), "table": ("td", "th", "caption")}.get(node.tag, ("li",))
    outside = f".//text()[normalize-space()][not({' or '.join(f'ancestor::{part}' for part in parts)})]"
    return None if markup.select(node, outside) else found


def _list(node: Node) -> list[Element] | None:
    if next(node.iterdescendants("pre", *HEADINGS), None) is not None:
        return None
    return [Element("list", "\n".join(_definitions(node) if node.tag == "dl" else _items(deepcopy(node), 0)))]


def _items(node: Node, depth: int) -> Iterator[str]:
    step = 1 if node.get("reversed") is None else -1
    number = _number(node.get("start"), 1 if step > 0 else len(node.findall("li")))
    for item in (child for child in node if isinstance(child.tag, str)):
        if item.tag in _LISTS and depth < _DEEPEST_LIST:
            yield from _items(item, depth + 1)
            continue
        inner = list(item.iterchildren(*_LISTS)) if depth < _DEEPEST_LIST else []
        below = [line for nested in inner for line in _items(nested, depth + 1)]
        for nested in inner:
            nested.set("hidden", "")
        number = _number(item.get("value"), number)
        if text := readable_text(item):
            yield f"{'    ' * depth}{_marker(node, number)} {text}"
        number += step
        yield from below


def _marker(node: Node, number: int) -> str:
    """A text refers to its clauses by their letters, so those are kept."""
    style = node.get("type", "")
    if node.tag != "ol":
        return "-"
    if style in ("a", "A") and 0 < number <= 26:
        return f"- ({chr(ord(style) + number - 1)})"
    if style in ("i", "I") and 0 < number < 40:
        numeral = "x" * (number // 10) + _ROMAN[number % 10]
        return f"- ({numeral if style == 'i' else numeral.upper()})"
    return f"{number}."


def _number(written: str | None, default: int) -> int:
    return int(written) if written and written.isascii() and written.isdigit() and len(written) < 9 else default


def _definitions(node: Node) -> Iterator[str]:
    line, last = "", ""
    for part in node.iter("dt", "dd"):
        if next(part.iterancestors("dl")) is not node or not (text := readable_text(part)):
            continue
        if part.tag == "dt" or not line:
            yield from filter(None, [line])
            line = f"- {text}"
        else:
            line = f"{line.removesuffix(':')}: {text}" if last == "dt" else f"{line}; {text}"
        last = part.tag
    yield from filter(None, [line])


def _table(node: Node) -> list[Element] | None:
    grid = [row for row in cells_of(rows_of(node)) if row]
    if node.get("role") in ("presentation", "none") or len(grid) < 2 or max(map(len, grid)) < 2:
        return None
    above = [readable_text(caption) for caption in node.iterchildren("caption")]
    while len(grid) > 2 and len(grid[0]) > 1 and len(set(grid[0])) == 1 and (banner := grid[0][0]) is not None:
        above.append(readable_text(banner))
        del grid[0]
    headers = len(list(takewhile(_is_header, grid[:-1]))) or 1
    texts = {cell: readable_text(cell) for row in grid for cell in row if cell is not None}
    # A label stands over each column that it spans. A figure stands once, since one is not two.
    rows = [
        [
            "" if cell is None or (number >= headers and n and cell is row[n - 1]) else texts[cell]
            for n, cell in enumerate(row)
        ]
        for number, row in enumerate(grid)
    ]
    return [*(Element("narrative", text) for text in above), table(rows, headers)]


def _is_header(row: list[Node | None]) -> bool:
    cells = [cell for cell in row if cell is not None]
    in_head = all(next(cell.iterancestors("thead"), None) is not None for cell in cells)
    return in_head or (len(set(cells)) > 1 and all(cell.tag == "th" or not readable_text(cell) for cell in cells))
