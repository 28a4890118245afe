"""Reads a sample through `preview`, and says what was published, rejected or refused."""

import io
import re
import zipfile
from dataclasses import dataclass

from tests.support import field

PORT_AND_SHIPS = [field("port"), field("ships", "int")]


@dataclass
class Outcome:
    rows: list
    # The reason for each rejected position.
    rejects: dict


def read(space, content, fields=PORT_AND_SHIPS, container="csv", **entry):
    done = space.preview(content, fields, container, checks={"max_rejected_share": 1}, **entry)
    rejects = {int(position): why for position, why in re.findall(r"rejected, position (\d+): (.*)", done.err)}
    return Outcome([tuple(row.values()) for row in done.rows], rejects)


def rows(space, content, fields=PORT_AND_SHIPS, container="csv", **entry):
    """The rows of a sample of which nothing is rejected."""
    outcome = read(space, content, fields, container, **entry)
    assert not outcome.rejects
    return outcome.rows


def held(space, content, fields=PORT_AND_SHIPS, container="csv", **entry):
    """The message with which the run is held."""
    done = space.preview(content, fields, container, **entry)
    assert (done.code, done.out) == (3, ""), done.err
    return done.err


def invalid(space, fields=PORT_AND_SHIPS, container="csv", **entry):
    """The message with which the entry is refused."""
    done = space.preview("", fields, container, **entry)
    assert done.code == 2, done.err
    return done.err


def found(name, strategy, kind="string", *, options=None, **extract):
    return field(name, kind, extract={"strategy": strategy, **extract}, **(options or {}))


def zipped(members):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return packed.getvalue()
