"""Runs a parser on mutated inputs. It may refuse them only with Epigraph's errors."""

import signal
import traceback
from collections.abc import Callable
from random import Random
from typing import Any, NamedTuple

from epigraph.shared.errors import EpigraphError

from .results import Results

_HANG_SECS = 5  # of this process's own CPU time


class Parser(NamedTuple):
    parse: Callable[[Any], object]
    samples: list[Any]
    """Inputs that it accepts."""
    mutate: Callable[[Random, Any], Any]
    weight: float = 1
    """Its part of the inputs, beside the others. A slow one has less."""


class _Hang(BaseException):
    pass


def check_samples(name: str, parser: Parser, results: Results) -> None:
    """Otherwise a format could change, and leave its parser refusing every input at once."""
    for sample in parser.samples:
        if not _accepts(name, parser, sample, results):
            results.fault(f"{name}: a good sample is refused", sample)


def try_one(name: str, parser: Parser, random: Random, results: Results) -> None:
    mutated = parser.mutate(random, random.choice(parser.samples))
    results.count(name, _accepts(name, parser, mutated, results))


def _accepts(name: str, parser: Parser, given: Any, results: Results) -> bool:
    signal.signal(signal.SIGVTALRM, _interrupt)
    signal.setitimer(signal.ITIMER_VIRTUAL, _HANG_SECS)
    try:
        parser.parse(given)
    except (Exception, _Hang) as error:
        if not isinstance(error, EpigraphError) or type(error) is EpigraphError:
            place = traceback.extract_tb(error.__traceback__)[-1]
            kind = f"{name}: {type(error).__name__} in {place.name}, line {place.lineno}"
            results.fault(kind, (str(error)[:100], given))
        return False
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    return True


def _interrupt(*_: object) -> None:
    raise _Hang
