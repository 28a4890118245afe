"""The option --by. Approvals, rollbacks, releases and reviews need it typed; the rest take the login name."""

from typing import Annotated

import typer

from catalog_crawler.operations.identity.local import local_user

LOGIN = local_user()
By = Annotated[str, typer.Option(help="Who acts, for the audit trail. Default: your login name.", show_default=False)]
RequiredBy = Annotated[str, typer.Option(help="Who decides, for the audit trail.", show_default=False)]
