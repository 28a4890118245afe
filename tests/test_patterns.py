import re

from tests.support import ROOT


def test_no_group_is_repeated_possessively():
    """Before Python 3.11.5, such a repeat keeps what its last, failed round took. An atomic group around it is safe."""
    possessive = re.compile(r"(?<!\\)\)(?:[*+?]|\{+[0-9,]+\}+)\+")
    sources = [path for name in ("catalog_crawler", "middlewares") for path in (ROOT / name).rglob("*.py")]
    assert sources
    assert not [path.name for path in sources if possessive.search(path.read_text(encoding="utf-8"))]
