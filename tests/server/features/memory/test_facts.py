import asyncio
import random
from datetime import UTC, date, datetime, timedelta
from itertools import groupby, permutations, product

import pytest

from epigraph import Conflict, InvalidRequest, NotFound
from epigraph.shared.settings import Settings


def day(number):
    return datetime(2020, 1, 1, tzinfo=UTC) + timedelta(number)


def spans(facts):
    return [(it.text, (it.at - day(0)).days, it.until and (it.until - day(0)).days) for it in facts]


def home(notes, city, number, **options):
    return notes.remember(city, about=["Dana"], key="home", at=day(number), **options)


def test_a_later_fact_ends_an_earlier_one_until_it_is_retracted(notes):
    notes.add_node("chat", {"text": "I moved"})
    boston, denver = home(notes, "Lives in Boston", 1), home(notes, "In Denver", 5, source="chat")
    assert spans(denver.ended) == [("Lives in Boston", 1, 5)]
    assert [it.id for it in notes.facts(about="Dana")] == [denver.id]
    assert [it.id for it in notes.facts(about="Dana", at=day(4))] == [boston.id]
    assert [it.id for it in notes.facts(about="Dana", at=day(5))] == [denver.id]
    assert notes.facts(at=day(0)) == notes.facts(about="Lee") == notes.facts(key="job") == []
    assert notes.get_node(boston.id)["replaced_by"] == denver.id
    assert sorted(notes.neighbours(denver.id)) == ["Dana", "chat"]
    assert spans(notes.retract(denver.id).restored) == [("Lives in Boston", 1, None)]
    assert "until" not in notes.get_node(boston.id)
    with pytest.raises(NotFound, match=denver.id):
        notes.retract(denver.id)


@pytest.mark.parametrize("seed", range(6))
def test_each_subject_has_the_value_that_was_stated_last_in_whatever_order(notes, seed):
    chance, stated, facts = random.Random(seed), {}, []
    for number in chance.sample(range(200), 60):
        if facts and chance.random() < 0.25:
            fact = chance.choice(facts)
            notes.retract(fact.id)
            for at in (fact.at, *fact.repeated_at):
                del stated[at]
        else:
            about = chance.choice([["a"], ["a"], ["b"], ["a", "b"]])
            text, key = chance.choice("xyz"), chance.choice("kkl")
            told = notes.remember(text, about=about, key=key, at=day(number))
            assert day(number) in (told.fact.at, *told.fact.repeated_at)
            assert told.repeat == (told.id in {it.id for it in facts})
            stated[day(number)] = text, about, key
        facts = notes.facts(history=True)
        for subject, key in product("ab", "kl"):
            own = sorted(it for it in stated.items() if subject in it[1][1] and it[1][2] == key)
            found = notes.facts(subject, key=key, history=True)
            assert [it.until for it in found] == [*(it.at for it in found), None][1:]
            assert own == [
                (at, (it.text, it.about, key)) for it in found for at in (it.at, *it.repeated_at)
            ]
            alone = [it.text for it in found if it.about == [subject]]
            if len(alone) == len(found):
                assert alone == [text for text, _ in groupby(alone)]
    assert notes.node_count() == len(facts) + 2


@pytest.mark.parametrize("order", [*permutations([("Boston", 1), ("Denver", 2), ("Boston", 3)])])
def test_a_move_back_is_a_new_fact(notes, order):
    for city, number in order:
        home(notes, city, number)
    facts = notes.facts(history=True)
    assert spans(facts) == [("Boston", 1, 2), ("Denver", 2, 3), ("Boston", 3, None)]
    notes.update_node(facts[0].id, {"checked": True})
    notes.add_node("lease", {})
    notes.add_edge("lease", facts[2].id, {"type": "PROVES"})
    (boston,) = notes.retract(facts[1].id).restored
    assert spans(notes.facts(history=True)) == spans([boston]) == [("Boston", 1, None)]
    assert notes.get_node(boston.id)["checked"]
    assert sorted(notes.neighbours(boston.id)) == ["Dana", "lease"]
    notes.purge(boston.id)
    assert "Boston" not in repr(notes.events())


def test_a_repeat_makes_no_second_fact(notes):
    first = notes.remember("Lives in Denver", about="Dana", at=day(1), source={"line": 3})
    assert first.fact.source == {"line": 3}
    assert not notes.remember("Lives in Denver", about="Dana", at=day(1)).changed
    repeats = [home(notes, " lives  in DENVER. ", 2)]
    repeats += [notes.remember("Lives in Denver", about="Dana") for _ in range(3)]
    assert {(it.id, it.repeat) for it in repeats} == {(first.id, True)}
    assert [(it.text, it.key, it.at) for it in notes.facts()] == [
        ("Lives in Denver", "home", day(1))
    ]
    assert not notes.remember("Lives in Denver", about="Lee").repeat
    assert not notes.remember("Lives in Denver", about="Dana", key="office").repeat


def test_of_two_facts_from_one_time_the_last_told_holds(notes):
    for city in ("Boston", "Denver", "Boston", "Denver", "Boston"):
        home(notes, city, 1)
        assert [it.text for it in notes.facts()] == [city]
    assert len(notes.facts(history=True)) == 2


def test_a_chain_of_replaces_closes_over_a_retraction(notes):
    tea = notes.remember("Likes tea", at=day(2))
    coffee = notes.remember("Likes coffee", at=day(3), replaces=[tea.id])
    notes.remember("Likes water", at=day(4), replaces=coffee.id)
    notes.retract(coffee.id)
    assert spans(notes.facts(history=True)) == [
        ("Likes tea", 2, 4),
        ("Likes water", 4, None),
    ]


def test_a_fact_that_a_future_one_ends_is_no_contradiction(notes):
    boston = notes.remember("Lives in Boston", about="Dana", key="home")
    denver = notes.remember("Lives in Denver", about="Dana", key="home", at="2999-01-01")
    assert ([it.id for it in denver.ended], denver.similar) == ([boston.id], [])


def test_a_contradiction_is_shown_and_settled_by_telling_it_again(notes):
    boston = notes.remember("Dana lives in Boston", about="Dana")
    notes.remember("Dana is allergic to peanuts", about="Dana")
    notes.remember("Lives in Denver", about="Lee")
    denver = notes.remember("Dana is living in Denver", about="Dana")
    assert [it.id for it in denver.similar] == [boston.id]
    settled = notes.remember(denver.fact.text, about="Dana", replaces=boston.id)
    assert (settled.id, settled.similar) == (denver.id, [])
    assert [(it.id, it.until) for it in settled.ended] == [(boston.id, denver.fact.at)]


def test_a_mention_is_listed_but_ends_nothing(notes):
    for name in ("Dana", "Lee"):
        notes.remember("Works at Acme", about=name, key="employer", mentions="Acme")
    assert [it.about for it in notes.facts("Acme")] == [["Dana"], ["Lee"]]


def test_a_fact_in_the_future_leaves_the_present_alone(notes):
    home(notes, "Boston", 1)
    notes.remember("Denver", about="Dana", key="home", at=date(2999, 1, 1))
    assert [it.text for it in notes.facts()] == ["Boston"]
    assert [it.text for it in notes.facts(at="2999-06-01")] == ["Denver"]


def test_a_correction_keeps_the_id_and_the_dates(notes):
    typo = home(notes, "Bostn", 1)
    home(notes, "Denver", 2)
    assert notes.correct(typo.id, "Boston").id == typo.id
    assert spans(notes.facts(history=True)) == [("Boston", 1, 2), ("Denver", 2, None)]
    assert notes.correct(typo.id, "Denver").id == typo.id
    assert spans(notes.facts(history=True)) == [("Denver", 1, None)]


def test_plain_writes_are_followed(notes):
    boston = home(notes, "Boston", 1)
    version = notes.version()
    notes.supersede_node("Dana", "Dana Ng", {})
    denver = notes.remember("Denver", about="Dana Ng", key="home")
    assert [it.id for it in denver.ended] == [boston.id]
    notes.update_node(denver.id, {"at": "not a time"})
    assert notes.facts() == []
    notes.revert(version)
    assert spans(notes.facts("Dana")) == [("Boston", 1, None)]
    notes.clear()
    assert notes.facts(history=True) == []


def test_facts_follow_a_merge_and_then_end_and_repeat_each_other(notes):
    boston = home(notes, "Boston", 1)
    home(notes, "Austin", 4)
    for text, number in (("Boston", 2), ("Denver", 3)):
        notes.remember(text, about="D. Ng", key="home", at=day(number))
    both = notes.remember("Has a cat", about=["D. Ng", "Dana"], at=day(5))
    notes.remember("Knows her", about="Lee", mentions="D. Ng", at=day(6))
    notes.update_edge(both.id, "D. Ng", {"sure": True})
    notes.supersede_node("D. Ng", "Dana")
    facts = notes.facts("Dana", history=True)
    assert spans(facts[:3]) == [("Boston", 1, 3), ("Denver", 3, 4), ("Austin", 4, None)]
    assert [(it.about, it.mentions) for it in facts[3:]] == [(["Dana"], []), (["Lee"], ["Dana"])]
    assert (facts[0].id, notes.facts("d. ng", history=True)) == (boston.id, facts)
    assert notes.edges(source=both.id)[0].properties == {"type": "ABOUT", "sure": True}
    assert sorted(notes.neighbours("Dana")) == sorted(it.id for it in facts)


def test_a_purged_subject_takes_its_facts_along(notes):
    notes.retract(home(notes, "Boston, by mistake", 0).id)
    notes.remove_node(notes.remember("Met her in Boston", about="Lee", mentions="Dana").id)
    home(notes, "Boston", 1)
    kept = notes.remember("Likes tea", about="Lee")
    notes.purge("Dana")
    assert [it.id for it in notes.facts(history=True)] == [kept.id]
    assert "Boston" not in repr(notes.events())


def test_a_refused_write_leaves_no_trace(notes):
    home(notes, "Boston", 1)
    notes.intent.create("goal")
    version = notes.version()
    for error, options in [
        (NotFound, {"replaces": "fact:none"}),
        (InvalidRequest, {"at": "last May"}),
        (InvalidRequest, {"key": ""}),
        (Conflict, {"mentions": "@intent/x"}),
    ]:
        with pytest.raises(error):
            notes.remember("Denver", **{"about": "Dana", "key": "home"} | options)
    with pytest.raises(InvalidRequest, match="needs a text"):
        notes.remember("  ")
    assert (spans(notes.facts()), notes.version()) == ([("Boston", 1, None)], version)


async def test_concurrent_writers_make_one_timeline_that_outlasts_a_restart(daemon, admin):
    notes = admin.graph("notes")
    numbers = random.Random(0).sample(range(300), 300)
    await asyncio.gather(*(home(notes, f"City {number}", number) for number in numbers))
    daemon.stop()
    daemon.start()
    first = await notes.facts("Dana", history=True, limit=100)
    rest = await notes.facts("Dana", history=True, cursor=first.cursor)
    last = await notes.facts("Dana", history=True, newest_first=True, limit=100)
    earlier = await notes.facts("Dana", history=True, newest_first=True, cursor=last.cursor)
    assert last + earlier == (first + rest)[::-1]
    assert spans(first + rest) == [(f"City {n}", n, n + 1 if n < 299 else None) for n in range(300)]


def test_facts_are_found_and_compared_by_meaning(start_daemon):
    with start_daemon(embedding_model=Settings().embedding_model).connect_sync() as client:
        notes = client.graph("notes")
        denver, boston = home(notes, "Lives in Denver", 9), home(notes, "Lives in Boston", 1)
        notes.remember("Lives in Dallas", about="Lee")
        hits = notes.search("Where do I live?", where={"key": "home"}, wait=True)
        assert [(it.id, it.until) for it in hits] == [(denver.id, None), (boston.id, day(9))]
        assert notes.similar_facts(notes.remember("Plays the violin", about="Dana").id) == []
        austin = notes.remember("Moved to Austin", about="Dana")
        assert (austin.similar, notes.similar_facts(austin.id)) == ([], [denver.fact])
