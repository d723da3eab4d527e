"""Glob patterns over a repository's paths, and whether some path matches two of them.

A pattern is a sequence of names in which `**` stands for any number of names, and a name is a
sequence of characters in which `*` stands for any number of characters. So one function decides
the overlap at both levels. It never backtracks: the time is at most the product of the lengths.
"""

import re
from collections.abc import Callable, Sequence
from sys import maxunicode
from typing import NamedTuple, TypeVar

T = TypeVar("T")

Ranges = tuple[tuple[int, int], ...]
"""A set of characters, as ranges of code points."""
Runs = Sequence[Sequence[T]]
"""The fixed parts of a pattern, between its stars. A pattern with no star has one."""

_ANY: Ranges = ((0, maxunicode),)
_TOKEN = re.compile(r"\[(?P<negated>[!^])?+(?P<members>.[^]]*)]|.", re.DOTALL)
_MEMBER = re.compile(r"(.)(?:-(.))?", re.DOTALL)
_WILDCARD = re.compile(r"[*?[]")


class _Name(NamedTuple):
    text: str
    runs: Runs[str | Ranges]


class Glob(NamedTuple):
    prefix: str
    """The text before the first wildcard."""
    ends_in_name: bool
    """Whether its last name has no wildcard."""
    runs: Runs[_Name]

    def overlaps(self, other: "Glob") -> bool:
        if not (self.prefix.startswith(other.prefix) or other.prefix.startswith(self.prefix)):
            return False
        if self._is_folder_of(other) or other._is_folder_of(self):
            return True
        return _overlap(self.runs, other.runs, _names_overlap)

    def _is_folder_of(self, other: "Glob") -> bool:
        """Whether this pattern matches a folder that the other's fixed start lies in.

        For example, `**/tests` covers `a/tests/b.py`.
        """
        if not self.ends_in_name or "/" not in other.prefix:
            return False
        folders = [_Name(name, [name]) for name in other.prefix.split("/")[:-1]]
        return _overlap([*self.runs, []], [folders], _names_overlap)


def parse(pattern: str) -> Glob:
    """Parse a pattern, which must be normalized."""
    names = pattern.split("/")
    if names[-1] == "**":
        names.append("*")  # `a/**` matches what is in the folder `a`, and not `a` itself.
    runs: list[list[_Name]] = [[]]
    for name in names:
        if name == "**":
            runs.append([])
        else:
            runs[-1].append(_parse_name(name))
    prefix = _WILDCARD.split(pattern, maxsplit=1)[0]
    return Glob(prefix, not _WILDCARD.search(pattern.rpartition("/")[2]), runs)


def literal(path: str) -> Glob:
    """Return the glob that matches only a normalized path, or all the files in a folder."""
    names = [_Name(name, [name]) for name in path.split("/")]
    if names[-1].text == "**":
        return Glob(path.removesuffix("**"), False, [names[:-1], [_parse_name("*")]])
    return Glob(path, True, [names])


def _parse_name(name: str) -> _Name:
    if not _WILDCARD.search(name):
        return _Name(name, [name])
    runs: list[list[str | Ranges]] = [[]]
    for token in _TOKEN.finditer(name):
        if token[0] == "*":
            runs.append([])
        elif token["members"]:
            runs[-1].append(_parse_set(token["members"], bool(token["negated"])))
        else:
            runs[-1].append(_ANY if token[0] == "?" else token[0])
    return _Name(name, runs)


def _parse_set(members: str, negated: bool) -> Ranges:
    ranges = []
    for low, high in _MEMBER.findall(members):
        # A backwards range, as in the folder name `[user-id]`, matches only its two ends.
        spans = [(low, high)] if low <= high else [(end, end) for end in low + high]
        ranges += [(ord(first), ord(last)) for first, last in spans]
    if not negated:
        return tuple(ranges)
    gaps, free = [], 0
    for low, high in sorted(ranges):
        if free < low:
            gaps.append((free, low - 1))
        free = max(free, high + 1)
    return (*gaps, (free, maxunicode))


def _names_overlap(one: _Name, other: _Name) -> bool:
    """Whether some name matches both.

    A name with brackets also matches itself, since web frameworks have folders like `[id]`.
    """
    return (
        one.text == other.text
        or _overlap(one.runs, other.runs, _characters_overlap)
        or ("[" in one.text and _overlap([one.text], other.runs, _characters_overlap))
        or ("[" in other.text and _overlap(one.runs, [other.text], _characters_overlap))
    )


def _characters_overlap(one: str | Ranges, other: str | Ranges) -> bool:
    if isinstance(one, str):
        if isinstance(other, str):
            return one == other
        return any(low <= ord(one) <= high for low, high in other)
    if isinstance(other, str):
        return _characters_overlap(other, one)
    return any(low <= top and bottom <= high for low, high in one for bottom, top in other)


def _overlap(one: Runs[T], other: Runs[T], meet: Callable[[T, T], bool]) -> bool:
    """Whether some sequence matches both patterns. `meet` says whether two items can be equal."""
    if len(one) > len(other):
        one, other = other, one
    fixed = one[0]
    if len(other) == 1:
        return len(fixed) == len(other[0]) and all(map(meet, fixed, other[0]))
    if not all(map(meet, fixed, other[0])):
        return False
    if not all(map(meet, reversed(one[-1]), reversed(other[-1]))):
        return False
    if len(one) > 1:
        return True  # Both have stars, and the stars of each can match the middle of the other.
    # Each middle run goes as far left as it fits, which leaves the most room for the rest.
    at, stop = len(other[0]), len(fixed) - len(other[-1])
    for run in other[1:-1]:
        while at + len(run) <= stop and not all(map(meet, fixed[at : at + len(run)], run)):
            at += 1
        at += len(run)
    return at <= stop
