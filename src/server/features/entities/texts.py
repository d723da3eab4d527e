"""Rules out most nodes for a substring search, without unpacking them."""

from typing import NamedTuple

from ....shared.contracts.memory import FACT_PREFIX
from ...graph.node_indexes import Lazy, Slots

BLOCK_SLOTS = 64
_BLOCK_BYTES = 100  # besides its text


class Folded(NamedTuple):
    """Some nodes' ids and packed properties in lower case. MessagePack keeps text as UTF-8."""

    text: bytes
    has_pages: bool
    """Whether a node's observations continue in other nodes, which `text` does not cover."""
    has_facts: bool
    """Whether any of the nodes may be a fact."""

    def may_hold(self, wanted: bytes) -> bool:
        return self.has_pages or wanted in self.text


def fold(text: str) -> bytes:
    return text.casefold().encode()


class FoldedText(Lazy):
    """Caches the folded text of each block of slots, since folding is slower than searching."""

    def __init__(self, graph: Slots) -> None:
        super().__init__(graph)
        self._blocks: dict[int, Folded] = {}
        self._bytes = 0

    @property
    def estimated_bytes(self) -> int:
        return self._bytes + _BLOCK_BYTES * (len(self._blocks) + len(self.changed))

    def block(self, number: int) -> Folded:
        if number not in self._blocks:
            self._blocks[number] = self.of(number * BLOCK_SLOTS, (number + 1) * BLOCK_SLOTS)
            self._bytes += len(self._blocks[number].text)
        return self._blocks[number]

    def of(self, start: int, end: int) -> Folded:
        """Returns the folded text of the slots from `start` up to `end`, without caching it."""
        stored = b"".join(self._packed[start:end])
        text = "".join(self._ids[start:end]) + stored.decode(errors="ignore")
        return Folded(fold(text), b"continued" in stored, FACT_PREFIX in text)

    def _append(self, slot: int) -> None:
        if outdated := self._blocks.pop(slot // BLOCK_SLOTS, None):
            self._bytes -= len(outdated.text)

    def _replace(self, slot: int, before: tuple[str, bytes]) -> None:
        self._append(slot)
