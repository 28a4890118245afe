"""Recognises a block page, a challenge and an empty shell. In doubt a page is ordinary, and the gate judges it."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import StrEnum

from lxml import etree, html

from catalog_crawler.crawling.routes.shells import is_empty_shell, text_of
from catalog_crawler.spec.errors import quoted


class Kind(StrEnum):
    BLOCK = "a block page"
    CHALLENGE = "a challenge"
    SHELL = "an empty JavaScript shell"
    RATE_LIMIT = "a notice of too many requests"


@dataclass(frozen=True)
class Block:
    kind: Kind
    sign: str
    # A vendor's mark showed it. Words alone may also be the answer to a wrong login.
    is_marked: bool = False

    def __str__(self) -> str:
        return f"{self.kind} ({self.sign})"


STATUSES = (200, 202, 203, 403, 405, 406, 418, 503)
# All three kinds are small pages. Counting tags settles most others without parsing them.
_MOST_TAGS = {b"<": 1000, b"</td>": 30}
_MOST_TEXT = 2000
_MOST_TEXT_WITHOUT_HEADING = 600
_HTML = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*+(?>(?:(?:<\?xml[^>]*+>|(?><!--[\s\S]*?-->))\s*+)*)"
    rb"<(?:!doctype\s+html|html|head|body|meta|script|style|h1|h2|div|p|center|iframe|form|noscript)[\s>]",
    re.IGNORECASE,
)
HEADERS = {
    "cf-mitigated": "Cloudflare",
    "x-amzn-waf-action": "AWS WAF",
    "x-vercel-mitigated": "Vercel",
}
# Only what a vendor puts on its own pages, and not the scripts that it adds to every page of a site.
_MARKS = [
    (Kind.CHALLENGE, "Cloudflare", "_cf_chl_opt|cf-browser-verification|__cf_chl_(?:f_tk|jschl|captcha)"),
    (Kind.CHALLENGE, "DataDome", r"captcha-delivery\.com/(?:c\.js|i\.js|captcha|interstitial)"),
    (Kind.CHALLENGE, "HUMAN", "^px-captcha$|captcha\\.px-c(?:dn|loud)\\.net"),
    (Kind.CHALLENGE, "AWS WAF", r"window\.gokuProps"),
    (Kind.CHALLENGE, "Akamai", "^sec-if-cpt-container$|/_sec/cp_challenge/"),
    (Kind.CHALLENGE, "Anubis", "^anubis_challenge$"),
    (Kind.CHALLENGE, "Sucuri", "sucuri_cloudproxy_js"),
    (Kind.CHALLENGE, "DDoS-Guard", r"/\.well-known/ddos-guard/js-challenge"),
    (Kind.CHALLENGE, "Amazon", "/errors/validateCaptcha"),
    (Kind.BLOCK, "Imperva", r"_Incapsula_Resource\?(?:CWUDNSAI|SWUDNSAI)"),
]
_HEADINGS = {
    Kind.RATE_LIMIT: r"(?:429 )?too many requests|rate limit(?:ed| exceeded| reached)|you are being rate limited",
    Kind.CHALLENGE: (
        r"just a moment|one moment, please|one more step|(?:security|bot|robot|browser|ddos) (?:check|verification)"
        r"|(?:human )?verification required|human verification|captcha(?: challenge| required)?|client challenge"
        r"|are you (?:a )?(?:robot|human)|robot or human|checking your browser|einen moment|un instant|un momento"
    ),
    Kind.BLOCK: (
        r"(?:403 )?(?:access (?:is )?(?:denied|blocked|forbidden)|forbidden)|(?:request )?blocked|request rejected"
        r"|attention required|pardon our interruption|(?:sorry, )?you(?: have|'ve) been blocked|bot detected"
        r"|access to this page has been denied|zugriff verweigert|accès (?:refusé|interdit)|acceso denegado"
        r"|acesso negado|accesso negato"
    ),
}
_SENTENCES = {
    Kind.CHALLENGE: (
        r"(?:verify(?:ing)?|confirm|prove|make sure|making sure)(?: that)? you(?: are|'re) (?:a human|human|not a "
        r"(?:ro)?bot)|checking (?:your browser|if the site connection is secure)|enable javascript and cookies to"
        r"|(?:complete|solve) the (?:security check|captcha|challenge)(?: below)? to"
    ),
    Kind.BLOCK: (
        r"your (?:ip(?: address)?|request|access) (?:[\d.:]+ )?(?:has been|was|is) (?:temporarily )?(?:blocked|banned)"
        r"|(?:unusual|suspicious|automated) (?:traffic|activity|requests) from your|incapsula incident id"
        r"|the requested url was rejected|you don't have permission to access|made us think you were a bot"
        r"|you(?: have|'ve) been blocked|automated access (?:to this \w+ )?is (?:not allowed|prohibited|blocked)"
    ),
}
_DATA = "ancestor::*[self::td or self::li or self::dd or self::article or self::blockquote or self::code or self::pre]"
_FIELDS = "//input[not(@type='hidden' or @type='submit' or @type='checkbox' or contains(@name, 'captcha'))]|//select"
_WIDGETS = "//*[contains(@class, 'g-recaptcha') or contains(@class, 'h-captcha') or contains(@class, 'cf-turnstile')]"
_RELOADS = re.compile(r"location\.(?:reload|replace)\s*\(|location(?:\.href)?\s*=[^=]")


def recognise(
    status: int,
    headers: Mapping[str, str],
    body: bytes,
    has_data: Callable[[html.HtmlElement], bool] = lambda page: False,
    *,
    may_be_shell: bool = True,
) -> Block | None:
    """`headers` have lower-case names. `has_data` says whether a page holds what the entry reads."""
    if status not in STATUSES:
        return None
    for name, vendor in HEADERS.items():
        if (action := headers.get(name)) in ("challenge", "captcha", "deny"):
            return Block(Kind.BLOCK if action == "deny" else Kind.CHALLENGE, f"from {vendor}", is_marked=True)
    if not _HTML.match(body[:4096]):
        return _marked([body[:4096].decode("latin-1")]) if status >= 400 else None
    if any(body.count(tag) > most for tag, most in _MOST_TAGS.items()) or (page := _parsed(body)) is None:
        return None
    if len(text := text_of(page.xpath("//body"))) > _MOST_TEXT:
        return None
    scripts = page.xpath("//script[not(contains(@type, 'json'))]/text()")
    if block := _marked([*scripts, *page.xpath("//@id|//@class|//script/@src|//iframe/@src|//form/@action")]):
        return block
    block = _worded(page, text) or _wordless(page, text, scripts)
    if block is None and may_be_shell and status == 200 and is_empty_shell(page):
        block = Block(Kind.SHELL, "scripts, and no content")
    return None if block and status < 400 and has_data(page) else block


def _parsed(body: bytes) -> html.HtmlElement | None:
    try:
        return html.document_fromstring(body.decode(errors="replace").encode(), html.HTMLParser(encoding="utf-8"))
    except etree.LxmlError:
        return None


def _marked(code: list[str]) -> Block | None:
    lines = "\n".join(code)
    for kind, vendor, pattern in _MARKS:
        if re.search(pattern, lines, re.MULTILINE):
            return Block(kind, f"from {vendor}", is_marked=True)
    return None


def _worded(page: html.HtmlElement, text: str) -> Block | None:
    if page.xpath("//input[@type='password']"):
        return None
    headings = [text_of([heading]) for heading in page.xpath(f"//title|(//h1|//h2)[not({_DATA})][1]")]
    prose = text_of(page.xpath("//body"), f"not({_DATA})")
    # As in "Attention Required! | Cloudflare".
    parts = [part.strip(" .…!?") for line in (*headings, prose[:80]) for part in re.split(r" [|–—-] |: ", line)]
    for kind, pattern in _HEADINGS.items():
        if found := next((part for part in parts if re.fullmatch(pattern, _plain(part))), None):
            is_cloudflares = bool(page.xpath("//*[@id='cf-error-details']"))
            return Block(kind, quoted(found), is_marked=is_cloudflares)
    if len(text) > _MOST_TEXT_WITHOUT_HEADING or page.xpath(_FIELDS):
        return None
    for kind, pattern in _SENTENCES.items():
        if sentence := re.search(pattern, _plain(prose)):
            return Block(kind, quoted(sentence[0]))
    return None


def _wordless(page: html.HtmlElement, text: str, scripts: list[str]) -> Block | None:
    if len(text) > 120 or page.xpath(f"{_FIELDS}|//td|//li|//dd"):
        return None
    if page.xpath(_WIDGETS) and len(text) < 40 and not re.search(r"\d", text):
        return Block(Kind.CHALLENGE, "a CAPTCHA and nothing else")
    if any(len(script) < 5000 and "document.cookie" in script and _RELOADS.search(script) for script in scripts):
        return Block(Kind.CHALLENGE, "a script that sets a cookie and reloads")
    return None


def _plain(text: str) -> str:
    return text.lower().replace("’", "'")
