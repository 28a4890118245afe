import pytest

from catalog_crawler.crawling.pacing import retry_after_seconds

SERVER_NOW = "Mon, 01 Jan 2024 00:00:00 GMT"


@pytest.mark.parametrize(
    ("header", "seconds"),
    [
        (" 120 ", 120),
        ("1.5", 1.5),
        ("Mon, 01 Jan 2024 00:00:30 GMT", 30),
        ("Monday, 01-Jan-24 00:01:00 GMT", 60),
        ("Mon Jan  1 00:00:05 2024", 5),
        ("Sun, 31 Dec 2023 00:00:00 GMT", 0),
        *((nonsense, None) for nonsense in ("", "soon", "-5", "nan", "²")),
    ],
)
def test_retry_after_by_the_servers_own_clock(header, seconds):
    assert retry_after_seconds(header, SERVER_NOW) == seconds


def test_retry_after_by_our_clock_where_the_server_gives_no_date():
    assert retry_after_seconds(SERVER_NOW, "") == 0
    assert retry_after_seconds("Fri, 01 Jan 2100 00:00:00 GMT", "") > 86_400
