"""The command that runs everything."""

import logging
import signal
import socket
from typing import Annotated

import typer

from catalog_crawler.cli import terminal
from catalog_crawler.spec.errors import InvalidRequest

logger = logging.getLogger(__name__)

_NODE = typer.Option("--node", envvar="CATALOG_NODES", help="A Scrapyd, http://HOST:6800. Default: start one here.")


def serve(
    port: Annotated[int, typer.Option(min=0, max=65535, help="Of the API and the console. 0 is any free one.")] = 8000,
    host: Annotated[str, typer.Option(help="The address that they listen on.")] = "127.0.0.1",
    nodes: Annotated[list[str] | None, _NODE] = None,
    scrapyd_port: Annotated[int, typer.Option(min=0, max=65535, help="Of the Scrapyd that is started here.")] = 0,
) -> None:
    """Run the schedules through Scrapyd, watch the sources, and serve the API and the console."""
    space = terminal.workspace()
    with _listening(host, port) as listener:
        import uvicorn

        from catalog_crawler.crawling.faults import report_faults
        from catalog_crawler.crawling.logs import format_logs
        from catalog_crawler.operations.identity import tokens
        from catalog_crawler.operations.serving import running_fleet
        from catalog_crawler.web.app import create_app

        for handler in logging.root.handlers:
            handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
        format_logs()
        report_faults()
        logging.getLogger("catalog_crawler").setLevel(logging.INFO)
        app = create_app(space)
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, access_log=False, timeout_graceful_shutdown=3))
        # uvicorn raises a signal again once it has stopped, which must not end the process before the fleet has.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: setattr(server, "should_exit", True))
        with running_fleet(space, nodes or (), scrapyd_port) as fleet:
            app.state.readiness = fleet.readiness
            url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
            logger.info("Serving %s on %s. Ctrl-C stops it.", space.home, url)
            # Not through the log, which may be sent elsewhere.
            if link := tokens.first_link(space):
                terminal.tell(f"Sign in within an hour, once, at {tokens.link_url(space, link, url)}")
            else:
                logger.info("For a sign-in link, run `catalog-crawler tokens link --url %s`.", url)
            if local := fleet.local:
                logger.info("Scrapyd is at %s, for %s with %s/password.", local.url, local.login[0], local.folder)
            server.run([listener])
            logger.info("Stopping. Runs that are cut short stay queued.")


def _listening(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = (error.strerror or str(error)).partition(" (while")[0]
        raise InvalidRequest(f"Cannot listen on {host}:{port}: {cause}. Choose another --port or --host.") from None
