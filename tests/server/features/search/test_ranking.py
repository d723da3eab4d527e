"""How chats with an assistant, facts and entities are ranked together."""

import pytest

from epigraph.shared.settings import Settings

ADVICE = "A trail needs planning, so check the weather and the map before each hike. " * 6
CHAT = [
    "Always give distances in kilometres when I ask about a trail.",
    f"Understood. {ADVICE}",
    "My weekly running target is 20 kilometres.",
    f"Good target. I suggest the Lakeside trail for your running. {ADVICE}",
    "I hiked the Eagle trail with my brother.",
    f"The Eagle trail is a fine hike. {ADVICE}",
    "I have now increased my running target to 35.",
    f"Well done. {ADVICE}",
]


@pytest.fixture
def bot(daemon):
    with daemon.connect_sync() as admin:
        admin.agents.add("bot")
    with daemon.connect_sync(agent="bot") as bot:
        yield bot


def add_chat(memory):
    roles = ["user", "assistant"] * len(CHAT)
    turns = [{"role": role, "content": text} for role, text in zip(roles, CHAT, strict=False)]
    return memory.add(turns, at="2025-05-01", conversation="c1")


def test_the_users_words_outrank_the_assistants_unless_those_are_asked_for(bot):
    memory = bot.memory("jane")
    ids = add_chat(memory)
    assert memory.search("which trail did I hike")[0].id == ids[4]
    assert memory.search("which trail did you suggest for running")[0].id == ids[3]
    assert ids[0] in [hit.id for hit in memory.search("plan a trail for me", 2)]
    assert bot.search("Eagle trail") == []  # a user's memory is searched only by name


def test_a_fact_shares_a_hit_with_its_message_and_entities_take_none(bot):
    memory = bot.memory("jane")
    ids = add_chat(memory)
    fact = memory.remember("Oskar is her sibling", about=["Oskar"], source=ids[4])
    [hit] = memory.search("is Oskar a sibling", 1)
    assert (hit.id, [it.id for it in hit.facts], hit.relevant) == (ids[4], [fact.id], True)
    assert {fact.id, "Oskar"}.isdisjoint(it.id for it in memory.search("is Oskar a sibling"))
    assert [it.id for it in memory.search("sibling", type="Fact")] == [fact.id]
    assert "Oskar" in [it.id for it in memory.search("Oskar")]


def test_pinned_facts_and_standing_instructions_lead_within_their_share(bot):
    memory = bot.memory("jane")
    add_chat(memory)
    memory.remember("Allergic to peanuts", pinned=True)
    memory.remember("Is on crutches", pinned=True, at="2020", until="2021")
    [source] = memory.context("Cook a Thai dish").sources
    assert source.properties["text"] == "Allergic to peanuts"
    leading = [it.properties["text"] for it in memory.context("running target").sources[:2]]
    assert leading == ["Allergic to peanuts", CHAT[0]]
    assert memory.context("quantum gravity", profile=False).text == ""
    for number in range(40):
        memory.remember(f"Keeps rule {number} of the house", pinned=True)
    text = memory.context("Eagle trail", 400).text
    assert 0 < text.count("Keeps rule") < 8
    assert "crutches" not in text
    assert CHAT[4] in text


def test_what_do_you_know_about_me_lists_the_current_facts(bot):
    memory = bot.memory("jane")
    for text, at in (("Lives in Denver", "2023"), ("Lives in Oslo", "2024")):
        memory.remember(text, key="home", at=at)
    memory.remember("Plays the cello")
    sources = memory.context("What do you know about me?").sources
    assert {it.properties["text"] for it in sources} == {"Lives in Oslo", "Plays the cello"}


def test_a_boards_bookkeeping_is_not_found(bot):
    board = bot.graph("agent:bot")
    task = board.intent.create("task", {"title": "Paint the fence"})
    board.intent.claim()
    assert len(board.intent.receipts()) >= 1
    assert [hit.id for hit in bot.search("fence bot claim leased allow")] == [f"@intent/{task.id}"]
    assert "receipt" not in bot.context("paint the fence", depth=3).text


def test_the_model_puts_updates_first_and_knows_what_is_off_topic(start_daemon):
    daemon = start_daemon(embedding_model=Settings().embedding_model)
    with daemon.connect_sync() as admin:
        admin.agents.add("bot")
    with daemon.connect_sync(agent="bot") as bot:
        memory = bot.memory("jane")
        ids = add_chat(memory)
        for job in (
            "Works as a nurse",
            "Is a manager at Acme Robotics",
            "Had an interview at Acme",
        ):
            memory.remember(job)
        hits = memory.search("What is my weekly running target?", wait=True)
        assert [hit.id for hit in hits[:2]] == [ids[6], ids[2]]
        assert memory.context("quarterly revenue of an aircraft maker").text == ""
        assert "Acme Robotics" in memory.context("Who is my employer?").text

        daemon.restart(kill=True)  # the tokens are read back from the file
        again = memory.search("What is my weekly running target?", wait=True)
        assert [hit.score for hit in again] == pytest.approx([hit.score for hit in hits])
