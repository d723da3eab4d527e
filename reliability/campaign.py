"""What the commands share: a seed, a temporary home folder, and the report."""

import json
import os
import signal
import tempfile
import traceback
from collections.abc import Callable
from functools import wraps
from time import monotonic
from typing import Any
from unittest.mock import patch

import click

from epigraph import EpigraphError
from tests.support.daemons import own_settings

Figures = dict[str, Any]


class Violation(Exception):
    """The daemon or its client broke a guarantee."""


# An error that no fault explains, a hang and a failed assertion count as violations too.
_VIOLATIONS = (Violation, EpigraphError, TimeoutError, AssertionError)


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise Violation(otherwise)


def campaign(run: Callable[..., Figures]) -> click.Command:
    """Makes a command of `run(seed, **options)`, which returns its figures.

    It reports violations by raising one, or by listing them under "violations".
    """

    @click.command(context_settings={"show_default": True})
    @click.option("--seed", default=1, help="Decides the inputs and the faults, not their timing.")
    @wraps(run)
    def command(seed: int, **options: Any) -> None:
        started = monotonic()
        on_termination = signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            with (
                tempfile.TemporaryDirectory() as home,
                patch.dict(os.environ, own_settings(home), clear=True),
            ):
                figures = run(seed, **options)
        except* _VIOLATIONS as group:
            traceback.print_exception(group)
            figures = {"violations": _messages(group)}
        finally:
            signal.signal(signal.SIGTERM, on_termination)
        seconds = round(monotonic() - started, 1)
        click.echo(json.dumps({"seed": seed, "seconds": seconds, "violations": [], **figures}))
        if figures.get("violations"):
            raise SystemExit(1)

    return command


def progress(text: str) -> None:
    click.echo(text, err=True)


def _messages(error: BaseException) -> list[str]:
    if isinstance(error, BaseExceptionGroup):
        return [message for inner in error.exceptions for message in _messages(inner)]
    return [str(error) if isinstance(error, Violation) else repr(error)]
