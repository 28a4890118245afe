"""Numbers, times and long texts, as messages and tables give them."""


def counted(number: int, singular: str, plural: str | None = None) -> str:
    return f"{number:,} {singular if number == 1 else plural or singular + 's'}"


def shortened(text: str, most: int) -> str:
    return f"{text[:most]}…" if len(text) > most else text


def minute(moment: str) -> str:
    """Of a time as the ledger writes it, so in UTC."""
    return moment[:16].replace("T", " ")
