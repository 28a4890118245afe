"""Numbers that a file stores as numbers. They are typed from text like all others, and must not be misread there."""

from catalog_crawler.reading.plan import Plan


def declares_comma(plan: Plan) -> bool:
    return "," in (plan.container.decimal_mark, *(field.decimal_mark for field in plan.source.fields))


def unmistakable(number: str, *, comma: bool) -> str:
    """1.234 gets a fourth decimal, so that no text beside it can turn it into a thousand and something."""
    padded = number + "0" if number[-4:-3] == "." else number
    return padded.replace(".", ",") if comma else padded
