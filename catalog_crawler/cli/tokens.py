"""Commands for tokens and sign-in links."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from catalog_crawler.cli import terminal
from catalog_crawler.cli.actors import LOGIN, By
from catalog_crawler.cli.terminal import AsJson, print_json, print_table, tell, time_cell
from catalog_crawler.spec.errors import InvalidRequest, quoted
from catalog_crawler.spec.wording import counted

if TYPE_CHECKING:
    from catalog_crawler.storage.identity import Credential

app = typer.Typer(help="Create, list and revoke tokens, and make sign-in links.", no_args_is_help=True)

Entitlements = Annotated[list[str] | None, typer.Option("--entitlement", help="May be repeated. '*' is all of them.")]


@app.command()
def create(
    name: Annotated[str, typer.Argument(help="Of its holder, for the audit trail.", show_default=False)],
    role: Annotated[Literal["viewer", "author", "approver", "admin", "agent"], typer.Option()] = "viewer",
    entitlements: Entitlements = None,
    expires: Annotated[str | None, typer.Option(help="Such as 12h or 90d. Default: never.")] = None,
    by: By = LOGIN,
    as_json: AsJson = False,
) -> None:
    """Make a token for the API, the agent tools or the console. It is shown this once."""
    from catalog_crawler.operations.identity import tokens

    made = tokens.create_token(terminal.workspace(), name, role, entitlements or (), by=by, expires=expires)
    own = made.credential
    tell(f"Token {own.id} for {own.name}, as {own.role}. Keep it now: only its hash is stored.")
    if as_json:
        print_json(asdict(own) | {"token": made.secret})
    else:
        print(made.secret)


@app.command()
def link(
    name: Annotated[str | None, typer.Argument(help="Who signs in. Default: you.", show_default=False)] = None,
    role: Annotated[Literal["viewer", "author", "approver", "admin"], typer.Option()] = "admin",
    entitlements: Entitlements = None,
    expires: Annotated[str, typer.Option(help="How long it may wait to be used.")] = "1h",
    url: Annotated[str | None, typer.Option(help="Of `serve`. Default: identity.public_url, else port 8000.")] = None,
    by: By = LOGIN,
    as_json: AsJson = False,
) -> None:
    """Make a link that signs one person in to the console, once."""
    from catalog_crawler.operations.identity import tokens

    space = terminal.workspace()
    served_at = url or space.policy().identity.public_url or "http://127.0.0.1:8000"
    made = tokens.create_link(space, name or LOGIN, role, entitlements or (), by=by, expires=expires)
    address = tokens.link_at(served_at, made)
    tell(f"It signs {made.credential.name} in as {role}, once, within {expires}.")
    if as_json:
        print_json(asdict(made.credential) | {"url": address})
    else:
        print(address)


@app.command("list")
def list_(
    ended_too: Annotated[bool, typer.Option("--all", help="Also those that have ended.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show the tokens, links and sessions that are valid."""
    from catalog_crawler.operations.identity import tokens

    found = tokens.credentials(terminal.workspace(), ended_too=ended_too)
    if as_json:
        print_json([asdict(one) for one in found])
    elif not found:
        tell("There are none. `catalog-crawler tokens create NAME --role ROLE` makes one.")
    else:
        rows = (
            (one.id, one.kind, one.name, one.role, ", ".join(one.entitlements), one.created_by, _end_of(one))
            for one in found
        )
        print_table(("id", "kind", "name", "role", "entitlements", "made by", "until (UTC)"), rows)


@app.command()
def revoke(
    which: Annotated[str, typer.Argument(help="An id, or a holder's name for all of theirs.", show_default=False)],
    by: By = LOGIN,
    as_json: AsJson = False,
) -> None:
    """End a token at once, with the sessions that it began."""
    from catalog_crawler.operations.identity import tokens

    if not (ended := tokens.revoke(terminal.workspace(), which, by=by)):
        raise InvalidRequest(f"Nothing valid has the id or name {quoted(which)}. See `catalog-crawler tokens list`.")
    kinds = [one.kind for one in ended]
    tell(f"Revoked {' and '.join(counted(kinds.count(kind), kind) for kind in dict.fromkeys(kinds))}.")
    if as_json:
        print_json([asdict(one) for one in ended])


def _end_of(credential: "Credential") -> str:
    end = credential.ended_at or credential.expires_at
    return (time_cell(end) or "no end") + (", ended" if credential.ended_at else "")
