"""The page on which people sign in, and the one that says what went wrong."""

from fastapi import APIRouter, Request
from fastapi.responses import Response

from catalog_crawler.web.console.showing import page
from catalog_crawler.web.problems import Problem
from catalog_crawler.web.signing_in import has_provider

router = APIRouter()


@router.get("/sign-in")
def sign_in(request: Request, next: str = "/") -> Response:
    return page(request, "sign_in", next=next, has_provider=has_provider(request), problem=None)


def error_page(request: Request, problem: Problem) -> Response:
    if problem.status == 401:
        return page(request, "sign_in", 401, next="/", has_provider=has_provider(request), problem=problem.detail)
    return page(request, "problem", problem.status, problem=problem)
