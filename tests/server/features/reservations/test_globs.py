import random
from fnmatch import fnmatchcase
from functools import cache
from itertools import accumulate, combinations_with_replacement, product, takewhile

import pytest

from epigraph import InvalidRequest, LimitExceeded
from epigraph.server.features.reservations import globs
from epigraph.shared.file_patterns import expand, normalize


def overlap(one, other):
    first, second = (globs.parse(normalize(pattern)) for pattern in (one, other))
    assert first.overlaps(second) == second.overlaps(first)
    return first.overlaps(second)


def sequences(items, longest):
    return [each for length in range(1, longest + 1) for each in product(items, repeat=length)]


def test_two_names_overlap_if_brute_force_finds_one_that_both_match():
    """A shortest common name needs no more characters than the two patterns hold."""
    names = ["".join(letters) for letters in sequences("abc", 7)]
    tokens = sequences(["a", "b", "?", "*", "[a-b]", "[!a]"], 4)
    sample = random.Random(0).sample(tokens, 150) + sequences("a*", 3)
    # With only stars, or a set's own text as the name, other rules apply.
    patterns = {"".join(it).replace("**", "*").replace("**", "*") for it in sample}
    matched = {it: {name for name in names if fnmatchcase(name, it)} for it in patterns}
    for one, other in combinations_with_replacement(sorted(patterns), 2):
        expected = bool(matched[one] & matched[other])
        as_text = ("[" in one and fnmatchcase(one, other), "[" in other and fnmatchcase(other, one))
        assert overlap(one, other) == (expected or any(as_text)), (one, other)


@cache
def matches(pattern, path):
    if not pattern or not path:
        return pattern == path
    if pattern == ("**",):
        return True
    if pattern[0] == "**":
        return matches(pattern[1:], path) or matches(pattern, path[1:])
    return fnmatchcase(path[0], pattern[0]) and matches(pattern[1:], path[1:])


def is_folder_of(pattern, other):
    folders = accumulate((name,) for name in takewhile(str.isalpha, other[:-1]))
    return pattern[-1].isalpha() and any(matches(pattern, folder) for folder in folders)


def test_two_patterns_overlap_if_brute_force_finds_a_path_that_both_match():
    paths = sequences("ab", 8)
    patterns = sequences(["a", "b", "*", "**"], 4) + [("**", "a", "**", "b", "**")]
    matched = {it: {path for path in paths if matches(it, path)} for it in patterns}
    for one, other in combinations_with_replacement(patterns, 2):
        expected = bool(matched[one] & matched[other])
        expected = expected or is_folder_of(one, other) or is_folder_of(other, one)
        assert overlap("/".join(one), "/".join(other)) == expected, (one, other)


@pytest.mark.parametrize(
    ("pattern", "path", "covered"),
    [
        ("src", "src/pay/card.py", True),
        ("src/", "./src//pay.py", True),
        ("src", "src2/pay.py", False),
        ("**/migrations", "shop/migrations/1.py", True),
        ("packages/*/tests", "packages/api/src/a.py", False),
        ("*.py", "src/pay.py", False),
        ("**/*.py", "pay.py", True),
        ("src\\pay\\*.py", "src/pay/card.py", True),
        ("src/**/*.py", "src/pay/", True),
        (".", "anything/at/all", True),
        ("app/[user-id]/page.tsx", "app/[user-id]/page.tsx", True),
        ("app/a.tsx", "app/*.tsx", False),
        ("caf\u00e9.md", "cafe\u0301.md", True),
        ("[", "[", True),
    ],
)
def test_what_a_pattern_covers(pattern, path, covered):
    assert globs.parse(normalize(pattern)).overlaps(globs.literal(normalize(path))) == covered


def test_the_work_is_at_most_the_product_of_the_lengths(monkeypatch):
    compared, real = [], globs._characters_overlap
    monkeypatch.setattr(globs, "_characters_overlap", lambda *it: compared.append(it) or real(*it))
    for pattern in ("*a" * 250 + "*b*", "*" + "a" * 250 + "b*"):
        compared.clear()
        assert not globs.parse(pattern).overlaps(globs.parse("a" * 500))
        assert len(compared) <= len(pattern) * 500


def test_alternatives_are_expanded_within_a_bound():
    assert expand(["{src,lib/{a,b}}/*.py"]) == ["src/*.py", "lib/a/*.py", "lib/b/*.py"]
    assert expand(["src/*.{js, ts}"]) == ["src/*.js", "src/*.ts"]
    with pytest.raises(LimitExceeded):
        expand(["{a,b}" * 100])


@pytest.mark.parametrize("pattern", ["/etc/passwd", "C:\\src", "../other", " ", "a\nb", "~/x"])
def test_what_lies_outside_a_repository_is_refused(pattern):
    with pytest.raises(InvalidRequest):
        normalize(pattern)
