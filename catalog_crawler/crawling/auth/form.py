"""A login form, and the session that its cookies hold."""

import json
import re
from dataclasses import dataclass
from urllib.parse import unquote, urlencode, urljoin, urlsplit

from parsel import Selector
from scrapy import Request
from scrapy.http import HtmlResponse, Response
from scrapy.http.cookies import CookieJar

from catalog_crawler.crawling.addresses import OWN_ORIGIN, is_same_site, origin_of
from catalog_crawler.crawling.auth.grant import LOGIN_ORIGIN, Download, Grant, Login, LoginRefused, exchange, for_header
from catalog_crawler.crawling.secrets.keyring import Keyring
from catalog_crawler.spec.auth import Csrf, Form
from catalog_crawler.spec.errors import FetchFailed, quoted

_NO_SESSION = (401, 403, 419, 440)
_PASSWORD = ".//input[translate(@type, 'PASWORD', 'pasword') = 'password']"
# Where Rails, Laravel, Angular, Django and Spring keep the token, and where they expect it back.
_USUAL_CSRF = (
    Csrf(meta="csrf-token", header="X-CSRF-Token"),
    Csrf(meta="_csrf", header="X-CSRF-Token"),
    Csrf(cookie="XSRF-TOKEN", header="X-XSRF-TOKEN"),
    Csrf(cookie="csrftoken", header="X-CSRFToken"),
)


class Session(Grant):
    """Has a jar of its own, since Scrapy's shares cookies with a host's other ports and with robots.txt."""

    def __init__(self, auth: Form) -> None:
        super().__init__()
        self._auth, self._jar = auth, CookieJar()
        self.meta_tags: dict[str, str] = {}

    def covers(self, request: Request) -> bool:
        origins = (request.meta.get(OWN_ORIGIN), *map(origin_of, self._auth.login_urls))
        return any(is_same_site(request.url, origin) for origin in origins)

    def headers_for(self, request: Request) -> dict[str, str]:
        bare = Request(request.url)
        self._jar.add_cookie_header(bare)
        headers = {"Cookie": cookies.decode()} if (cookies := bare.headers.get("Cookie")) else {}
        rules = [self._auth.csrf] if self._auth.csrf else _USUAL_CSRF if request.method == "POST" else ()
        for rule in rules:
            if rule.header and (token := self.csrf_token(rule)):
                headers[rule.header] = for_header(token, "The CSRF token")
        return headers

    def csrf_token(self, rule: Csrf) -> str | None:
        if rule.meta:
            return self.meta_tags.get(rule.meta)
        return next((unquote(cookie.value or "") for cookie in self._jar if cookie.name == rule.cookie), None)

    def observe(self, request: Request, response: Response) -> None:
        for cookie in self._jar.make_cookies(response, request):
            self._jar.set_cookie_if_ok(cookie, request)
        response.headers.pop("Set-Cookie", None)
        if not request.meta.get(LOGIN_ORIGIN) and _leads_to_login(response, self._auth):
            request.meta["dont_redirect"] = True


@dataclass(frozen=True)
class _Blank:
    """The form as its page gives it."""

    action: str
    username: str
    password: str
    values: dict[str, str]


class FormLogin(Login):
    renewals = 1

    def __init__(self, auth: Form, keyring: Keyring, download: Download) -> None:
        self._auth, self._keyring, self._download = auth, keyring, download
        self._blank: _Blank | None = None

    async def obtain(self, stale: Grant | None, own_origin: str | None) -> Session:
        auth, session, meta = self._auth, Session(self._auth), {OWN_ORIGIN: own_origin}
        opening = Request(auth.login_url, meta=meta, dont_filter=True)
        page = await exchange(self._download, opening, session, origin_of(auth.login_url))
        # Some sites serve their login page as a 401 or a 403.
        if page.status >= 300 and not (page.status in _NO_SESSION and _document(page).xpath(_PASSWORD)):
            raise FetchFailed(f"The login page {auth.login_url} answered HTTP {page.status}. Check login_url.")
        session.meta_tags = _meta_tags(page)
        self._blank = blank = self._read_form(page)
        headers = {"Referer": page.url, "Origin": origin_of(page.url)}
        headers["Content-Type"] = "application/" + ("json" if auth.send_as == "json" else "x-www-form-urlencoded")
        values = await self._filled(blank, session)
        body = json.dumps(values) if auth.send_as == "json" else urlencode(values)
        # A password that went unanswered may have been counted all the same.
        meta_once = meta | {"dont_retry": True}
        post = Request(blank.action, method="POST", body=body, headers=headers, meta=meta_once, dont_filter=True)
        if not session.covers(post):
            advice = "If the password belongs there, write that address as auth.action."
            raise FetchFailed(f"The login form leads to another origin, {quoted(origin_of(post.url))}. {advice}")
        answer = await exchange(self._download, post, session, origin_of(post.url))
        # Where the login leads on to, an error says nothing of the password.
        is_direct = answer.request is not None and answer.request.method == "POST"
        if self._shows_login(answer):
            raise LoginRefused(blank.action, "it showed the login page again")
        if is_direct and answer.status in (400, 422, 423, *_NO_SESSION):
            raise LoginRefused(blank.action, f"it answered HTTP {answer.status}")
        if is_direct and answer.status >= 400:
            advice = "Run again later; if it lasts, check the entry."
            raise FetchFailed(f"The login at {blank.action} answered HTTP {answer.status}. {advice}")
        session.meta_tags |= _meta_tags(answer)
        return session

    def rejection(self, response: Response) -> str | None:
        if response.status in _NO_SESSION:
            return f"it answered HTTP {response.status}"
        is_logged_out = _leads_to_login(response, self._auth) or self._shows_login(response)
        return "it showed the login page instead of the data" if is_logged_out else None

    def _shows_login(self, response: Response) -> bool:
        if not re.match(rb"(?:\xef\xbb\xbf)?\s*<", response.body):
            return False
        if self._auth.logged_out:
            return bool(_document(response).css(self._auth.logged_out))
        if self._blank is None or not re.search(rb"(?i)type\s*=\s*.?password", response.body):
            return False
        # A form that changes the password has two inputs for it, or none for the account.
        same = f"//form[count({_PASSWORD}) = 1][{_PASSWORD}/@name = $password][.//input/@name = $username]"
        return bool(_document(response).xpath(same, password=self._blank.password, username=self._blank.username))

    def _read_form(self, page: Response) -> _Blank:
        auth, document = self._auth, _document(page)
        named = document.xpath("//form[.//input/@name = $name]", name=auth.password_field or "")
        forms = named if auth.password_field else document.xpath(f"//form[count({_PASSWORD}) = 1]")
        # Beside a form for signing up, the login is the one that asks least.
        form = min(forms, key=lambda form: len(form.css("input:not([type=hidden])")), default=Selector("<form/>"))
        password = auth.password_field or form.xpath(f"{_PASSWORD}/@name").get()
        values, username, is_past = {}, auth.username_field, False
        for control in form.css("input[name]:not([disabled])"):
            name, kind = control.attrib["name"], control.attrib.get("type", "text").lower()
            is_past |= name == password
            if kind in ("text", "email", "tel", "number") and not (is_past or auth.username_field):
                username = name
            if kind not in ("submit", "button", "image", "reset", "file", "checkbox", "radio"):
                values[name] = control.attrib.get("value", "")
            elif "checked" in control.attrib:
                values[name] = control.attrib.get("value", "on")
        for choice in form.css("select[name]"):
            for option in (choice.css("option[selected]") or choice.css("option"))[:1]:
                values[choice.attrib["name"]] = option.attrib.get("value", option.xpath("normalize-space()").get(""))
        for button in form.css("input[type=submit], button:not([type=button]):not([type=reset])")[:1]:
            values |= {button.attrib["name"]: button.attrib.get("value", "")} if "name" in button.attrib else {}
        if not (username and password):
            advice = "Check login_url. If a script sends the login, give action, username_field and password_field."
            raise FetchFailed(f"{page.url} has no form with an input for the account and one for a password. {advice}")
        try:
            base = urljoin(page.url, document.css("base::attr(href)").get(""))
            action = urljoin(base, written) if (written := form.attrib.get("action", "").strip()) else page.url
            return _Blank(Request(auth.action or action).url, username, password, values)
        except ValueError:
            raise FetchFailed(f"The login form of {page.url} leads to no address. Give it as auth.action.") from None

    async def _filled(self, blank: _Blank, session: Session) -> dict[str, str]:
        auth, keyring, values = self._auth, self._keyring, dict(blank.values)
        if auth.csrf:
            if not (token := session.csrf_token(auth.csrf)):
                place = f"cookie {auth.csrf.cookie}" if auth.csrf.cookie else f"meta tag {auth.csrf.meta}"
                raise FetchFailed(f"{auth.login_url} gave no {place}, so no login was tried. Check auth.csrf.")
            values |= {auth.csrf.field: token} if auth.csrf.field else {}
        values |= {name: await keyring.resolved(value) for name, value in auth.fields.items()}
        values[blank.username] = await keyring.resolved(auth.username)
        values[blank.password] = await keyring.text(auth.secret)
        return values


def _document(response: Response) -> Selector:
    return Selector(HtmlResponse(response.url, headers=response.headers, body=response.body).text or " ", type="html")


def _meta_tags(response: Response) -> dict[str, str]:
    return {tag.attrib["name"]: tag.attrib["content"] for tag in _document(response).css("meta[name][content]")}


def _leads_to_login(response: Response, auth: Form) -> bool:
    if not 300 <= response.status < 400 or not (location := response.headers.get("Location")):
        return False
    try:
        target, login = urlsplit(urljoin(response.url, location.decode("latin-1"))), urlsplit(auth.login_url)
    except ValueError:
        return False
    is_there = target.netloc == login.netloc and target.path.rstrip("/") == login.path.rstrip("/")
    # Where one script serves every page, only the query tells the login from the rest.
    return is_there and login.query in target.query and urlsplit(response.url).path != target.path
