"""Entities' observations and facts are one memory."""

import json

import pytest

from epigraph import Entity, Observations, Relation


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


@pytest.fixture
def early(shared_daemon, request):
    """A graph whose facts came before its entities, and spell the names in lower case."""
    with shared_daemon.connect_sync() as client:
        early = client.graph(request.node.name)
        early.remember("Lives in Oslo", about=["ann", "bob"], key="home", at="2020")
        yield early


def texts(facts):
    return [it.text for it in facts]


def test_creating_an_entity_takes_over_a_subject_in_another_spelling(early):
    early.add_alias("ANN", "Annie")
    early.add_entities(relations=[Relation("Ann", "bob", "knows")])
    people = [Entity("Ann", "person", ["Has a cat"]), Entity("Bob", "person")]
    added = early.add_entities(people, relations=[Relation("ann", "Bob", "knows")])
    assert (added.entities, added.relations) == ([0, 1], [])
    page = early.entities()
    assert observed(page) == {"Ann": ["Has a cat", "Lives in Oslo"], "Bob": ["Lives in Oslo"]}
    assert page.relations == [Relation("Ann", "Bob", "knows")]
    early.remember("Lives in Rome", about="annie", key="home")
    assert texts(early.facts("Ann")) == ["Lives in Rome"]
    assert texts(early.facts("bob")) == ["Lives in Oslo"]


def test_a_purge_follows_each_respelling(early):
    early.retract(early.remember("Has a secret", about="bob").id)
    early.add_entities([Entity("Ann", "person"), Entity("Bob", "person")])
    early.purge("Bob")
    assert early.retracted_facts("bob") == []
    assert not early.as_of(1).has_node("bob")
    assert early.as_of(1).has_node("ann")


def test_the_entity_operations_find_a_subject_in_another_spelling(early):
    assert observed(early.entities(["Ann"])) == {"ann": ["Lives in Oslo"]}
    early.add_entities(observations=[Observations("Ann", ["Has a cat"])])
    early.delete_entities(["Bob"])
    assert observed(early.entities()) == {"Ann": ["Has a cat", "Lives in Oslo"]}
    assert observed(early.entities(["ann"])) == {}  # it is no longer bare, so its name is exact


def test_entities_that_are_created_in_two_spellings_stay_apart(early):
    early.add_entities([Entity("Ann", "person"), Entity("ann", "network")])
    assert observed(early.entities(["Ann", "ann"])) == {"ann": ["Lives in Oslo"], "Ann": []}


def test_a_plain_node_in_another_spelling_does_not_hide_the_facts(early):
    early.add_node("Ann", {"type": "person"})
    assert texts(early.remember("Lives in Rome", about="Ann", key="home").ended) == [
        "Lives in Oslo"
    ]
    assert texts(early.facts("Ann")) == texts(early.facts("ann")) == ["Lives in Rome"]


def test_a_subject_can_be_described_after_it_got_an_alias_or_a_new_name(early):
    early.remember("Plays chess", about="Annie")
    early.add_alias("Ann", "annie")
    early.add_alias("Robert", "bob")
    early.add_entities([Entity("ann", "person", ["Tall"]), Entity("Robert", "person", ["Short"])])
    assert observed(early.entities()) == {
        "ann": ["Tall", "Lives in Oslo", "Plays chess"],
        "Robert": ["Short", "Lives in Oslo"],
    }


def test_an_imported_entity_takes_over_a_subject_in_another_spelling(early, tmp_path):
    path = tmp_path / "memory.jsonl"
    path.write_text('{"type":"entity","name":"Ann","entityType":"person","observations":["Tall"]}')
    early.import_file(path)
    assert observed(early.entities()) == {
        "bob": ["Lives in Oslo"],
        "Ann": ["Tall", "Lives in Oslo"],
    }


def test_an_export_has_the_current_facts_and_importing_it_changes_nothing(notes, tmp_path):
    notes.remember("Lives in Oslo", about="Dana", key="home", at="2999")
    with pytest.warns(UserWarning, match="facts are written as observations") as warned:
        notes.export_file(path := tmp_path / "memory.jsonl")
    assert len(warned) == 1
    lines = map(json.loads, path.read_text().splitlines())
    assert {it["name"]: it["observations"] for it in lines} == observed(notes.entities())
    notes.import_file(path)
    assert observed(notes.entities(["Dana"], facts=False)) == {"Dana": ["Has a cat"]}


def test_an_alias_joins_an_entity_that_has_no_facts_yet(early):
    early.add_entities([Entity("Anna_Lee", "person", ["Tall"])])
    early.add_alias("anna lee", "Ann")
    assert observed(early.entities(query="ann")) == {"Anna_Lee": ["Tall", "Lives in Oslo"]}
