import re

import pytest
from pydantic import TypeAdapter, ValidationError

from catalog_crawler.spec.transport import Transport
from tests.support import ROOT, field

EXAMPLES = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/transports.md").read_text(encoding="utf-8"), re.DOTALL)
read = TypeAdapter(Transport).validate_python


@pytest.mark.parametrize("example", EXAMPLES, ids=range(len(EXAMPLES)))
def test_the_examples_in_the_manual_are_valid(space, example):
    space.write("schemas/s@v1.yaml", {"schema": "s@v1", "fields": [field("n")]})
    if example.startswith("# policy.yaml"):
        space.write("policy.yaml", example)
    else:
        space.write("catalog/s.yaml", f"name: s\nowner: o\ncontainer: csv\nschema_ref: s@v1\n{example}")
    done = space.cli("check")
    assert done.code == 0, done.err


@pytest.mark.parametrize(
    ("transport", "address"),
    [
        ({"kind": "ftp", "host": "h", "path": "a b/#{day:%Y}%.csv"}, "ftp://h/a%20b/%23{day:%Y}%25.csv"),
        ({"kind": "s3", "host": "bucket", "path": "a?.csv"}, "s3://bucket/a%3F.csv"),
        ({"kind": "folder", "path": "/srv/in"}, "file:///srv/in"),
        ({"kind": "folder", "path": "in"}, "file:///~/in"),
    ],
)
def test_a_path_is_taken_as_it_is_written(transport, address):
    assert read(transport).address == address


@pytest.mark.parametrize(
    ("transport", "message"),
    [
        ({"url": "ftp://h/a#1.csv"}, "%23"),
        ({"url": "ftp://h/a", "tls": "explicit"}, "not encrypted"),
        ({"url": "ftp://h/a", "settle": "-1s"}, "negative"),
        ({"url": "sftp://h/a", "host_key": "any"}, "not a host key"),
        ({"url": "s3://h:9000/a"}, "as endpoint"),
        ({"url": "s3://b/a", "endpoint": "https://key:secret@h"}, "no login"),
        ({"url": "file://incoming/a.csv"}, "no host"),
        ({"kind": "folder"}, "either path"),
    ],
)
def test_mistakes_are_explained(transport, message):
    with pytest.raises(ValidationError, match=message):
        read(transport)
