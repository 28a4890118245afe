import pytest
from pydantic import ValidationError

from catalog_crawler.spec.discovery import Listing
from catalog_crawler.spec.mailbox import Mailbox


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"sender": "port.example"}, "for a whole domain"),
        ({"sender": "Port <reports@port.example>"}, "not an address"),
        ({"after": "move"}, "Add move_to"),
        ({"move_to": "Done"}, "goes with after: move"),
        ({"after": "move", "move_to": "INBOX"}, "Name another"),
        ({"max_age": "-1d"}, "above zero"),
    ],
)
def test_mistakes_are_explained(keys, words):
    with pytest.raises(ValidationError, match=words):
        Mailbox(url="imaps://mail.example", **keys)


@pytest.mark.parametrize(
    ("keys", "listing", "key"),
    [
        ({"take": "links"}, {}, "match"),
        ({}, {"recursive": True}, "recursive"),
        ({"after": "delete"}, {"incremental": False}, "incremental"),
    ],
)
def test_a_listing_that_does_not_fit(keys, listing, key):
    assert Mailbox(url="imaps://mail.example", **keys).problem_with(Listing(kind="listing", **listing))[0] == key
