"""Three-way merging of lines or of words. It does no I/O.

Each side may keep, rewrite or delete each line of the base, and add lines between them. Only two
different changes to the same line conflict. Edits of neighbouring lines do not, and neither do
additions at the same position.
"""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from ..config import Resolution

_MAX_COMPARED_PAIRS = 400  # limits the search for which lines were rewritten and which added
_MAX_TABLE_BITS = 2**24  # a comparison takes one bit for each pair of an old and a new line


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
    kept = [(-1, -1), *_kept_lines(old, new), (len(old), len(new))]
    for (last, new_last), (end, new_end) in pairwise(kept):
        before, after = old[last + 1 : end], new[new_last + 1 : new_end]
        start = last + 1 + _likeliest_offset(after, before)
        new_start = new_last + 1 + _likeliest_offset(before, after)
        positions |= {start + at: new_start + at for at in range(min(len(before), len(after)))}
    return positions | dict(kept[1:-1])


def _kept_lines(old: list[str], new: list[str]) -> list[tuple[int, int]]:
    """Returns the old and the new index of each unchanged line, in order.

    Texts that are too long to compare whole are first cut at the lines that occur once in each.
    """
    anchors = _unique_matches(old, new) if len(old) * len(new) > _MAX_TABLE_BITS else []
    kept = [*anchors]
    for (last, new_last), (end, new_end) in pairwise([(-1, -1), *anchors, (len(old), len(new))]):
        gap = _matches(old[last + 1 : end], new[new_last + 1 : new_end])
        kept += [(last + 1 + at, new_last + 1 + new_at) for at, new_at in gap]
    return sorted(kept)


def _unique_matches(old: list[str], new: list[str]) -> list[tuple[int, int]]:
    """Returns the longest series of lines that occur once in each text, and in the same order."""
    in_old, in_new = Counter(old), Counter(new)
    origins = {line: at for at, line in enumerate(old) if in_old[line] == in_new[line] == 1}
    ends: list[int] = []  # for each length, the lowest old index at which such a series ends
    previous: dict[int, int] = {}
    new_index: dict[int, int] = {}
    for new_at, line in enumerate(new):
        if (at := origins.get(line)) is not None:
            length = bisect_left(ends, at)
            previous[at], new_index[at] = ends[length - 1] if length else -1, new_at
            ends[length : length + 1] = [at]
    series, at = [], ends[-1] if ends else -1
    while at >= 0:
        series.append((at, new_index[at]))
        at = previous[at]
    return series[::-1]


def _matches(old: list[str], new: list[str]) -> list[tuple[int, int]]:
    """Matches the lines that start or end both texts, and then as many as it can in between."""
    head = tail = 0
    shorter = min(len(old), len(new))
    while head < shorter and old[head] == new[head]:
        head += 1
    while head + tail < shorter and old[-1 - tail] == new[-1 - tail]:
        tail += 1
    old_end, new_end = len(old) - tail, len(new) - tail
    found = [(at, at) for at in range(head)] + [(old_end + n, new_end + n) for n in range(tail)]
    # A middle that is still too long has no unique lines to go by, and is compared in equal parts.
    parts = (old_end - head) * (new_end - head) // _MAX_TABLE_BITS + 1
    cuts = [
        (head + (old_end - head) * n // parts, head + (new_end - head) * n // parts)
        for n in range(parts + 1)
    ]
    for (start, new_start), (end, new_stop) in pairwise(cuts):
        common = _longest_common_subsequence(old[start:end], new[new_start:new_stop])
        found += [(start + at, new_start + new_at) for at, new_at in common]
    return found


def _longest_common_subsequence(old: list[str], new: list[str]) -> Iterator[tuple[int, int]]:
    """Yields the indexes of its lines in both texts, last first.

    This is the usual table of lengths, in the bit-parallel form in which one integer holds a row.
    Bit `i` of row `j` is clear if `old[i]` makes the subsequence with `new[:j]` longer.
    """
    places: defaultdict[str, int] = defaultdict(int)
    wanted = {*new}
    for at, line in enumerate(old):
        if line in wanted:
            places[line] |= 1 << at
    rows = [full := (1 << len(old)) - 1]
    for line in new:
        matched = rows[-1] & places[line]
        rows.append(((rows[-1] + matched) | (rows[-1] - matched)) & full)

    def length(at: int, new_at: int) -> int:
        return at - (rows[new_at] & ((1 << at) - 1)).bit_count()

    at, new_at = len(old), len(new)
    while left := length(at, new_at):
        if old[at - 1] == new[new_at - 1]:
            at, new_at = at - 1, new_at - 1
            yield at, new_at
        elif length(at - 1, new_at - 1) == left:  # a rewritten line is the likeliest edit
            at, new_at = at - 1, new_at - 1
        elif length(at - 1, new_at) == left:
            at -= 1
        else:
            new_at -= 1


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
