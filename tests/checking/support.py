"""One column of a file, typed."""

import csv
import io

from hypothesis import settings

from tests.reading.support import held, read
from tests.support import field

SEEDED = settings(derandomize=True, deadline=None, database=None, max_examples=60)


def _sample(texts, delimiter):
    csv.writer(text := io.StringIO(), delimiter=delimiter).writerows([("n", "v"), *enumerate(texts)])
    return text.getvalue()


def typed(space, texts, kind, delimiter=",", **options):
    """Each text's value, or a `Rejected` with the reason."""
    # A row with no value keeps the run from being held where all the others are rejected.
    outcome = read(space, _sample([*texts, ""], delimiter), [field("n", "int"), field("v", kind, **options)])
    values = dict(outcome.rows)
    return [values[n] if n in values else Rejected(outcome.rejects[n + 2]) for n in range(len(texts))]


def refusal(space, texts, kind, delimiter=",", **options):
    return held(space, _sample(texts, delimiter), [field("n", "int"), field("v", kind, **options)])


class Rejected:
    """Equal to a rejection whose reason holds these words."""

    def __init__(self, words=""):
        self.words = words

    def __eq__(self, other):
        return isinstance(other, Rejected) and (self.words in other.words or other.words in self.words)

    def __repr__(self):
        return f"Rejected({self.words!r})"
