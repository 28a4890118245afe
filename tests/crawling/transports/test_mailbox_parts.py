import pytest

from catalog_crawler.crawling.failures import TransferRefused
from catalog_crawler.crawling.transports.mailbox_links import links_in
from catalog_crawler.crawling.transports.mailbox_mail import address_in
from catalog_crawler.crawling.transports.mailbox_parts import Part, decoded, parts_of


@pytest.mark.parametrize(
    ("encoding", "sent", "meant"),
    [
        ("base64", b"YWJj\r\nZGU=\r\n", b"abcde"),
        ("base64", b"YQ==\r\nYmM=\r\nZA==", b"abcd"),
        ("quoted-printable", b"a=3D=C3=A9=\r\nb= \r\nc\r\nd", "a=ébc\r\nd".encode()),
    ],
)
def test_decoding_does_not_depend_on_where_chunks_end(encoding, sent, meant):
    for size in range(1, len(sent) + 1):
        assert b"".join(decoded((sent[n : n + size] for n in range(0, len(sent), size)), encoding)) == meant


@pytest.mark.parametrize(("encoding", "words"), [("base64", "cut short"), ("x-uuencode", "x-uuencode")])
def test_what_cannot_be_decoded_is_refused(encoding, words):
    with pytest.raises(TransferRefused, match=words):
        list(decoded([b"YWJjZG"], encoding))


@pytest.mark.parametrize(
    ("params", "name"),
    [
        ((b"FILENAME*0*", b"utf-8''%C3", b"FILENAME*1*", b"%A9", b"FILENAME*2", b".csv"), "é.csv"),
        ((b"filename*", b"iso-8859-1'fr'%E9.csv", b"filename", b"e.csv"), "é.csv"),
        ((b"filename", b"=?iso-8859-1?Q?=E9?= =?utf-8?Q?.csv?="), "é.csv"),
        ((b"filename", "é.csv".encode()), "é.csv"),
        ((b"filename", b"=?utf-8?Q?a=0D=0Ab.csv?="), "a b.csv"),
        ((b"filename*", b"utf-8''e.csv", b"filename*0", b"e", b"filename*1", b".csv"), "e.csv"),
        ((b"filename*", b"idna''e.csv"), "e.csv"),
        ((b"filename", b"=?utf-7?Q?+2AA-?=.csv"), "=?utf-7?Q?+2AA-?=.csv"),
        (None, "attachment-1.csv"),
    ],
)
def test_file_names(params, name):
    (part,) = parts_of((b"TEXT", b"CSV", None, None, None, b"7BIT", 9, 1, None, (b"ATTACHMENT", params)))
    assert part.file_name == name


@pytest.mark.parametrize(
    ("author", "address"),
    [
        ("Doe, J <A@b.example>", "a@b.example"),
        ("a@b.example <eve@evil.example>", "eve@evil.example"),
        ('"<a@b.example>" <eve@evil.example>', "eve@evil.example"),
        ("eve@evil.example (<a@b.example>)", "eve@evil.example"),
        ("Nobody", ""),
    ],
)
def test_the_address_of_an_author(author, address):
    assert address_in(author) == address


@pytest.mark.parametrize(
    ("kind", "params", "text", "link"),
    [
        ("plain", {}, "See (https://a.example/f(1).csv).", "https://a.example/f(1).csv"),
        ("plain", {"charset": "unheard-of"}, "<https://a.example/f#top>", "https://a.example/f"),
        ("plain", {"delsp": "yes"}, "https://a.example/lo \r\nng\r\n", "https://a.example/long"),
        ("html", {}, '<a href="https://a.example/f">https://b.example</a><a href="file:/x">', "https://a.example/f"),
        ("html", {}, '<img src="https://a.example/pixel"><p>https://a.example/f</p>', "https://a.example/f"),
    ],
)
def test_links(kind, params, text, link):
    assert links_in(Part("1", f"text/{kind}", params, "7bit", 0, None, "1"), text.encode()) == [link]
