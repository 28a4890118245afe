"""Good inputs to damage: the cookbook's recipes, which cover every container and step, and the manual's YAML."""

import re
from contextlib import suppress
from functools import cache

from catalog_crawler.spec.document import Document
from catalog_crawler.spec.errors import InvalidDocument
from catalog_crawler.spec.source import Source
from tests.docs.packing import packed
from tests.docs.test_cookbook import INPUT, RECIPES
from tests.fuzzing.support import damaged, flipped, stretched
from tests.support import ROOT

URL = "https://port.example/file"
BASICS = {"name": "port", "owner": "tests", "schema_ref": "port@v1", "transport": {"url": URL}}
PAGE = """<!doctype html><html><head><meta charset="utf-8"><title>Berths</title><base href="/a/">
<script type="application/ld+json">{"@type": "Place", "name": "North", "geo": {"latitude": 1.5}}</script></head>
<body><nav><a href="/">Home</a></nav><main><h1>Berths</h1><p>Open <b>daily</b>.<br>Call first.</p>
<ol start="3"><li class="b"><a href="1.csv">North</a> <i>12.5 m</i><ul><li>Deep</li></ul></li>
<li class="b"><a href="2.csv">South</a> <i>9.1 m</i></li><li class="b"><a href="3.csv">East</a> <i>7.0 m</i></li></ol>
<h2>Tides</h2><table><caption>Today</caption><tr><th rowspan="2">Port</th><th colspan="2">Height</th></tr>
<tr><th>Low</th><th>High</th></tr><tr><td>Vigo</td><td>0.4</td><td>3.1</td></tr></table>
<dl><dt>Pilot</dt><dd>Yes</dd></dl><pre>a  b</pre><a rel="next" href="?page=2">Next</a></main></body></html>"""


@cache
def written(index):
    """A recipe's entry and contract."""
    entry, contract = (Document.parse("", RECIPES[index].block(f"yaml\n# {part}")) for part in ("entry", "contract"))
    return {"entry": BASICS | entry.data, "contract": {"schema": "port@v1"} | contract.data}


def source_of(definition):
    return Source.from_documents(*(Document(part, "", definition.get(part)) for part in ("entry", "contract")))


@cache
def content_of(index):
    return RECIPES[index].content


def damaged_file(index, rng):
    """A recipe's file. Mostly its text is damaged before it is packed, and sometimes its bytes are, after."""
    recipe, choice = RECIPES[index], rng.random()
    if choice < 0.15 or recipe.file_name.endswith((".pdf", ".xlsx", ".ods", ".parquet")):
        return flipped(content_of(index), rng)
    members = {member: (text, encoding or "utf-8") for _, member, encoding, text in INPUT.findall(recipe.text)}
    text, encoding = members[chosen := rng.choice(list(members))]
    members[chosen] = stretched(text, rng, 3000) if choice < 0.2 else damaged(text, rng), encoding
    encoded = {member: text.encode(encoding, "replace") for member, (text, encoding) in members.items()}
    return packed(recipe.file_name, encoded, ruled=True)


@cache
def manual_blocks():
    """The text and data of each YAML example outside the cookbook."""
    blocks = []
    for page in sorted(set((ROOT / "docs").glob("*.md")) - {ROOT / "docs/cookbook.md"}):
        for text in re.findall(r"```yaml\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL):
            with suppress(InvalidDocument):
                blocks.append((text, Document.parse(page.name, text).data))
    return [(text, data) for text, data in blocks if isinstance(data, dict)]
