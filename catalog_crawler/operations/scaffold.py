"""A new workspace."""

import json
from pathlib import Path

from catalog_crawler.browser.launch import NoBrowser, launch_options
from catalog_crawler.fleet.scrapyd import configuration
from catalog_crawler.spec.base import Model
from catalog_crawler.spec.contract import Contract
from catalog_crawler.spec.entry import Entry
from catalog_crawler.spec.policy import Policy
from catalog_crawler.spec.standards import editor_schema

EDITOR_FOLDER = ".editor"
DOCUMENT_MODELS: dict[str, type[Model]] = {"entry": Entry, "contract": Contract, "policy": Policy}
_STARTERS = {
    "scrapy.cfg": """\
[settings]
default = catalog_crawler.crawling.settings

[deploy]
project = catalog_crawler
url = http://127.0.0.1:6800/
username = catalog-crawler
password = ${SCRAPYD_PASSWORD}
""",
    "scrapyd.conf": configuration(),
    ".gitignore": "/data/\n/build/\n*.egg-info/\ntwistd.pid\n",
    "policy.yaml": f"""\
# yaml-language-server: $schema={EDITOR_FOLDER}/policy.schema.json
# Rules that no entry can loosen. For example:
#
# politeness: {{max_rps: 5, respect_robots: true}}
# domains:
#   port.example: {{max_rps: 0.5}}
""",
    "catalog/example.yaml.sample": f"""\
# yaml-language-server: $schema=../{EDITOR_FOLDER}/entry.schema.json
# Save as catalog/NAME.yaml.
name: example
owner: your-team
transport: {{url: "https://port.example/depths.csv"}}
container: csv
schema_ref: example@v1
timezone: Europe/Lisbon
""",
    "schemas/example@v1.yaml.sample": f"""\
# yaml-language-server: $schema=../{EDITOR_FOLDER}/contract.schema.json
# Save as schemas/NAME@v1.yaml.
schema: example@v1
fields:
  - {{name: at, type: timestamp, tz: source_local, required: true}}
  - {{name: berth, type: string, required: true}}
  - {{name: depth_m, type: "decimal(6,2)", unit: m, range: [0, 40], required: true}}
""",
}
_WITNESS = """
# After a repair, and on this share of other runs, a browser checks that the values are visible under their labels.
{off}witness: {{kind: layout, sample: 0.05}}
"""
_WITHOUT_BROWSER = "# It needs Chromium, and pip install 'catalog-crawler[browser]'.\n# "


def editor_schemas() -> dict[str, str]:
    """By their path in a workspace."""
    return {
        f"{EDITOR_FOLDER}/{name}.schema.json": json.dumps(editor_schema(model), indent=1) + "\n"
        for name, model in DOCUMENT_MODELS.items()
    }


def init(home: Path) -> list[str]:
    """Returns what it wrote. The editors' schemas are renewed; any other file that exists is left as it is."""
    files = {path: text for path, text in _STARTERS.items() if not (home / path).exists()}
    if "policy.yaml" in files:
        files["policy.yaml"] += _WITNESS.format(off="" if _has_browser() else _WITHOUT_BROWSER)
    files |= editor_schemas()
    for path, text in files.items():
        (home / path).parent.mkdir(parents=True, exist_ok=True)
        (home / path).write_text(text, encoding="utf-8")
    return list(files)


def _has_browser() -> bool:
    try:
        launch_options()
    except NoBrowser:
        return False
    return True
