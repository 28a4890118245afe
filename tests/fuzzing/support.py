"""Seeded damage to good inputs. CATALOG_FUZZ=30 tries thirty times as many, and CATALOG_FUZZ_SEED tries others."""

import copy
import os
import random
import re
import signal
import time
import traceback
from contextlib import contextmanager

from hypothesis import HealthCheck, settings

from catalog_crawler.spec.errors import CatalogCrawlerError

SCALE = int(os.environ.get("CATALOG_FUZZ", "1"))
SEED = os.environ.get("CATALOG_FUZZ_SEED", "")
# Of processor time, which a busy machine does not use up. The inputs are small, so only a runaway parser gets there.
HANG_SECONDS = 10
FUZZED = settings(
    derandomize=True, database=None, deadline=None, max_examples=25 * SCALE, suppress_health_check=list(HealthCheck)
)

ODD_TEXTS = (
    *"\0\r\n\t \x0b\x1c\x7f\x85\xa0\u2028\ufeff\u200b\u202e²٣５İßſ\u0301😀",
    *"\"'\\/<>{}[]()&#%*?+-.,;:=|^$@!~`_",
    *("", "0", "-1", "00", "1e999", "9" * 19, "9" * 40, "9" * 5000, "NaN", "inf", "null", "true", "\r\n", "\n\n"),
    *("0001-01-01", "9999-12-31", "2024-02-30", "24:00", "+99:99", "%s", "%zz", "%00", "{0}", "{x}", "\\ud800"),
    *("&#0;", "&#xd800;", "<!--", "]]>", "http://[", "//", "..", "::"),
)
ODD_VALUES = (None, True, False, 0, -1, 1.5, 10**30, 1e308, [], {}, [[]], [None], {"": None}, ["a", "a"], {"a": {}})
_PIECE = re.compile(r"[^\W\d]+|\d+|\s+|.", re.DOTALL)


def damaged(text, rng, others=()):
    """With one to three of its pieces replaced, added, dropped, doubled or cut off."""
    pieces = _PIECE.findall(text) or [""]
    for _ in range(rng.choice((1, 1, 2, 3))):
        at = rng.randrange(len(pieces) or 1)
        end = at + rng.choice((1, 1, 1, 2, 5, 20))
        odd, borrowed = rng.choice(ODD_TEXTS), rng.choice(_PIECE.findall(rng.choice((text, *others))) or [""])
        own = pieces[at:end]
        pieces[at:end] = rng.choice(([odd], [odd], [odd, *own], [borrowed], [borrowed, *own], [], own * 2, own * 9))
    return "".join(pieces[: rng.randrange(len(pieces) + 1)] if rng.random() < 0.08 else pieces)


def stretched(text, rng, times=40_000):
    """With one short stretch repeated, which is what sets a careless pattern backtracking."""
    at = rng.randrange(len(text))
    end = at + rng.choice((1, 1, 2, 3))
    repeated = rng.choice((text[at:end], text[at:end], " ", "\r", "0"))
    return text[:at] + repeated * times + rng.choice((text[end:], "\x01"))


def flipped(content, rng):
    changed = bytearray(content)
    for _ in range(rng.choice((1, 2, 8))):
        changed[rng.randrange(len(changed))] = rng.choice((0, 255, rng.randrange(256)))
    return bytes(changed[: rng.randrange(len(changed))] if rng.random() < 0.1 else changed)


def reshaped(data, rng, others=()):
    """A tree of lists and dicts, with one or two of its values dropped, damaged, or replaced by another kind."""
    data = copy.deepcopy(data)
    for _ in range(rng.choice((1, 1, 2))):
        if not (places := list(_places(data))):
            break
        holder, key = rng.choice(places)
        donor, given = rng.choice(list(_places(rng.choice((data, *others)))) or places)
        choice = rng.random()
        if choice < 0.15:
            del holder[key]
        elif choice < 0.5 and isinstance(holder[key], str):
            holder[key] = damaged(holder[key], rng)
        elif choice < 0.65 and isinstance(holder, dict) and isinstance(given, str):
            holder[given] = copy.deepcopy(donor[given])
        else:
            holder[key] = copy.deepcopy(rng.choice((rng.choice(ODD_VALUES), rng.choice(ODD_TEXTS), donor[given])))
    return data


def _places(node):
    for key, value in node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ():
        yield node, key
        yield from _places(value)


class Hang(BaseException):
    """No `except Exception` in a parser catches it."""


@contextmanager
def watched():
    start = time.thread_time()

    def look(*_):
        if time.thread_time() - start > HANG_SECONDS:
            raise Hang

    before = signal.signal(signal.SIGPROF, look)
    signal.setitimer(signal.ITIMER_PROF, 1, 1)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, before)


def fuzz(parse, make, count, refusals=CatalogCrawlerError):
    """Gives `parse` what `make(rng)` returns. Fails with the shortest input for each place that crashed or hung."""
    crashes, accepted = {}, 0
    for number in range(count * SCALE):
        given = make(random.Random(f"{SEED}{number}"))
        try:
            with watched():
                parse(given)
            accepted += 1
        except refusals:
            pass
        except (KeyboardInterrupt, SystemExit):
            raise
        # A panic in Rust is no Exception.
        except BaseException as error:
            frames = traceback.extract_tb(error.__traceback__)
            frame = next((one for one in reversed(frames) if "/catalog_crawler/" in one.filename), frames[-1])
            place = f"{type(error).__name__} at {frame.filename.rpartition('catalog_crawler/')[2]}:{frame.lineno}"
            crashes.setdefault(place, []).append(f"{str(error)[:200]!r} for input {number}: {_shown(given)}")
    assert not crashes, "\n".join(f"{place}: {min(found, key=len)}" for place, found in crashes.items())
    assert accepted, "Every input was refused, so little of the parser was reached."


def _shown(given):
    return re.sub(r"(.{1,12}?)\1{20,}", lambda run: f"<{run[1]} × {len(run[0]) // len(run[1])}>", repr(given))[:900]
