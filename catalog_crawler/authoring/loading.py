"""Reads a recording from a file: ours, or the JSON of the Recorder in Chrome's DevTools."""

import json
from pathlib import Path

from pydantic import ValidationError

from catalog_crawler.authoring.devtools import from_devtools
from catalog_crawler.authoring.recording import FORMAT_VERSION, MAX_BYTES, Recording
from catalog_crawler.spec.errors import InvalidRequest

_WHAT_IT_TAKES = "Give a recording from data/recordings/, or one that Chrome's DevTools Recorder exported as JSON."


def load_recording(path: Path, *, download: bool | None = None) -> Recording:
    if not path.is_file():
        raise InvalidRequest(f"{path} is not a file. {_WHAT_IT_TAKES}")
    if path.stat().st_size > MAX_BYTES:
        raise InvalidRequest(f"{path} is over {MAX_BYTES >> 20} MiB, the limit for a recording. Record fewer steps.")
    try:
        data = json.loads(path.read_bytes())
    except json.JSONDecodeError as error:
        raise InvalidRequest(f"{path}:{error.lineno}: not JSON: {error.msg}. {_WHAT_IT_TAKES}") from None
    except UnicodeError:
        raise InvalidRequest(f"{path} is not UTF-8. Save it as UTF-8, or export it again.") from None
    except (RecursionError, ValueError):
        raise InvalidRequest(f"{path} has a value that is too long or too deeply nested. {_WHAT_IT_TAKES}") from None
    if not isinstance(data, dict) or not data.keys() & {"steps", "format_version"}:
        raise InvalidRequest(f"{path} has neither steps nor a format_version. {_WHAT_IT_TAKES}")
    version = data.pop("format_version", None)
    if version is not None and version != FORMAT_VERSION:
        raise InvalidRequest(f"{path} is in a format of recording that this release does not know. Upgrade to read it.")
    try:
        return from_devtools(data, download=download) if version is None else Recording.model_validate(data)
    except ValidationError as error:
        # Not the input, which may be a password.
        first = error.errors()[0]
        place = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in first["loc"][:3]).lstrip(".")
        problem = first["msg"].removeprefix("Value error, ").rstrip(".")
        raise InvalidRequest(f"{path}: {place + ': ' if place else ''}{problem}. Mend it, or record again.") from None
