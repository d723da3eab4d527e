"""What the targets tried, and what went wrong."""

from collections import Counter

_SHOWN_CHARS = 400


class Results:
    def __init__(self) -> None:
        self.inputs: Counter[str] = Counter()
        self.accepted: Counter[str] = Counter()
        self.succeeded: set[str] = set()
        """The operations and methods that gave a result at least once."""
        self.faults: dict[str, str] = {}

    def count(self, target: str, accepted: bool) -> None:
        self.inputs[target] += 1
        self.accepted[target] += accepted

    def fault(self, kind: str, detail: object) -> None:
        """Keeps the first example of each kind."""
        self.faults.setdefault(kind, f"{kind}: {detail!r:.{_SHOWN_CHARS}}")
