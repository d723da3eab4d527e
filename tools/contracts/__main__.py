"""`python -m tools.contracts`, at the top of a checkout."""

from pathlib import Path

import click

from epigraph.shared.errors import EpigraphError
from tools.manual.pages import stale_pages, write_pages

from . import regeneration

TOOLS = Path(__file__).resolve().parent
PACKAGE = TOOLS.parents[1] / "config" / "contracts"


@click.command()
@click.option("--version", help="The package's next version, which a frozen one needs to change.")
@click.option("--freeze", is_flag=True, help="Freeze a draft.")
@click.option("--check", is_flag=True, help="Write nothing, and fail if anything would change.")
def regenerate(version: str | None, freeze: bool, check: bool) -> None:
    """Write the contract package and the reference pages. It needs Node.js."""
    published, generate = regeneration.published_in(PACKAGE), regeneration.generators_in(TOOLS)
    try:
        files = regeneration.successor(published, generate, version, freeze)
    except EpigraphError as error:
        raise click.ClickException(str(error)) from None
    stale = regeneration.stale(PACKAGE, files) + [page.name for page in stale_pages()]
    if not check:
        regeneration.write(PACKAGE, files)
        write_pages()
    elif stale:
        raise click.ClickException(f"{len(stale)} files are out of date, such as {stale[-1]}")
    click.echo(f"Files changed: {len(stale)}")


regenerate()
