"""Three-way merging of lines or of words. It does no I/O.

Each side may keep, rewrite or delete each line of the base, and add lines between them. Only two
different changes to the same line conflict. Edits of neighbouring lines do not, and neither do
additions at the same position.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from statistics import median_high
from typing import NamedTuple

from rapidfuzz.distance import LCSseq, Levenshtein

from ..config import Resolution

_MAX_COMPARED_PAIRS = 400  # limits the search for which lines were rewritten and which added
_MAX_TABLE_BITS = 2**27  # a comparison takes one bit for each pair of an old and a new line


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
    positions: dict[int, int] = {}
    kept = [(-1, -1), *_kept_lines(old, new, 0, 0), (len(old), len(new))]
    for (last, new_last), (end, new_end) in pairwise(kept):
        before, after = old[last + 1 : end], new[new_last + 1 : new_end]
        start = last + 1 + _likeliest_offset(after, before)
        new_start = new_last + 1 + _likeliest_offset(before, after)
        positions |= {start + at: new_start + at for at in range(min(len(before), len(after)))}
    return positions | dict(kept[1:-1])


def _kept_lines(
    old: list[str], new: list[str], start: int, new_start: int
) -> Iterator[tuple[int, int]]:
    """Yields the old and the new index of each line of the texts' longest common subsequence.

    The indexes count from `start` and `new_start`. Long texts are compared in halves.
    """
    if len(old) * len(new) > _MAX_TABLE_BITS:
        cut, new_cut = _middles(old, new)
        yield from _kept_lines(old[:cut], new[:new_cut], start, new_start)
        yield from _kept_lines(old[cut:], new[new_cut:], start + cut, new_start + new_cut)
        return
    # Levenshtein's alignment counts a rewritten line as one edit, which tells identical lines
    # apart. It is used unless it keeps fewer lines than it could.
    alignments = (it.editops(old, new).as_matching_blocks() for it in (Levenshtein, LCSseq))
    for block in max(alignments, key=lambda blocks: sum(it.size for it in blocks)):
        for offset in range(block.size):
            yield start + block.a + offset, new_start + block.b + offset


def _middles(old: list[str], new: list[str]) -> tuple[int, int]:
    """Returns where to cut two texts so that their halves correspond.

    That is at the middle one of the lines that occur once in each, or else at their own middles.
    """
    in_old, in_new = Counter(old), Counter(new)
    unique = {line for line, count in in_old.items() if count == in_new[line] == 1}
    if len(unique) < 2:
        return len(old) // 2, len(new) // 2
    cut, new_cut = (
        median_high(at for at, line in enumerate(text) if line in unique) for text in (old, new)
    )
    return cut, new_cut


def _likeliest_offset(shorter: list[str], longer: list[str]) -> int:
    """Returns where in `longer` the lines of `shorter` share the most words with it."""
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
