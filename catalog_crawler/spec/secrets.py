"""References to secrets. An entry says where a secret is, never what it is."""

import re
from typing import Annotated

from catalog_crawler.spec.base import checked_by


def _check_reference(text: str) -> None:
    # The text may be a secret that was pasted in, so the message does not repeat it.
    if not re.fullmatch(r"(?:env|file|vault|aws):\S.*", text):
        raise ValueError('a secret is never written here. Name where it is: "env:NAME", file:, vault: or aws:.')


Reference = Annotated[str, checked_by(_check_reference)]
