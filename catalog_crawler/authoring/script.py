"""The script that runs in each page of a recording, put together from the `page_*.js` files."""

import json
import secrets
from importlib.resources import files

from catalog_crawler.authoring import recording, redaction

WORLD = "catalog-crawler recorder"
BINDING = "tellRecorder"
_PARTS = ("redaction", "targets", "snapshot", "panel", "events")


def page_script() -> str:
    """Each call gives other salts, so one recording must use one script throughout."""
    settings = redaction.for_the_page() | {
        "binding": BINDING,
        "salts": [secrets.randbits(30) | 1 | 2**20 for _ in range(2)],
        "madeUp": recording.MADE_UP,
        "consent": recording.CONSENT,
        "ownAttributes": recording.OWN_ATTRIBUTES,
        "markAttribute": recording.MARK,
        "hiddenAttribute": recording.HIDDEN,
        "longestSnapshot": recording.MAX_SNAPSHOT_CHARACTERS,
    }
    code = "\n".join(files(__package__).joinpath(f"page_{part}.js").read_text("utf-8") for part in _PARTS)
    return (
        f'((settings) => {{\n"use strict";\nif (globalThis.recorder?.begin) return;\n{code}}})({json.dumps(settings)})'
    )
