"""Facts keep all that they were told, however inconsistent the caller is."""

from datetime import UTC, date, datetime, timedelta

import pytest

from epigraph import Conflict, InvalidRequest, NotFound, part_id
from epigraph.server.features.memory.stored import Assertion, thinned
from epigraph.shared.contracts.memory import MAX_REPEATS
from tests.server.features.memory.test_facts import day, home, spans


def texts(facts):
    return [it.text for it in facts]


@pytest.mark.parametrize(("old", "new"), [("git branch -D", "git branch -d"), ("v1", "v1.")])
def test_case_and_punctuation_count_under_a_key(notes, old, new):
    home(notes, old, 1)
    assert texts(home(notes, new, 2).ended) == [old]


def test_a_repeat_keeps_the_rest_of_its_call(notes):
    first = home(notes, "Boston", 1)
    home(notes, "Boston", 1, source="lease", pinned=True)
    home(notes, "Boston", 1, source="letter", mentions="Acme")
    fact = home(notes, "Boston", 2, source={"line": 3}, until="2999").fact
    assert (fact.id, fact.source, fact.other_sources) == (
        first.id,
        "lease",
        ["letter", {"line": 3}],
    )
    assert (fact.pinned, fact.mentions, fact.until) == (
        True,
        ["Acme"],
        datetime(2999, 1, 1).astimezone(),
    )
    assert not home(notes, "Boston", 1, source="letter").changed


def test_a_late_arrival_takes_only_its_own_time_after_many_repeats(notes):
    for number in range(0, 200, 2):
        home(notes, "Boston", number)
    home(notes, "Denver", 5)
    assert spans(notes.facts(history=True)) == [
        ("Boston", 0, 5),
        ("Denver", 5, 6),
        ("Boston", 6, None),
    ]


def test_past_the_limit_the_closest_repeats_are_dropped():
    days = [Assertion(day(number), day(0)) for number in range(MAX_REPEATS - 1)]
    burst = [Assertion(day(2000) + timedelta(seconds=it), day(0)) for it in range(3)]
    assert thinned(days + burst) == [*days, burst[0], burst[2]]


def test_a_fact_ends_only_for_the_subjects_that_are_shared(notes):
    both = notes.remember("Live in Boston", about=["Dana", "Sam"], key="home", at=day(1))
    moved = home(notes, "Denver", 5)
    assert spans(moved.ended) == [("Live in Boston", 1, 5)]
    assert (texts(notes.facts("Dana")), texts(notes.facts("Sam"))) == (
        ["Denver"],
        ["Live in Boston"],
    )
    assert notes.facts()[0].ended_for == {"Dana": day(5)}
    notes.remember("Austin", about="Sam", key="home", at=day(9))
    assert texts(notes.facts()) == ["Denver", "Austin"]
    assert [it.id for it in notes.retract(moved.id).restored] == [both.id]
    assert texts(notes.facts("Dana")) == ["Live in Boston"]


def test_a_key_with_no_subject_ends_nothing_and_shows_the_others(notes):
    notes.remember("Maya rents", key="home")
    assert texts(notes.remember("Sam owns", key="home").similar) == ["Maya rents"]
    assert len(notes.facts()) == 2


@pytest.mark.parametrize("key", [None, "employer"])
@pytest.mark.parametrize("at", [date.today(), day(3), day(0)])
def test_replaces_wins_whatever_the_dates_and_a_retraction_undoes_it(notes, key, at):
    notes.remember("Acme", about="Dana", key=key, at=day(2))
    old = notes.remember("Acme", about="Dana", key=key)
    new = notes.remember("Initech", about="Dana", key=key, at=at, replaces=old.id)
    assert (texts(notes.facts()), texts(new.ended)) == (["Initech"], ["Acme"])
    notes.retract(new.id)
    assert spans(notes.facts())[0] == ("Acme", 2, None)
    assert max(notes.facts()[-1].at, *notes.facts()[-1].repeated_at, day(0)).date() > day(9).date()


def test_the_last_fact_wins_after_the_clock_steps_back(notes):
    boston = notes.remember("Boston", about="Dana", key="home")
    ahead = datetime.now(UTC) + timedelta(seconds=30)
    notes.update_node(boston.id, {"at": ahead, "told": ahead})
    notes.remember("Denver", about="Dana", key="home")
    assert texts(notes.facts()) == ["Denver"]


def test_an_event_on_another_date_is_another_occurrence(notes):
    told = [notes.remember("Ran 5k", about="Dana", at=day(it)) for it in (40, 3, 70, 3)]
    assert [(it.repeat, it.similar) for it in told] == 3 * [(False, [])] + [(True, [])]
    assert spans(notes.facts(since=day(30), until=day(60))) == [("Ran 5k", 40, None)]


def test_a_range_finds_the_states_that_held_in_it(notes):
    notes.remember("At Acme", about="Dana", key="job", at="2025-01")
    notes.remember("At Initech", about="Dana", key="job", at="2025-07")
    notes.remember("In Portland", about="Dana", at="2025-02", until="2025-04")
    notes.remember("In Portland", about="Dana", at="2025-10", until="2025-10")
    assert texts(notes.facts(since="2025-03", until="2025-03")) == ["At Acme", "In Portland"]
    assert texts(notes.facts(since="2025-04", until="2025-08")) == ["At Acme", "At Initech"]
    assert texts(notes.facts(at="2025-10-31")) == ["At Initech", "In Portland"]
    assert texts(notes.facts()) == ["At Initech"]
    with pytest.raises(InvalidRequest, match="must be after"):
        notes.remember("In Rome", until="2020")


def test_subjects_and_keys_match_in_any_case_and_by_alias(notes):
    notes.add_node("Robert", {"aliases": ["Bob"]})
    notes.remember("Boston", about="robert", key="Home City", at=day(1))
    notes.remember("Baker", about=["BOB", "Robert"], key="job", at=day(1))
    told = notes.remember("Denver", about="bob ", key="home_city", at=day(2))
    assert (told.fact.about, told.fact.key, texts(told.ended)) == (
        ["Robert"],
        "Home City",
        ["Boston"],
    )
    assert sorted(told.keys) == ["Home City", "job"]
    assert texts(notes.facts("BOB", key="HOME-CITY")) == ["Denver"]


def test_ending_a_fact_can_be_undone(notes):
    def allergic(cause):
        return notes.remember(f"Allergic to {cause}", about="Dana", key="allergy")

    peanuts, penicillin = allergic("peanuts"), allergic("penicillin")
    assert peanuts.id in penicillin.undo
    assert notes.restore(peanuts.id).fact.until is None
    assert allergic("shellfish").ended == allergic("peanuts").ended == []
    assert len(notes.facts()) == 3


def test_an_ended_fact_that_is_stated_without_its_key_ends_nothing(notes):
    home(notes, "Boston", 1), home(notes, "Denver", 2)
    assert notes.remember("Boston", about="Dana").ended == []
    assert texts(notes.facts()) == ["Denver", "Boston"]


def test_a_pin_passes_to_the_successor_until_it_is_taken_off(notes):
    home(notes, "Boston", 1, pinned=True)
    notes.remember("Likes tea", about="Dana")
    home(notes, "Denver", 2)
    assert texts(notes.facts(pinned=True)) == ["Denver"]
    home(notes, "Denver", 3, pinned=False)
    assert notes.facts(pinned=True) == []


def test_a_correction_is_refused_if_the_fact_changed_since_it_was_seen(notes):
    seen = home(notes, "Bostn", 1).fact
    notes.remember("Likes tea", about="Dana")
    notes.correct(seen.id, "Boston", if_version=seen.version)
    with pytest.raises(Conflict, match="now says 'Boston'"):
        notes.correct(seen.id, "Bolton", if_version=seen.version)
    with pytest.raises(Conflict):
        notes.retract(seen.id, if_version=seen.version)


def test_a_retracted_fact_is_found_from_its_subject_and_restored(notes):
    home(notes, "Boston", 1)
    denver = home(notes, "Denver", 2)
    notes.update_node(denver.id, {"checked": True})
    notes.retract(denver.id)
    assert [it.id for it in notes.retracted_facts("dana")] == [denver.id]
    assert spans(notes.restore(denver.id).ended) == [("Boston", 1, 2)]
    assert ([it.id for it in notes.facts()], notes.retracted_facts("Dana")) == ([denver.id], [])
    assert (notes.get_node(denver.id)["checked"], notes.neighbours(denver.id)) == (True, ["Dana"])
    with pytest.raises(NotFound):
        notes.restore("Dana")


def test_reverting_a_retracted_fact_ends_its_predecessor_again(notes):
    boston = home(notes, "Boston", 1)
    denver = home(notes, "Denver", 2)
    notes.retract(denver.id)
    notes.revert(denver.version, node=denver.id)
    assert spans(notes.facts(history=True)) == [("Boston", 1, 2), ("Denver", 2, None)]
    assert (notes.facts()[0].id, notes.neighbours(denver.id)) == (denver.id, ["Dana"])
    notes.revert(boston.version, node=boston.id)  # it had no end then, but Denver still ends it
    assert texts(notes.facts()) == ["Denver"]
    notes.revert(boston.version, node=denver.id)
    assert spans(notes.facts(history=True)) == [("Boston", 1, None)]


def test_an_alias_merges_a_node_of_that_name(notes):
    notes.remember("Boston", about="Bob", key="home", at=day(1))
    notes.remember("Denver", about="Robert", key="home", at=day(2))
    notes.add_alias("Robert", "Bob"), notes.add_alias("Robert", "Dad")
    assert notes.get_node("Robert")["aliases"] == ["Bob", "Dad"]
    assert texts(notes.facts("bob")) == texts(notes.facts("dad")) == ["Denver"]


def test_facts_are_listed_by_when_they_were_stored(notes):
    first = home(notes, "Austin", 9).fact
    home(notes, "Denver", 5), home(notes, "Boston", 1), home(notes, "Austin", 10)
    found = notes.facts(told_since=first.told_at, newest_first=True)
    assert (texts(found), found[0].told_by) == (["Boston", "Denver"], "@operator")


def test_a_source_follows_the_rename_of_its_owner(notes):
    notes.add_node("doc", {})
    notes.add_node(part_id("doc", 1), {"text": "I live in Boston"})
    home(notes, "Boston", 1, source=part_id("doc", 1))
    notes.supersede_node("doc", "letter")
    assert notes.facts()[0].source == part_id("letter", 1)
    assert notes.get_node("letter") == {}


@pytest.mark.parametrize(
    ("old", "new", "is_same"),
    [
        (("Ann O\u2019Neil", "homeCity"), ("ann_o'neil", "home_city"), True),
        (("Ann", "home.city"), ("Ann", "Home City"), True),
        (("Ann", "v1.2"), ("Ann", "v12"), False),
        (("a-1", "home"), ("a_1", "home"), False),
    ],
)
def test_separators_in_names_and_keys(notes, old, new, is_same):
    notes.remember("Oslo", about=old[0], key=old[1])
    assert texts(notes.remember("Rome", about=new[0], key=new[1]).ended) == ["Oslo"] * is_same


def test_an_until_in_which_a_fact_begins_lasts_to_its_end(notes):
    trip = notes.remember("In Rome", at="2024-05-10", until="2024-05").fact
    assert trip.until == datetime(2024, 6, 1).astimezone()
    tomorrow = date.today() + timedelta(days=1)
    assert notes.remember("Busy", until=str(tomorrow.year)).fact.until > datetime.now(UTC)


def test_a_blank_subject_is_refused(notes):
    with pytest.raises(InvalidRequest, match="blank"):
        notes.remember("Likes tea", about=" ")
