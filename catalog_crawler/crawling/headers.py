"""Scrapy's headers, which are bytes, as text."""

from scrapy.http import Request, Response


def header(message: Request | Response, *names: str) -> str:
    """The first of these that has a value, else empty."""
    return next((value for name in names if (value := message.headers.get(name))), b"").decode("latin-1")


def cookies_in(request: Request) -> list[tuple[str, str]]:
    pairs = (pair.partition("=") for pair in header(request, "Cookie").split("; "))
    return [(name, value) for name, _, value in pairs if name]
