"""What the writers were told, held against what the daemon has kept.

Each write carries a stamp of its own. It is in doubt from before it is sent until it is answered,
which is for ever if its writer is cancelled.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count

from epigraph import Conflict, NotFound, ShardUnavailable

from ..campaign import require

_stamps = count()


class WriteOutcomes:
    """Of one sequence, such as a graph's versions or a channel's messages."""

    def __init__(self, name: str, counts: Counter[str]) -> None:
        self._name = name
        self._counts = counts
        self._doubtful: set[str] = set()
        self._promised: dict[str, int] = {}

    @contextmanager
    def attempt(self) -> Iterator[str]:
        """Gives a stamp. A refusal ends the block."""
        stamp = f"stamp {next(_stamps)}."
        self._doubtful.add(stamp)
        try:
            yield stamp
        except ShardUnavailable as error:
            if "may have been applied" not in str(error):
                self.answered(stamp, None)
        except (NotFound, Conflict):
            self.answered(stamp, None)

    def answered(self, stamp: str, place: int | None) -> None:
        """With the write's place in the sequence, or None if it is said to have left no trace."""
        self._doubtful.remove(stamp)
        if place is None:
            self._counts["refused_or_idle"] += 1
        else:
            self._promised[stamp] = place

    def check(self, kept: Iterable[tuple[str, int]]) -> None:
        """Takes the stamps that are new in the sequence, with their places."""
        for stamp, place in kept:
            if stamp in self._doubtful:
                self._doubtful.remove(stamp)
                self._counts["unanswered_and_kept"] += 1
                continue
            promised = self._promised.pop(stamp, None)
            require(promised, f"{self._name} has {stamp!r} at {place}: doubled, or refused")
            require(promised == place, f"{self._name} has {stamp!r} at {place}, not {promised}")
            self._counts["acknowledged"] += 1
        require(not self._promised, f"{self._name} lost what it acknowledged: {self._promised}")
        self._counts["unanswered_and_absent"] += len(self._doubtful)
        self._doubtful.clear()
