"""`client.memory`: a private graph for each end user, which stores chats."""

import json
from datetime import UTC, datetime

import pytest
from langchain_core.load import dumpd
from langchain_core.messages import AIMessage, HumanMessage, messages_to_dict

from epigraph import AccessDenied, Entity, InvalidRequest, LanguageModel, Observations
from epigraph.shared.names import KEYS

JANE = "jane@example.com"
MAY = datetime(2025, 5, 8, 14, tzinfo=UTC)
QUESTION, ANSWER = "Is the museum open on Mondays?", "It is closed on Mondays."


def chat(*texts):
    roles = ("user", "assistant")
    return [{"role": roles[at % 2], "content": text} for at, text in enumerate(texts)]


@pytest.fixture
def memory(new_agent):
    return new_agent().memory(JANE)


@pytest.mark.parametrize(
    "messages",
    [
        chat(QUESTION, ANSWER),
        chat([{"type": "input_text", "text": QUESTION}], [{"type": "output_text", "text": ANSWER}]),
        chat(QUESTION, [{"type": "thinking", "thinking": "Hm"}, {"type": "text", "text": ANSWER}]),
        [
            {"parts": [{"text": QUESTION}]},
            {"role": "model", "parts": [{"text": "Hm", "thought": True}, {"text": ANSWER}]},
        ],
        [HumanMessage(QUESTION), AIMessage(ANSWER)],
        messages_to_dict([HumanMessage(QUESTION), AIMessage(ANSWER)]),
        [dumpd(HumanMessage(QUESTION)), dumpd(AIMessage(ANSWER))],
        [("human", QUESTION), ("ai", ANSWER)],
        [{"role": "user", "name": JANE, "content": QUESTION}, {"role": "AI", "text": ANSWER}],
    ],
)
def test_each_librarys_form_is_stored_alike(memory, messages):
    ids = memory.add(messages, at=MAY, conversation="c1")
    common = {"type": "Message", "at": MAY, "conversation": "c1"}
    assert [*map(memory.get_node, ids)] == [
        common | {"role": "user", "sender": "user", "text": QUESTION, "number": 1},
        common | {"role": "assistant", "sender": "assistant", "text": ANSWER, "number": 2},
    ]
    assert memory.add(chat(QUESTION, ANSWER), conversation="c1") == ids


def test_a_tool_call_keeps_its_place_and_a_message_in_no_form_stores_nothing(memory):
    call = {"role": "assistant", "content": None, "tool_calls": [{"id": "1"}]}
    result = {"role": "user", "content": [{"type": "tool_result", "content": "21 degrees"}]}
    nodes = map(memory.get_node, memory.add([call, result]))
    assert [(it["role"], it["text"]) for it in nodes] == [("assistant", ""), ("tool", "21 degrees")]
    with pytest.raises(InvalidRequest, match="message 2 needs"):
        memory.add(["Hello", {"role": "user", "body": "Hm"}])
    assert memory.node_count() == 2


def test_a_growing_history_a_window_and_a_regenerated_answer_store_each_turn_once(memory):
    texts = ["Hi", "Shall I book?", "yes", "And a taxi?", "yes", "Done"]
    for end in range(1, 7):
        ids = memory.add(chat(*texts[:end]))
    assert len({*ids}) == memory.node_count() == 6
    window = memory.add(chat(*texts[4:], "Thanks"))
    assert window[:2] == ids[4:]
    regenerated = chat(*texts[:3], "And a hotel?")
    again = memory.add(regenerated)
    assert (again[:3], memory.add(regenerated), memory.node_count()) == (ids[:3], again, 8)


def test_the_same_words_at_another_time_or_in_another_conversation_are_new(memory):
    run = chat("I ran 5k", "Well done")
    ids = [memory.add(run, at=day) for day in ("2025-05-01", "2025-05-02", "2025-05-01")]
    assert ids[0] == ids[2] != ids[1]
    assert memory.add(run, at="2025-05-01", conversation="other") != ids[0]
    first = memory.add("yes")
    memory.add(("assistant", "Anything else?"))
    assert memory.add("yes") != first


def test_a_long_chat_is_sent_in_pieces(memory):
    turns = chat(*(f"Turn {number}" for number in range(1200)))
    ids = memory.add(turns)
    assert (memory.add(turns), memory.get_node(ids[-1])["number"]) == (ids, 1200)


def test_facts_are_about_the_user_by_default(memory):
    memory.remember("Lives in Boston", key="home", at="2020")
    assert memory.remember("Lives in Denver", about="I", key="home").ended
    memory.remember("Is a nurse", about="Sam", mentions=JANE)
    assert [it.text for it in memory.facts("me")] == ["Lives in Denver", "Is a nurse"]


def test_add_learns_from_the_new_turns_only(memory, web):
    web.replies += [{"facts": [{"subject": "I", "text": "Likes tea"}]}, {"facts": []}]
    ids = memory.add(chat("I like tea", "Noted"), model=LanguageModel(web.url))
    memory.add(chat("I like tea", "Noted", "Bye"), model=LanguageModel(web.url))
    assert [(it.about, it.source) for it in memory.facts()] == [(["user"], ids[0])]
    assert (len(web.requests), len(memory.find("Message"))) == (2, 3)


def test_export_is_plain_data(memory):
    memory.add("I like tea", at=MAY)
    memory.remember("Likes tea")
    data = json.loads(json.dumps(memory.export()))
    assert [(it["text"], it["at"]) for it in data["messages"]] == [
        ("I like tea", "2025-05-08T14:00:00Z")
    ]
    assert (data["facts"][0]["text"], data["nodes"][0]["id"]) == ("Likes tea", "user")


def test_nobody_else_can_derive_the_name(new_agent, operator):
    manager = new_agent()
    bot = new_agent(manager=manager.agent)
    bot.memory(JANE).add("Hello")
    digests = {it.memory(JANE).name[-32:] for it in (bot, manager, operator)}
    assert len(digests | {bot.memory("Jane@example.com").name[-32:]}) == 4
    with pytest.raises(AccessDenied):
        manager.graph(KEYS).events()
    with pytest.raises(InvalidRequest):
        operator.graph(KEYS).purge_all()
    assert KEYS not in operator.graphs()


def test_a_successor_finds_the_users(new_agent, operator):
    old, new = new_agent(), new_agent()
    old.memory(JANE).remember("Likes tea")
    operator.agents.handover(old.agent, new.agent)
    assert [it.text for it in new.memory(JANE).facts()] == ["Likes tea"]

    new.memory(JANE).erase()
    operator.agents.handover(old.agent, new.agent)  # a repeat must not bring the user back
    digest = new.memory(JANE).name[-32:]
    assert not [name for name in operator.graphs() if digest in name]


def test_a_handover_names_the_memories_that_it_leaves_behind(new_agent, operator):
    old, new = new_agent(), new_agent()
    fact = old.memory(JANE).remember("Likes tea")
    new.memory("sam").remember("Likes coffee")
    assert fact.id in operator.agents.handover(old.agent, new.agent).kept[old.memory(JANE).name]
    assert [it.text for it in old.memory(JANE).facts()] == ["Likes tea"]


def test_a_conversations_id_loses_the_users_id_in_any_case(memory):
    memory.add("Hello", conversation=f"{JANE.title()}-1")
    assert JANE not in json.dumps(memory.export()).lower()


def test_now_decides_whether_a_context_says_that_a_fact_has_ended(memory):
    memory.remember("Staying in Portland", at="2020-11", until="2020-12")
    assert "until 2020-12-01" in memory.context("Portland", now="2020-11-20").text
    assert "ended 2020-12-01" in memory.context("Portland").text


def test_from_a_month_until_that_month_is_the_whole_of_it(memory):
    fact = memory.remember("Went to Portland", at="2020-11-05")
    assert [it.id for it in memory.search("Portland", since="2020-11", until="2020-11")] == [
        fact.id
    ]


async def test_the_name_outlasts_a_new_secret_and_the_id_is_in_no_file(start_daemon):
    daemon = start_daemon()
    async with daemon.connect() as admin:
        await admin.agents.add("bot")
    async with daemon.connect(agent="bot") as bot:
        memory = bot.memory(JANE)
        name = memory.name  # before any call
        await memory.add("Hello", conversation=f"{JANE}/1")
        await memory.remember("Likes tea", about=JANE.upper())
        assert JANE not in repr(await memory.events())
    daemon.stop()
    files = [it for it in daemon.folder.rglob("*") if it.is_file()]
    assert not [it for it in files if JANE.encode() in it.read_bytes()]
    daemon.environment["GRAPH_SERVICE_AUTH_SECRET"] = secret = "another secret, and long enough too"
    daemon.start()
    async with daemon.connect(agent="bot", secret=secret) as bot:
        assert [it.text for it in await bot.memory(JANE).facts()] == ["Likes tea"]
        assert (await bot.memory(JANE)).name == name


def test_the_name_outlasts_a_backup(start_daemon, tmp_path):
    first, second = start_daemon(), start_daemon(launch=False)
    with first.connect_sync() as client:
        client.memory(JANE).remember("Likes tea")
    first.run("backup", tmp_path / "backup", "--persist-dir", first.data)
    second.run("restore", tmp_path / "backup", "--persist-dir", second.data)
    with second.start().connect_sync() as client:
        assert [it.text for it in client.memory(JANE).facts()] == ["Likes tea"]


def test_a_logs_dates_and_content_that_is_not_text_are_kept(memory):
    ids = memory.add(
        [
            {"role": "user", "content": 42, "timestamp": "2025-05-08T14:00:00Z"},
            {"role": "assistant", "content": {"city": "Tromsø"}, "created_at": MAY},
        ]
    )
    stored = [(it["text"], it["at"]) for it in map(memory.get_node, ids)]
    assert stored == [("42", MAY), ('{"city": "Tromsø"}', MAY)]


@pytest.mark.parametrize("names", [("me", "Janey"), ("janey", "user")])
def test_the_user_stays_the_user_after_a_merge_with_their_name(memory, names):
    memory.remember("Likes tea")
    memory.remember("Has a dog", about="Janey")
    memory.add_alias(*names)
    assert [it.about for it in memory.facts("Janey")] == [["user"], ["user"]]
    assert "Has a dog" in memory.context("What do you know about me?").text


@pytest.mark.parametrize("entity_comes_first", [True, False])
def test_an_entity_called_user_is_the_user(memory, entity_comes_first):
    if entity_comes_first:
        memory.add_entities([Entity("User", "person")])
    memory.remember("Likes tea")
    memory.add_entities([Entity("User", "person")], observations=[Observations("User", ["Tall"])])
    memory.add("Hello there")
    assert [it.text for it in memory.facts("me")] == ["Likes tea"]
    profile = memory.context("What do you know about me?").text
    assert [it in profile for it in ("Likes tea", "Tall", "Hello")] == [True, True, False]
