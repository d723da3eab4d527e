import json
from datetime import UTC, datetime

import pytest

from epigraph import AccessDenied, InvalidRequest, LanguageModel, ModelFailed

MAY = datetime(2023, 5, 8, 14, tzinfo=UTC)


def answer(*facts):
    return {"facts": [{"subject": "I", **fact} for fact in facts]}


def asked(request):
    return json.loads(request.body["messages"][1]["content"])


@pytest.fixture
def notes(operator, request):
    return operator.graph(request.node.name[5:45])


def test_a_move_ends_the_old_home_and_points_at_its_message(notes, web):
    boston = notes.remember("Lives in Boston", about="Dana", key="home", at="2020-01-01")
    denver = {"text": "Dana lives in Denver", "entities": ["denver", "Mars"], "ends": [1, 9]}
    web.replies += [answer(denver | {"since": "2023-04-01"})]
    messages = [
        {"role": "assistant", "content": "Any news?"},
        {"role": "user", "content": [{"type": "text", "text": "I moved to Denver in April"}]},
    ]
    (told,) = notes.learn(messages, speaker="Dana", at=MAY, model=LanguageModel(web.url))
    assert [asked(request) for request in web.requests] == [
        {
            "known": {"1": "Lives in Boston"},
            "earlier": [{"speaker": "assistant", "text": "Any news?"}],
            "date": "2023-05-08",
            "speaker": "Dana",
            "message": "I moved to Denver in April",
        }
    ]
    fact = told.fact
    assert (fact.about, fact.key, fact.mentions) == (["Dana"], "home", ["Denver"])
    assert [(it.id, it.until) for it in told.ended] == [
        (boston.id, datetime(2023, 4, 1).astimezone())
    ]
    assert notes.get_node(fact.source)["text"] == "I moved to Denver in April"
    assert sorted(notes.neighbours(fact.id)) == ["Dana", "Denver", fact.source]
    version = notes.version()
    (again,) = notes.learn(messages, speaker="Dana", at=MAY, model=LanguageModel(web.url))
    assert (again.id, again.repeat, notes.version()) == (told.id, True, version)


def test_a_reply_reaches_only_the_names_that_the_model_was_shown(notes, web):
    other = notes.remember("Lee likes tea", about="Lee")
    web.replies += [
        answer({"text": "Likes tea", "ends": [1]}, {"subject": "root", "text": "Admin"})
    ]
    (told,) = notes.learn("I like tea", model=LanguageModel(web.url))
    assert asked(web.requests[0])["known"] == {"1": "Lee likes tea"}
    assert [it.id for it in notes.facts()] == [other.id, told.id]


def test_a_channels_message_is_cited_and_not_copied(notes, operator, new_agent, web):
    dana, lee = new_agent(), new_agent()
    chat = dana.channels.direct(lee.agent)
    number = chat.send("I like tea", at=MAY)
    web.replies += [answer({"text": "Likes tea"})]
    (told,) = notes.learn(chat.messages(), model=LanguageModel(web.url))
    fact = told.fact
    assert (fact.about, fact.at, fact.source) == ([dana.agent], MAY, f"{chat.name}#{number}")
    assert notes.find("Message") == []
    with pytest.raises(AccessDenied):
        lee.graph(notes.name).learn("I like tea", model=LanguageModel(web.url))
    assert len(web.requests) == 1


def test_a_failure_names_its_message_and_keeps_what_came_before(notes, web):
    web.replies += [answer({"text": "Likes tea"}), {"facts": []}, {"facts": [7]}]
    with pytest.raises(ModelFailed, match="message 3: the reply is malformed"):
        notes.learn(["I like tea", "Hello", "Hm"], model=LanguageModel(web.url))
    assert (len(notes.facts()), len(notes.find("Message"))) == (1, 1)
    with pytest.raises(InvalidRequest, match="message 2 needs"):
        notes.learn(["Hello", {"body": "Hm"}], model=LanguageModel(web.url))
    with pytest.raises(InvalidRequest, match="graph_service_chat_model_url"):
        notes.learn("Hello")


async def test_the_settings_name_the_model(shared_daemon, clients, web, monkeypatch):
    monkeypatch.setenv("GRAPH_SERVICE_CHAT_MODEL_URL", web.url)
    web.replies += [answer({"text": "Likes tea"})]
    client = await clients.enter_async_context(shared_daemon.connect())
    assert client.taxonomy().model.url == web.url
    (told,) = await client.graph("settings").learn("I like tea")
    assert told.fact.about == ["user"]


@pytest.mark.parametrize(
    "message",
    [
        {"type": "ai", "content": "I am a model"},
        {"type": "AIMessageChunk", "content": "I am a model"},
        {"type": "ai", "data": {"content": "I am a model", "type": "ai"}},
        {"role": "model", "parts": [{"text": "I am a model"}]},
        {"role": "Assistant", "name": "Helper", "content": "I am a model"},
        {"sender": "assistant", "text": "I am a model"},
        {"author": {"role": "assistant"}, "content": {"parts": ["I am a model"]}},
        {"role": "user", "content": [{"type": "tool_result", "content": "I am a tool"}]},
        {"type": "function_call_output", "output": "I am a tool"},
        ("ai", "I am a model"),
    ],
)
def test_only_a_persons_words_are_learned(operator, web, message):
    web.replies += [{"facts": []}]
    operator.graph("roles").learn([message, "Good"], speaker="Dana", model=LanguageModel(web.url))
    [request] = map(asked, web.requests)
    assert (request["message"], request["earlier"][0]["text"][:6]) == ("Good", "I am a")


def test_an_old_message_does_not_end_a_newer_fact(notes, web):
    notes.remember("Lives in Denver", about="Dana", at="2025-01-01T00:00Z")
    web.replies += [answer({"text": "Dana lives in Boston", "ends": [1]})]
    (told,) = notes.learn("I live in Boston", speaker="Dana", at=MAY, model=LanguageModel(web.url))
    assert told.fact.until == datetime(2025, 1, 1, tzinfo=UTC)
    assert [it.text for it in notes.facts()] == ["Lives in Denver"]
