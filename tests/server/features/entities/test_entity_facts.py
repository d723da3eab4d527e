"""Entities' observations and facts are one memory."""

import pytest

from epigraph import Entity, Observations


@pytest.fixture
def notes(shared_daemon, request):
    with shared_daemon.connect_sync() as client:
        notes = client.graph(request.node.name)
        notes.add_entities([Entity("Dana", "person", ["Has a cat"])])
        notes.add_entities([Entity(f"Other {number}", "thing") for number in range(100)])
        notes.remember("Lives in Boston", about=["dana", "Sam"], key="home", at="2020")
        notes.remember("Lives in Denver", about="Dana", key="home", at="2024")
        notes.remember("Has a cat", about="Dana")
        notes.remember("Knows her", about="Lee", mentions="Dana")
        yield notes


def observed(page):
    return {it.name: it.observations for it in page.entities}


def test_current_facts_are_shown_and_searched_as_observations(notes):
    dana = {"Dana": ["Has a cat", "Lives in Denver"]}
    assert observed(notes.entities(["Dana"])) == observed(notes.entities(query="DENVER")) == dana
    assert observed(notes.entities(query="boston")) == {"Sam": ["Lives in Boston"]}
    assert observed(notes.entities(["Dana"], facts=False)) == {"Dana": ["Has a cat"]}


def test_a_fact_that_is_not_true_yet_is_not_an_observation(notes):
    notes.remember("Lives in Oslo", about="Dana", key="home", at="2999")
    assert observed(notes.entities(["Dana"])) == {"Dana": ["Has a cat", "Lives in Denver"]}
    assert observed(notes.entities(query="oslo")) == {}


def test_many_facts_come_in_pages(notes):
    texts = [f"{number} " + "x" * 4000 for number in range(80)]
    for text in texts:
        notes.remember(text, about="Kim")
    first = notes.entities(["Kim"])
    second = notes.entities(["Kim"], cursor=first.cursor)
    assert first.cursor
    assert observed(first)["Kim"] + observed(second)["Kim"] == texts


def test_deleting_an_observation_deletes_the_fact_that_says_it(notes):
    notes.delete_entities(observations=[Observations("Dana", ["Has a cat", "Lives in Denver"])])
    assert observed(notes.entities(["Dana"])) == {"Dana": []}
    assert [it.text for it in notes.facts("Dana")] == ["Knows her"]


def test_deleting_an_entity_takes_it_out_of_every_fact(notes):
    notes.delete_entities(["Dana"])
    assert [(it.text, it.about, it.mentions, it.ended_for) for it in notes.facts(history=True)] == [
        ("Lives in Boston", ["Sam"], [], {}),
        ("Knows her", ["Lee"], [], {}),
    ]


def test_a_shared_fact_ends_when_the_last_subject_that_it_held_for_is_deleted(notes):
    notes.delete_entities(["Sam"])
    assert [it.text for it in notes.facts(key="home")] == ["Lives in Denver"]
