"""The command that serves the agent tools."""

from catalog_crawler.cli import terminal


def mcp() -> None:
    """Serve the agent tools on standard input and output. CATALOG_TOKEN gives them a token's entitlements."""
    space = terminal.workspace()
    from catalog_crawler.mcp.stdio import serve

    serve(space)
