"""Tells the thin client, `epigraph-client`, from the full package, which also has the daemon."""

from functools import cache
from importlib.util import find_spec

from .errors import InvalidRequest


@cache
def is_thin_client() -> bool:
    return find_spec("epigraph.server") is None


def needs_full_package(what: str) -> str:
    """Returns a sentence that says what to install, for something that the thin client lacks."""
    return (
        f"{what} needs the full package, and only epigraph-client is installed:"
        " run `pip uninstall epigraph-client`, and then install epigraph"
    )


def require_full_package(what: str) -> None:
    if is_thin_client():
        raise InvalidRequest(needs_full_package(what))
