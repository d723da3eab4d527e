import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from epigraph.apps.workspace import markdown, notes
from epigraph.apps.workspace.folder import text_of
from epigraph.apps.workspace.notes import entries_in
from epigraph.apps.workspace.sync.merge import align, merge
from epigraph.apps.workspace.tasks import read_items

ACTS = st.lists(st.tuples(st.sampled_from("kkrd"), st.integers(0, 2)), min_size=6, max_size=6)
RESOLUTIONS = st.sampled_from(["ask", "local", "remote", "merge"])
LINES = st.lists(st.sampled_from(["", "a", "b", "a b", "a c", "c"]), max_size=6)
BASE = [f"base{n}" for n in range(6)]
quickly = settings(max_examples=150, deadline=None, database=None)


def edited(side, acts):
    """Each line is kept, rewritten or deleted, and may be followed by new ones."""
    lines = []
    for at, (act, added) in enumerate(acts):
        lines += {"k": [BASE[at]], "r": [f"{side}{at}"], "d": []}[act]
        lines += [f"{side}{at}+{n}" for n in range(added)]
    return lines


@quickly
@given(ACTS, ACTS, RESOLUTIONS)
def test_no_new_line_is_lost_doubled_or_reordered(here, there, resolution):
    local, remote = edited("local", here), edited("remote", there)
    lines, conflicts = merge(BASE, local, remote, resolution)
    assert len(lines) == len({*lines})
    assert {*lines} & {*BASE} == {*local} & {*remote}
    for side, name in ((local, "local"), (remote, "remote")):
        reported = {getattr(conflict, name) for _, conflict in conflicts}
        may_lose = set() if resolution in (name, "merge") else reported
        new = [line for line in side if line not in BASE and line not in may_lose]
        assert [line for line in lines if line in new] == new


@quickly
@given(LINES, LINES, LINES, RESOLUTIONS)
def test_a_change_on_one_side_is_taken_as_it_is(base, one, other, resolution):
    for sides in ((one, base), (base, one), (one, one)):
        assert merge(base, *sides, resolution) == (one, [])
    words = " ".join(merge(base, one, other, "merge").lines).split()
    assert {*" ".join(one + other).split()} - {*" ".join(base).split()} <= {*words}


def test_neighbouring_edits_do_not_clash_and_different_words_are_merged():
    assert merge(["a", "b"], ["A", "b"], ["a", "B"], "ask") == (["A", "B"], [])
    merged = merge(["try 2 times"], ["new", "try 3 times"], ["try 2 times, slowly"], "merge")
    assert merged.lines == ["new", "try 3 times, slowly"]


@quickly
@given(
    st.lists(st.sampled_from([*"\n\r|`*_[]<>&#\\-+.)1 x~", "<!--", "- [ ] ", "&amp;"])).map("".join)
)
def test_foreign_text_is_one_entry_and_never_a_task(text):
    text = (text + "x").strip()
    line = markdown.escaped(text)
    assert markdown.unescaped(line) == text
    for marker in ("", "- "):
        assert [entry.text for entry in entries_in(f"{marker}{line}\n")] == [line]
        assert read_items(f"{marker}{line}\n", "") == []


@quickly
@given(LINES, st.integers(0, 6))
def test_a_line_typed_anywhere_among_generated_ones_is_the_persons(typed, at):
    parts = notes.Parts(text_of(typed), ["- one", "- two"])
    assert notes.split(str(parts)) == parts
    lines = str(parts).split("\n")[:-1]
    lines.insert(len(lines) - min(at, len(lines)), "mine")
    after = notes.split(text_of(lines))
    assert "mine" in after.typed
    assert after.generated == parts.generated


@quickly
@given(LINES, LINES)
def test_as_many_lines_as_possible_count_as_kept(old, new):
    def longest(one, other):
        if not (one and other):
            return 0
        if one[0] == other[0]:
            return 1 + longest(one[1:], other[1:])
        return max(longest(one[1:], other), longest(one, other[1:]))

    assert sum(old[at] == new[to] for at, to in align(old, new).items()) == longest(old, new)


def test_additions_stay_under_their_item_among_repeated_lines():
    base = ["", "---", "- [ ] todo", "---", "- [ ] todo"]
    local, remote = [*base[1:], "", "end"], [*base[:3], "note", *base[3:]]
    assert merge(base, local, remote, "ask") == ([*remote[1:], "", "end"], [])


def test_a_rewrite_of_the_first_of_identical_lines_stays_first():
    base = ["todo", "todo", "todo", "middle", "last"]
    local, remote = [*base[:2], "note", *base[2:]], ["done", *base[1:4], "last!"]
    assert merge(base, local, remote, "ask") == (["done", *local[1:5], "last!"], [])


@pytest.mark.parametrize("distinct", [150, 16_000])
def test_a_long_text_in_which_every_other_line_changed(distinct):
    base = [f"line {at % distinct}" for at in range(16_000)]
    local = [f"{line}!" if at % 2 else line for at, line in enumerate(base)]
    assert merge(base, local, ["first", *base, "last"], "ask") == (["first", *local, "last"], [])
