"""The failures that a user is told about. The type selects the run's state and the exit code."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from catalog_crawler.spec.wording import on_one_line, shortened


class CatalogCrawlerError(Exception):
    """A failure whose message names the cause and the next step."""

    exit_code = 1


class InvalidRequest(CatalogCrawlerError):
    """The command cannot start: something is unknown, unapproved or wrongly written."""

    exit_code = 2


class FetchFailed(CatalogCrawlerError):
    """Something that discovery named could not be fetched whole."""


class Held(CatalogCrawlerError):
    """The bytes arrived, but what would be published cannot be trusted."""

    exit_code = 3


@dataclass(frozen=True)
class Mistake:
    path: str
    line: int
    key: str
    message: str

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: " + (f"{self.key}: " if self.key else "") + self.message


class InvalidDocument(InvalidRequest):
    def __init__(self, mistakes: Sequence[Mistake]) -> None:
        super().__init__("\n".join(map(str, mistakes)))
        self.mistakes = list(mistakes)


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that points at the nearest choice, or lists them."""
    valid = sorted(choices)
    if nearest := get_close_matches(word, valid, n=1):
        return f'Did you mean "{nearest[0]}"?'
    return f"Use one of: {listed(valid, most=30)}." if valid else "There are none."


def needs_extra(subject: str, extra: str) -> str:
    return f"{subject} needs an extra: pip install 'catalog-crawler[{extra}]'."


def listed(names: Sequence[str], most: int = 12) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def quoted(text: object, most: int = 80) -> str:
    """Collected text, made short and inert for a message."""
    shown = on_one_line(str(text)[: most + 1])
    return f'"{shortened(shown, most)}"'
