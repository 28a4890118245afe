"""Named presets of an entry's transport, discovery and container."""

from dataclasses import dataclass, field
from typing import Any

_DAILY = {"kind": "template", "params": {"date": {"period": "day"}}}


@dataclass(frozen=True)
class Pattern:
    """Approved versions name a pattern and do not copy it, so one that is released never changes."""

    description: str
    transport: dict[str, Any]
    discovery: dict[str, Any] = field(default_factory=lambda: {"kind": "static_path"})
    container: str | None = None

    def under(self, entry: dict[str, Any]) -> dict[str, Any]:
        """What the entry says wins, key by key, unless it names another kind."""
        merged = ({"container": self.container} if self.container else {}) | entry
        for part, preset in (("transport", self.transport), ("discovery", self.discovery)):
            given = entry.get(part, {})
            if isinstance(given, dict) and given.get("kind", preset["kind"]) == preset["kind"]:
                merged[part] = preset | given
        if self.container and isinstance(container := entry.get("container"), dict):
            merged["container"] = {"kind": self.container} | container
        return merged


def _file_patterns(kind: str, place: str) -> dict[str, Pattern]:
    return {
        f"{kind}-single-file": Pattern(f"One file {place}.", {"kind": kind}),
        f"{kind}-dated-file": Pattern(f"A file a day {place}, at an address with {{date}}.", {"kind": kind}, _DAILY),
    }


def _listing(kind: str, description: str, **options: str) -> Pattern:
    return Pattern(description, {"kind": kind, **options}, {"kind": "listing"})


_HTTP = {"kind": "http"}
PATTERNS = {
    **_file_patterns("http", "on a web server"),
    "http-index": Pattern("The files that an index page links to.", _HTTP, {"kind": "links"}),
    "sitemap-pages": Pattern("The pages that a sitemap names.", _HTTP, {"kind": "sitemap"}, "html"),
    "feed-items": Pattern("What the items of an RSS or Atom feed link to.", _HTTP, {"kind": "feed"}),
    "paged-api": Pattern("JSON in pages.", _HTTP, {"kind": "pages", "style": "cursor"}, "json"),
    "paged-html": Pattern("A list in HTML pages.", _HTTP, {"kind": "pages", "style": "next_link"}, "html"),
    **_file_patterns("ftp", "on an FTP server"),
    "ftp-listing": _listing("ftp", "The new files of a folder on an FTP server."),
    **_file_patterns("sftp", "on an SSH server"),
    "sftp-listing": _listing("sftp", "The new files of a folder on an SSH server."),
    **_file_patterns("s3", "in a bucket"),
    "s3-listing": _listing("s3", "The new objects under a prefix of a bucket."),
    "drop-folder": _listing("folder", "The new files of a folder on this machine."),
    "mailbox-attachment": _listing("mailbox", "The attachments of new mail.", take="attachments"),
    "mailbox-link": _listing("mailbox", "The files that new mail links to.", take="links"),
}
