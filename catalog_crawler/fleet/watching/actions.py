"""The Spidermon actions that deliver. Its own need Twisted's reactor, or a Slack app, and cannot report a failure."""

import json
import logging
import smtplib
import ssl
from base64 import b64encode
from email.message import EmailMessage
from email.utils import formatdate
from hashlib import sha256
from html import escape
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.error import HTTPError, URLError
from urllib.parse import unquote, urlsplit
from urllib.request import HTTPRedirectHandler, Request, build_opener

from spidermon import Action

from catalog_crawler.crawling.secrets.stores import as_text, read_bytes
from catalog_crawler.fleet.watching import wording
from catalog_crawler.spec.errors import CatalogCrawlerError, listed
from catalog_crawler.spec.monitoring import Smtp
from catalog_crawler.spec.policy import Policy
from catalog_crawler.spec.secrets import Named
from catalog_crawler.storage.outbox import LINEAGE

logger = logging.getLogger(__name__)

TIMEOUT_SECONDS = 10
_PORTS = {"starttls": 587, "implicit": 465, "none": 25}


class Undelivered(CatalogCrawlerError):
    """Its message is stored and shown, so it quotes neither an address, which may be a secret, nor an answer."""


class Send(Action):  # type: ignore[misc]
    def __init__(self, policy: Policy, home: Path, owner: str, contents: list[dict[str, Any]]) -> None:
        super().__init__()
        self.policy, self.home, self.owner, self.contents = policy, home, owner, contents
        self.failure: str | None = None

    def run_action(self) -> None:
        try:
            self.send()
        except CatalogCrawlerError as error:
            self.failure = str(error)
            raise

    def send(self) -> None:
        raise NotImplementedError

    def value_of(self, text: str) -> str:
        return as_text(text, read_bytes(text, self.home)) if isinstance(text, Named) else text

    def post(self, place: str | None, document: dict[str, Any], token: str | None = None) -> None:
        assert place is not None
        headers = {"Content-Type": "application/json", "User-Agent": "catalog-crawler"}
        try:
            parts = urlsplit(self.value_of(place).strip())
            if parts.scheme not in ("http", "https"):
                raise Undelivered(f"The secret {place} is not an http(s) address. Correct it.")
            login, _, host = parts.netloc.rpartition("@")
            headers |= {"Authorization": f"Basic {b64encode(unquote(login).encode()).decode()}"} if login else {}
            headers |= {"Authorization": f"Bearer {self.value_of(token).strip()}"} if token else {}
            request = Request(parts._replace(netloc=host).geturl(), json.dumps(document).encode(), headers)
            # Unlike httpx, it does not log the address.
            build_opener(_NoRedirects).open(request, timeout=TIMEOUT_SECONDS).close()
        except HTTPError as error:
            error.close()
            raise Undelivered(f"The answer was HTTP {error.code}. Check the address in policy.yaml.") from None
        except (OSError, HTTPException, ValueError) as error:
            cause = _cause(error.reason if isinstance(error, URLError) else error)
            raise Undelivered(f"There was no answer: {cause}. Check the address in policy.yaml.") from None


class _NoRedirects(HTTPRedirectHandler):
    """A redirected POST arrives as a GET with no body, and would pass for delivered."""

    def redirect_request(self, *arguments: Any, **options: Any) -> None:
        return None


class SendWebhook(Send):
    def send(self) -> None:
        owner = self.policy.owners[self.owner]
        for alert in self.contents:
            told = {"id": _id_of([alert]), "summary": wording.headline(alert)}
            self.post(owner.webhook, alert | told, owner.webhook_token)


class SendSlack(Send):
    def send(self) -> None:
        # Mentions and disguised links are written in angle brackets, and work even where mrkdwn is off.
        text = escape(wording.body(self.contents), quote=False)
        plain = dict.fromkeys(("mrkdwn", "link_names", "unfurl_links", "unfurl_media"), False)
        self.post(self.policy.owners[self.owner].slack, {"text": text, **plain})


class SendEmail(Send):
    def send(self) -> None:
        if (smtp := self.policy.alerts.smtp) is None:
            raise Undelivered("No mail server is named. Add alerts: {smtp: {host, sender}} to policy.yaml.")
        mail = EmailMessage()
        mail["From"], mail["To"] = smtp.sender, ", ".join(self.policy.owners[self.owner].email)
        mail["Subject"], mail["Date"] = wording.subject(self.contents), formatdate(usegmt=True)
        mail["Message-ID"] = f"<{_id_of(self.contents)}@{smtp.sender.partition('@')[2]}>"
        mail["Auto-Submitted"] = "auto-generated"
        mail.set_content(wording.body(self.contents), cte="quoted-printable")
        try:
            refused = self._hand_over(smtp, mail)
        except (OSError, ValueError) as error:
            raise Undelivered(f"{smtp.host} did not take the mail: {_cause(error)}. Check alerts.smtp.") from None
        if refused:
            logger.warning("%s refused mail for %s. Check owners.%s.email.", smtp.host, listed(refused), self.owner)

    def _hand_over(self, smtp: Smtp, mail: EmailMessage) -> list[str]:
        context = ssl.create_default_context(cadata=self.value_of(smtp.ca) if smtp.ca else None)
        place = smtp.host, smtp.port or _PORTS[smtp.tls]
        if smtp.tls == "implicit":
            server: smtplib.SMTP = smtplib.SMTP_SSL(*place, timeout=TIMEOUT_SECONDS, context=context)
        else:
            server = smtplib.SMTP(*place, timeout=TIMEOUT_SECONDS)
        with server:
            if smtp.tls == "starttls":
                server.starttls(context=context)
            if smtp.username and smtp.password:
                server.login(self.value_of(smtp.username), self.value_of(smtp.password))
            return list(server.send_message(mail))


class SendLineage(Send):
    def send(self) -> None:
        lineage = self.policy.alerts.lineage
        assert lineage is not None
        if lineage.file is None:
            for event in self.contents:
                self.post(lineage.url, event, lineage.token)
            return
        path = self.home / Path(lineage.file).expanduser()
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            # One write, so that the lines of two processes cannot mix.
            with path.open("ab", buffering=0) as lines:
                lines.write("".join(f"{json.dumps(event)}\n" for event in self.contents).encode())
        except OSError as error:
            raise Undelivered(f"{path} cannot be written: {error.strerror}. Check alerts.lineage.file.") from None


def _id_of(alerts: list[dict[str, Any]]) -> str:
    """The same in each attempt, so that a receiver can tell a repeat."""
    return sha256(json.dumps(alerts, sort_keys=True).encode()).hexdigest()[:32]


def _cause(error: object) -> str:
    match error:
        case smtplib.SMTPAuthenticationError():
            return "it refused the login"
        case smtplib.SMTPRecipientsRefused():
            return "it refused every recipient"
        case smtplib.SMTPNotSupportedError():
            return "it does not offer STARTTLS, or a login"
        case smtplib.SMTPResponseException():
            return f"it answered {error.smtp_code}"
        case ssl.SSLCertVerificationError():
            return f"its certificate is not trusted ({error.verify_message})"
        case TimeoutError():
            return f"{TIMEOUT_SECONDS} s passed in silence"
        case OSError() if error.strerror:
            return error.strerror
    return type(error).__name__


ACTIONS: dict[str, type[Send]] = {"email": SendEmail, "slack": SendSlack, "webhook": SendWebhook, LINEAGE: SendLineage}
