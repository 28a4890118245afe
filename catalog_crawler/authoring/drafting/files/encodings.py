"""The encoding of a sample that does not decode as it says. A run never guesses one; a draft suggests it."""

import re
from dataclasses import dataclass, field
from itertools import islice

from catalog_crawler.authoring.drafting.sketch import Question
from catalog_crawler.reading.body import Body
from catalog_crawler.spec.errors import Held, quoted

START_CHARACTERS = 2**21
_MOST_LINES = 2000
# What Western European text has beyond ASCII. Other code pages read as cp1252 show further signs.
_WESTERN = re.compile("[\0-\x7f\xa0àáâãäåçèéêëíîïñóôõöøùúûüßæœÀÁÂÃÄÅÇÈÉÊÍÑÓÔÕÖØÚÜÆ£€°ºª§©®µ²³½«»‘’“”–—…]*")
_CONTROLS = re.compile("[\0-\x08\x0e-\x19\x1c]")
_USUAL = ("cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp874", "koi8_r")
_USUAL_WIDE = ("cp932", "euc_jp", "gb18030", "cp950", "cp949")


@dataclass
class Decoded:
    # What the entry has to say, if anything.
    encoding: str | None
    start: str
    questions: list[Question] = field(default_factory=list)


def decode(body: Body) -> Decoded | None:
    """None for what is not text."""
    if (start := _start(body, None)) is not None:
        # Many servers call everything Latin-1. Text that is also sound UTF-8 is that.
        as_utf8 = None if start.isascii() else _start(body, "utf-8")
        return Decoded("utf-8", as_utf8) if as_utf8 and as_utf8 != start else Decoded(None, start)
    for encoding in _guesses(body):
        if (start := _start(body, encoding)) is not None:
            word = re.search(r"\w{0,20}[^\0-\x7f]\w{0,20}", start)
            sign = f"Is {quoted(word[0], 40)} spelled right?" if word else "Are its letters right?"
            text = f"The file does not say its encoding, and {encoding} is a guess. {sign}"
            return Decoded(encoding, start, [Question("container.encoding", text)])
    return None


def _start(body: Body, encoding: str | None) -> str | None:
    try:
        with body.open_text(encoding, markup=True) as stream:
            start = stream.read(START_CHARACTERS)
            while stream.read(START_CHARACTERS):
                pass
    except Held:
        return None
    head = start[:4096]
    return None if len(_CONTROLS.findall(head)) > len(head) / 100 else start


def _guesses(body: Body) -> list[str]:
    from charset_normalizer import from_bytes

    if body.head.count(0) > len(body.head) / 5:
        return ["utf-16-le" if body.head[1::2].count(0) > body.head[::2].count(0) else "utf-16-be"]
    with body.path.open("rb") as file:
        # Figures and commas say nothing, and would drown the few words that do.
        lines = islice((line[:5000] for line in file if not line.isascii()), _MOST_LINES)
        words = b" ".join(word for line in lines for word in re.split(rb'[,;\t"<>\r\n]', line) if not word.isascii())
    western = words.decode("cp1252", errors="replace")
    is_western = _WESTERN.fullmatch(western) and not re.search(r"[^\0-\x7f]{4}", western)
    ranked = [match.encoding for match in from_bytes(words, cp_isolation=[*_USUAL, *_USUAL_WIDE])]
    return ["cp1252"] * bool(is_western) + ranked
