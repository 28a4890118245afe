"""Numbers, times and long texts, as messages and tables give them."""


def counted(number: int, singular: str, plural: str | None = None) -> str:
    return f"{number:,} {singular if number == 1 else plural or singular + 's'}"


def shortened(text: str, most: int) -> str:
    return f"{text[:most]}…" if len(text) > most else text


def on_one_line(text: str) -> str:
    """With a blank for each line break or control character."""
    return "".join(char if char.isprintable() else " " for char in text)


def minute(moment: str) -> str:
    """Of a time as the ledger writes it, so in UTC."""
    return moment[:16].replace("T", " ")
