"""Settings given with `-s`: they must be readable, and they add to the governed path rather than replace it."""

import logging
from collections.abc import Callable, Mapping

from scrapy.settings import BaseSettings, default_settings
from scrapy.utils.misc import load_object

from catalog_crawler.crawling import settings as own_settings
from catalog_crawler.spec.errors import InvalidRequest, quoted

_TAKE_FRACTIONS = ("TIMEOUT", "DELAY", "JITTER", "WAIT", "TIME", "INTERVAL")
_COMPONENTS = ("DOWNLOADER_MIDDLEWARES", "ITEM_PIPELINES", "EXTENSIONS", "DOWNLOAD_HANDLERS", "FEED_EXPORTERS")
_GOVERNING = ("middlewares.", "pipelines.")


def require_readable(overrides: Mapping[str, str]) -> None:
    """Scrapy reads a setting only when it is needed, and then fails with a traceback."""
    for name, text in overrides.items():
        if wanted := _unmet(name, text):
            raise InvalidRequest(f"The setting {name} is {quoted(text)}. Give {wanted}.")


def keep_own_components(settings: BaseSettings) -> None:
    """In Scrapy, naming one middleware or pipeline would drop all of the project's, politeness included."""
    for name in _COMPONENTS:
        chosen = settings[name]
        for key, value in getattr(own_settings, name, {}).items():
            if key not in chosen or (chosen[key] is None and key.startswith(_GOVERNING)):
                chosen.set(key, value, chosen.maxpriority())


def _unmet(name: str, text: str) -> str | None:
    if name == "LOG_LEVEL":
        return None if text in logging.getLevelNamesMapping() else "DEBUG, INFO, WARNING, ERROR or CRITICAL"
    default, given = getattr(own_settings, name, getattr(default_settings, name, None)), BaseSettings({name: text})
    read: Callable[[str], object]
    if isinstance(default, bool):
        read, wanted = given.getbool, "True or False"
    elif isinstance(default, float) or (isinstance(default, int) and name.endswith(_TAKE_FRACTIONS)):
        read, wanted = given.getfloat, "a number"
    elif isinstance(default, int):
        read, wanted = given.getint, "a whole number"
    elif name in ("DOWNLOADER_MIDDLEWARES", "ITEM_PIPELINES", "EXTENSIONS"):
        read, wanted = lambda name: [*map(load_object, given.getdict(name))], "a JSON object of classes that exist"
    elif isinstance(default, dict):
        read, wanted = given.getdict, "a JSON object"
    else:
        return None
    try:
        read(name)
    except (ValueError, TypeError, ImportError, NameError):
        return wanted
    return None
