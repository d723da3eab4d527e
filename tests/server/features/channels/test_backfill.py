"""These use the real model, which is downloaded on first use."""

import pytest

from epigraph.shared.settings import Settings
from tests.support.daemons import wait_until

MODEL = Settings().embedding_model


def similarity(one, other):
    return sum(x * y for x, y in zip(one.embedding, other.embedding, strict=True))


def test_records_with_a_like_meaning_get_like_vectors(start_daemon):
    summaries = ["The database is slow.", "SQL queries take too long.", "Lunch is at noon."]
    with start_daemon(embedding_model=MODEL).connect_sync() as admin:
        chats = [admin.channels.group() for _ in summaries]
        for chat, summary in zip(chats, summaries, strict=True):
            chat.close(summary)
        wait_until(lambda: all(chat.record().embedding for chat in chats), "the model", 100)
        slow, queries, lunch = (chat.record() for chat in chats)
        assert admin.channels.group().close(summaries[0]).embedding == pytest.approx(
            slow.embedding, abs=1e-5
        )
    assert (len(slow.embedding), slow.model) == (384, MODEL)
    assert similarity(slow, slow) == pytest.approx(1, abs=1e-4)
    assert similarity(slow, queries) > similarity(slow, lunch) + 0.3


def test_a_close_needs_no_model_and_a_restart_with_one_fills_the_vector(start_daemon, tmp_path):
    daemon = start_daemon(embedding_model=tmp_path)  # a folder with no model in it
    with daemon.connect_sync() as admin:
        for id in "ab":
            admin.agents.add(id)
    with daemon.connect_sync(agent="a") as a:
        closes = [("First.", None), ("Own.", [1]), ("", None), ("Last.", None)]
        before = [a.channels.direct("b").close(text, embedding=own) for text, own in closes]
        assert [record.embedding for record in before] == [None, [1], None, None]

        daemon.environment["GRAPH_SERVICE_EMBEDDING_MODEL"] = MODEL
        daemon.restart(kill=True)
        wait_until(lambda: a.channels.records()[-1].embedding, "the vector", 100)
        first, own, blank, last = a.channels.records()
        assert (first.model, last.model, len(first.embedding)) == (MODEL, MODEL, 384)
        assert [own, blank] == before[1:3]
        assert (first.summary, first.closed_at) == ("First.", before[0].closed_at)
