import json
from datetime import UTC, datetime
from zipfile import ZipFile

import pytest

from epigraph import InvalidRequest

MAY_8 = datetime(2023, 5, 8, 13, 56, tzinfo=UTC)


def node(parent, role, *parts, **fields):
    content = {"content_type": "multimodal_text", "parts": parts}
    message = {"author": {"role": role}, "content": content, "create_time": MAY_8.timestamp()}
    return {"parent": parent, "message": message | fields}


CHATGPT = {
    "title": "Ferries",
    "conversation_id": "c1",
    "current_node": "answer",
    "mapping": {
        "answer": node("result", "assistant", "At nine.\ue200cite\ue202turn0search1\ue201"),
        "root": {"parent": None, "message": None},
        "profile": node("root", "user", "x", metadata={"is_visually_hidden_from_conversation": 1}),
        "typo": node("profile", "user", "When is the fairy?"),
        "asked": node("profile", "user", {"asset_pointer": "file"}, "When is the ferry?"),
        "call": node("asked", "assistant", "search(ferry)", recipient="browser"),
        "result": node("call", "tool", "A timetable", create_time=None),
    },
}


def message(id, parent, sender, *content):
    said = {"uuid": id, "parent_message_uuid": parent, "sender": sender, "text": ""}
    return said | {"content": content, "created_at": "2023-05-08T13:56:00.000000Z"}


CLAUDE = {
    "uuid": "c2",
    "name": "Ferries",
    "chat_messages": [
        message("1", "0", "human") | {"text": "When is the ferry?"},
        message("2", "1", "assistant", {"type": "text", "text": "Never."}),
        message("3", "1", "assistant", {"type": "thinking"}, {"type": "text", "text": "At nine."}),
    ],
}


@pytest.fixture
def graph(shared_daemon, tmp_path):
    with shared_daemon.connect_sync() as admin:
        yield admin.graph(f"global:{tmp_path.name}")


@pytest.mark.parametrize("conversation", [CHATGPT, CLAUDE], ids=["chatgpt", "claude"])
def test_an_export_gives_the_turns_that_were_shown(graph, tmp_path, conversation):
    (file := tmp_path / "conversations-000.json").write_text("\ufeff" + json.dumps([conversation]))
    with ZipFile(archive := tmp_path / "export.zip", "w") as zipped:
        zipped.write(file, "data/conversations.json")
    warnings = []
    changed = [
        graph.import_file(path, on_warning=warnings.append).changed
        for path in (archive, file, tmp_path)
    ]
    assert changed == [True, False, False]
    assert all(it in "".join(warnings) for it in ("earlier versions", "tool calls"))
    stored = sorted((it.properties for it in graph.find()), key=lambda it: it["number"])
    assert [(it["role"], it["text"], it["at"]) for it in stored] == [
        ("user", "When is the ferry?", MAY_8),
        ("assistant", "At nine.", MAY_8),
    ]
    assert "When is the ferry?" in graph.context("ferry", mode="keywords").text


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.json", json.dumps([CLAUDE, CLAUDE])[:-9], "not valid JSON"),
        ("a.json", json.dumps([CLAUDE, {"title": "x"}]), "conversation 2.*mapping"),
        ("a.zip", "PK", "damaged, incomplete"),
    ],
)
def test_a_faulty_export_writes_nothing(graph, tmp_path, name, content, cause):
    (tmp_path / name).write_text(content)
    with pytest.raises(InvalidRequest, match=cause):
        graph.import_file(tmp_path / name, on_warning=print)
    assert graph.node_count() == 0


def test_half_an_emoji_does_not_stop_an_import(graph, tmp_path):
    messages = [message("1", None, "human") | {"text": "Cut \ud83d off \udc00 here"}]
    (tmp_path / "a.json").write_text(json.dumps([CLAUDE | {"chat_messages": messages}]))
    graph.import_file(tmp_path / "a.json")
    assert graph.find()[0].properties["text"].split()[::2] == ["Cut", "off", "here"]


def texts_of(graph, tmp_path, conversation):
    (tmp_path / "a.json").write_text(json.dumps([conversation]))
    graph.import_file(tmp_path / "a.json")
    stored = sorted((it.properties for it in graph.find()), key=lambda it: it["number"])
    return [it["text"] for it in stored]


def test_chatgpts_markup_becomes_the_words_that_were_shown(graph, tmp_path):
    text = 'To <entity|["city","Oslo","a capital"]> by <url|DFDS|https://a.example>.<navlist|a|b>'
    marked = text.translate(str.maketrans("<>|", "\ue200\ue201\ue202"))
    conversation = {"mapping": {"1": node(None, "assistant", marked)}}
    assert texts_of(graph, tmp_path, conversation) == ["To Oslo by [DFDS](https://a.example)."]


def test_a_message_past_the_size_of_a_node_is_kept_in_pieces(graph, tmp_path):
    attached = {"text": "Read this", "attachments": [{"extracted_content": "\u6c34" * 400_000}]}
    conversation = CLAUDE | {"chat_messages": [message("1", None, "human") | attached]}
    assert "".join(texts_of(graph, tmp_path, conversation)) == "Read this\n\n" + "\u6c34" * 400_000


def test_a_missing_parent_does_not_lose_the_messages_before_it(graph, tmp_path):
    parents = {"a": None, "b": None, "c": "deleted", "d": "c"}
    messages = [message(id, parent, "human") | {"text": id} for id, parent in parents.items()]
    assert texts_of(graph, tmp_path, CLAUDE | {"chat_messages": messages}) == [*"abcd"]


def test_an_export_joins_a_users_memory(shared_daemon, tmp_path):
    (file := tmp_path / "conversations.json").write_text(json.dumps([CHATGPT, CLAUDE]))
    shared_daemon.run("memory", "import", "importer@example.com", file)
    with shared_daemon.connect_sync() as admin:
        context = admin.memory("importer@example.com").context("ferry nine", mode="keywords")
    assert len(context.sources) == 4
    assert all(context.cited(f"[{it.label}]") == [it] for it in context.sources)
