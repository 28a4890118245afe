"""Pages, redirects and frames."""

from collections.abc import Callable
from typing import Annotated, Any
from urllib.parse import quote, urlencode

from fastapi import Depends, Form, Request
from fastapi.responses import HTMLResponse, RedirectResponse, Response
from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.datastructures import FormData

from catalog_crawler.spec.errors import CatalogCrawlerError
from catalog_crawler.web.callers import csrf_token
from catalog_crawler.web.console import wording
from catalog_crawler.web.problems import problem_of

# Their own styles may stay. With no script allowed, sharing our origin only lets the console scroll the frame.
SANDBOX = "allow-same-origin allow-top-navigation-by-user-activation"
_FRAME_POLICY = (
    f"sandbox {SANDBOX}; default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'self'"
)
_MOST_FORM_FIELDS = 50_000

Text = Annotated[str, Form()]
Flag = Annotated[bool, Form()]

_templates = Environment(
    loader=PackageLoader(__package__ or ""),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.filters |= wording.FILTERS | {"segment": lambda text: quote(str(text), safe=":@")}
_templates.globals |= {"SANDBOX": SANDBOX}


async def _form(request: Request) -> FormData:
    return await request.form(max_fields=_MOST_FORM_FIELDS)


WholeForm = Annotated[FormData, Depends(_form)]


def page(request: Request, template: str, status: int = 200, /, **facts: Any) -> Response:
    caller = getattr(request.state, "caller", None)

    def here(**changes: object) -> str:
        """This page, with other parameters."""
        kept = {**request.query_params, "done": None, **changes}
        return "?" + urlencode({name: value for name, value in kept.items() if value not in (None, "")})

    common = {"me": caller, "may": caller.may if caller else lambda _: False, "csrf": csrf_token(request)}
    common |= {
        "here": here,
        "asked": request.query_params,
        "done": wording.DONE.get(request.query_params.get("done", "")),
    }
    return HTMLResponse(_templates.get_template(f"{template}.html").render(common | facts), status)


def go(*steps: object, **parameters: object) -> Response:
    """After a form. `done` names a sentence of `wording.DONE`, so that no link can put words on a page."""
    path = "/" + "/".join(quote(str(step), safe=":@") for step in steps)
    return RedirectResponse(path + (f"?{urlencode(parameters)}" if parameters else ""), 303)


def attempt(request: Request, operation: Callable[[], Any]) -> tuple[Any, str | None]:
    """For a part that a page can do without: its result, or else why there is none."""
    try:
        return operation(), None
    except CatalogCrawlerError as refusal:
        problem = problem_of(request, refusal)
        if problem.status in (401, 403, 404):
            raise
        return None, problem.detail


def frame(request: Request, operation: Callable[[], Any]) -> Response:
    saved, problem = attempt(request, operation)
    markup = saved["markup"] if saved else _templates.get_template("no_page.html").render(problem=problem)
    return HTMLResponse(markup, headers={"Content-Security-Policy": _FRAME_POLICY, "X-DNS-Prefetch-Control": "off"})


def named_in(form: FormData, prefix: str) -> dict[str, str]:
    """The fields whose names start so, by the rest of their names. A browser sends line ends as CRLF."""
    own = {name.removeprefix(prefix): value for name, value in form.items() if name.startswith(prefix)}
    return {name: str(value).replace("\r\n", "\n") for name, value in own.items()}


def texts_in(form: FormData) -> dict[str, Any]:
    return {"entry_text": named_in(form, "").get("entry_text"), "contracts": named_in(form, "contract.")}
