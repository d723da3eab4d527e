"""Three-way merging of lines or of words. It does no I/O.

Each side may keep, rewrite or delete each line of the base, and add lines between them. Only two
different changes to the same line conflict. Edits of neighbouring lines do not, and neither do
additions at the same position.
"""

from difflib import SequenceMatcher
from typing import NamedTuple

from ..config import Resolution

_MAX_COMPARED_PAIRS = 400  # limits the search for which lines were rewritten and which added


class LineConflict(NamedTuple):
    """A line that the two sides changed differently. None means that a side deleted it."""

    base: str
    local: str | None
    remote: str | None


class Merged(NamedTuple):
    lines: list[str]
    conflicts: list[tuple[int, LineConflict]]
    """Each conflict, with the index of its line in the local text."""


def merge(base: list[str], local: list[str], remote: list[str], resolution: Resolution) -> Merged:
    """Merges two edited versions of `base`.

    If `resolution` is `ask` and there are conflicts, the merged lines must not be used.
    """
    ours, theirs = align(base, local), align(base, remote)
    added_here, added_there = _additions(ours, local), _additions(theirs, remote)
    lines = _union(added_here.get(-1, []), added_there.get(-1, []))
    conflicts, index = [], 0
    for at, line in enumerate(base):
        index = ours.get(at, index)
        mine = local[ours[at]] if at in ours else None
        other = remote[theirs[at]] if at in theirs else None
        if line not in (mine, other) and mine != other:
            conflicts.append((index, conflict := LineConflict(line, mine, other)))
            lines += settle(conflict, resolution)
        elif (kept := other if mine == line else mine) is not None:
            lines.append(kept)
        lines += _union(added_here.get(at, []), added_there.get(at, []))
    return Merged(lines, conflicts)


def settle(conflict: LineConflict, resolution: Resolution) -> list[str]:
    """Returns the lines that resolve a conflict.

    With `merge`, changes to different words are combined, and otherwise both lines are kept.
    """
    base, local, remote = conflict
    if resolution == "merge" and base and local and remote:
        words = merge(base.split(" "), local.split(" "), remote.split(" "), "ask")
        if not words.conflicts:
            return [" ".join(words.lines)]
    kept = {"remote": [remote], "merge": [local, remote]}.get(resolution, [local])
    return [text for text in kept if text is not None]


def align(old: list[str], new: list[str]) -> dict[int, int]:
    """Maps the index of each old line that was kept or rewritten to its new index."""
    if old == new:
        return {at: at for at in range(len(old))}
    positions: dict[int, int] = {}
    for _, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        before, after = old[start:end], new[new_start:new_end]
        start += _likeliest_offset(after, before)
        new_start += _likeliest_offset(before, after)
        positions |= {start + at: new_start + at for at in range(min(len(before), len(after)))}
    return positions


def _likeliest_offset(shorter: list[str], longer: list[str]) -> int:
    offsets = range(len(longer) - len(shorter) + 1)
    if not (shorter and offsets) or len(shorter) * len(offsets) > _MAX_COMPARED_PAIRS:
        return 0

    def shared_words(offset: int) -> int:
        pairs = zip(shorter, longer[offset:], strict=False)
        return sum(len({*one.split()} & {*other.split()}) for one, other in pairs)

    return max(offsets, key=shared_words)


def _additions(positions: dict[int, int], lines: list[str]) -> dict[int, list[str]]:
    """Returns the added lines, keyed by the index of the base line that they follow."""
    origins = {new: old for old, new in positions.items()}
    added: dict[int, list[str]] = {}
    after = -1
    for at, line in enumerate(lines):
        if at in origins:
            after = origins[at]
        else:
            added.setdefault(after, []).append(line)
    return added


def _union(local: list[str], remote: list[str]) -> list[str]:
    """Joins the lines that both sides added at one position.

    Each side's lines stay together. A common start, or a run that the other side contains, appears
    once.
    """
    if not (local and remote):
        return local + remote
    for whole, part in ((local, remote), (remote, local)):
        if "\n".join(["", *part, ""]) in "\n".join(["", *whole, ""]):
            return whole
    shared = next(at for at, line in enumerate(local) if line != remote[at])
    while shared and not remote[shared - 1]:  # a blank line belongs to what follows it
        shared -= 1
    return local + remote[shared:]
