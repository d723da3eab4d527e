"""Three-way merging of lines, or of words. It does no I/O.

Each side keeps, rewrites or deletes each of the base's lines, and adds lines between them. Only two
different changes to one line clash: neighbouring edits do not, nor do additions in one place.
"""

from difflib import SequenceMatcher
from typing import NamedTuple

from ..config import Resolution

_MAX_COMPARED_PAIRS = 400  # to tell rewritten lines from added ones; past this, order decides


class LineConflict(NamedTuple):
    """None is a deletion."""

    base: str
    local: str | None
    remote: str | None


class Merged(NamedTuple):
    lines: list[str]
    conflicts: list[tuple[int, LineConflict]]
    """Each with its place in the local lines."""


def merge(base: list[str], local: list[str], remote: list[str], resolution: Resolution) -> Merged:
    """Under `ask`, the lines are of no use if there are clashes."""
    ours, theirs = align(base, local), align(base, remote)
    added_here, added_there = _additions(ours, local), _additions(theirs, remote)
    lines = _union(added_here.get(-1, []), added_there.get(-1, []))
    conflicts, place = [], 0
    for at, line in enumerate(base):
        place = ours.get(at, place)
        mine = local[ours[at]] if at in ours else None
        other = remote[theirs[at]] if at in theirs else None
        if line not in (mine, other) and mine != other:
            conflicts.append((place, conflict := LineConflict(line, mine, other)))
            lines += settle(conflict, resolution)
        elif (kept := other if mine == line else mine) is not None:
            lines.append(kept)
        lines += _union(added_here.get(at, []), added_there.get(at, []))
    return Merged(lines, conflicts)


def settle(conflict: LineConflict, resolution: Resolution) -> list[str]:
    """`merge` makes one text of changes to different words, and otherwise keeps both."""
    base, local, remote = conflict
    if resolution == "merge" and base and local and remote:
        words = merge(base.split(" "), local.split(" "), remote.split(" "), "ask")
        if not words.conflicts:
            return [" ".join(words.lines)]
    kept = {"remote": [remote], "merge": [local, remote]}.get(resolution, [local])
    return [text for text in kept if text is not None]


def align(old: list[str], new: list[str]) -> dict[int, int]:
    """Where each old line that was kept or rewritten is now. The order is kept."""
    if old == new:
        return {at: at for at in range(len(old))}
    places: dict[int, int] = {}
    for _, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        before, after = old[start:end], new[new_start:new_end]
        start += _likeliest_offset(after, before)
        new_start += _likeliest_offset(before, after)
        places |= {start + at: new_start + at for at in range(min(len(before), len(after)))}
    return places


def _likeliest_offset(shorter: list[str], longer: list[str]) -> int:
    offsets = range(len(longer) - len(shorter) + 1)
    if not (shorter and offsets) or len(shorter) * len(offsets) > _MAX_COMPARED_PAIRS:
        return 0

    def shared_words(offset: int) -> int:
        pairs = zip(shorter, longer[offset:], strict=False)
        return sum(len({*one.split()} & {*other.split()}) for one, other in pairs)

    return max(offsets, key=shared_words)


def _additions(places: dict[int, int], lines: list[str]) -> dict[int, list[str]]:
    """By the line of the base that they follow."""
    origins = {new: old for old, new in places.items()}
    added: dict[int, list[str]] = {}
    after = -1
    for at, line in enumerate(lines):
        if at in origins:
            after = origins[at]
        else:
            added.setdefault(after, []).append(line)
    return added


def _union(local: list[str], remote: list[str]) -> list[str]:
    """Each side's lines stay together. What both begin with, or both hold whole, appears once."""
    if not (local and remote):
        return local + remote
    for whole, part in ((local, remote), (remote, local)):
        if "\n".join(["", *part, ""]) in "\n".join(["", *whole, ""]):
            return whole
    shared = next(at for at, line in enumerate(local) if line != remote[at])
    while shared and not remote[shared - 1]:  # a blank line belongs to what follows it
        shared -= 1
    return local + remote[shared:]
