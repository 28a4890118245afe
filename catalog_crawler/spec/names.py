"""Names of sources and contracts. They become folder names, so their alphabet is small."""

import re
from typing import Annotated

from catalog_crawler.spec.base import checked_by
from catalog_crawler.spec.main_artifact import MAIN as MAIN

_NAME = r"[A-Za-z0-9][A-Za-z0-9_.-]{0,99}"


def check_source_name(name: str) -> None:
    if not re.fullmatch(_NAME, name):
        raise ValueError("a name has up to 100 letters, digits, dots, dashes and underscores, such as berth-depths.")


def split_ref(ref: str) -> tuple[str, int]:
    if not (match := re.fullmatch(rf"({_NAME})@v([1-9][0-9]{{0,5}})", ref)):
        raise ValueError("a contract is named NAME@vN, such as berth-depths@v1.")
    return match[1], int(match[2])


def qualified(artifact: str, field: str) -> str:
    return field if artifact == MAIN else f"{artifact}:{field}"


SourceName = Annotated[str, checked_by(check_source_name)]
SchemaRef = Annotated[str, checked_by(split_ref)]
