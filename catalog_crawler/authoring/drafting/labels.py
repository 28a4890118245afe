"""What a publisher's label says about its column."""

import re

from catalog_crawler.authoring.columns import name_of

_SIMPLE_UNIT = (
    r"[kKMGT]?(?:W[hp]?|VA[rR]?|J)|[km]?[VA]|[kMG]?Hz|[kcmµ]?m[23²³]?|[kmµ]?g|[kM]?t|ha|m?[lL]|[hkM]?Pa|m?bar|[kKMGT]i?B"
    r"|°\s?[CF]?|%|pp[mb]|ms|s|min|h|kn|kts?|mph|ft|mi|lbs?|oz|dB|bbl|MMBtu|[$£€¥]|USD|EUR|GBP|JPY|CHF|CAD|AUD|NZD"
    r"|BRL|CNY|INR|SEK|NOK|DKK|PLN|CZK|ZAR|MXN|(?i:tonnes|tons|bytes|metres|meters|knots|seconds|minutes|hours|days)"
)
UNIT = re.compile(rf"(?:{_SIMPLE_UNIT})(?: ?/ ?(?:{_SIMPLE_UNIT}|d|day|yr?|year))?")
_ENDINGS = {
    **{unit.lower(): unit for unit in ("kW", "MW", "GW", "kWh", "MWh", "GWh", "kV", "Hz", "hPa", "USD", "EUR", "GBP")},
    **{unit: unit for unit in ("m", "km", "cm", "mm", "kg", "ha", "ft", "mph", "bytes", "tonnes")},
    **dict.fromkeys(("pct", "percent"), "%"),
}
_IDENTIFIERS = "id|ids|uuid|guid|key|code|codigo|zip|zipcode|postcode|plz|fips|sku|ean|gtin|upc|isbn|ref|reference"
_IDENTIFIER = re.compile(rf"(?:^|_)(?:{_IDENTIFIERS}|phone|tel|fax|imo|mmsi)$|^(?:id|cod|code)_|._(?:no|nr|number)$")
_TIME = re.compile(
    r"date|time|epoch|unix|datum|fecha|(?:^|_)(?:day|ts|dt|at|created|updated|modified|start|end)(?:_|$)"
)


def unit_in(label: str) -> str | None:
    """From `Depth (m)`, `Load [MW]`, `Share %` or `load_mw`."""
    for bracketed in reversed(re.findall(r"[(\[]\s*+(?:in )?([^()\[\]]{1,40}?)\s*+[)\]]", label)):
        if UNIT.fullmatch(bracketed):
            return str(bracketed)
    words = name_of(label).split("_")
    last = label.rpartition(" ")[2]
    if len(words) > 1 and "/" in last:
        return last if UNIT.fullmatch(last) else None
    # In eur_per_mwh and eur_mwh, the last word is only half of the unit.
    return _ENDINGS.get(words[-1]) if len(words) > 1 and words[-2] not in ("per", *_ENDINGS) else None


def names_identifier(label: str) -> bool:
    return bool(_IDENTIFIER.search(name_of(re.sub(r"(?<=[a-z])([A-Z]?ID)$", " id", label))))


def names_time(label: str) -> bool:
    return bool(_TIME.search(name_of(label)))


def names_utc(label: str) -> bool:
    """`UTC+1` is another zone, and `GMT/BST` is London's."""
    words = set(name_of(label).split("_"))
    is_other = words & {"bst", "ist", "local", "not"} or re.search(r"(?i)(?:utc|gmt)\s*[-+−–]", label)
    return bool({"utc", "gmt"} & words) and not is_other


def unique(name: str, taken: set[str]) -> str:
    """Adds it to `taken`."""
    free = next(n for n in (name, *(f"{name}_{count}" for count in range(2, len(taken) + 3))) if n not in taken)
    taken.add(free)
    return free
