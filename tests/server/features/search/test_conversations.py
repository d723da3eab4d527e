from datetime import UTC, datetime

import numpy as np
import pytest

from epigraph.server.features.search.index.columns import ColumnTable
from epigraph.server.features.search.index.ranking.signals import Messages
from epigraph.server.features.search.index.selection import Selection

MAY, JULY = datetime(2023, 5, 8, 13, 56, tzinfo=UTC), datetime(2023, 7, 20, 9, tzinfo=UTC)
SESSIONS = {
    MAY: ["Where did you take the ferry?", "To Bergen, with my brother", "We went hiking", "ok"],
    JULY: ["We went hiking", "That sounds tiring"],
}


@pytest.fixture(scope="module")
def ann(shared_daemon):
    with shared_daemon.connect_sync() as admin:
        for id in ("ann", "bob-lee"):
            admin.agents.add(id)
    with (
        shared_daemon.connect_sync(agent="ann") as ann,
        shared_daemon.connect_sync(agent="bob-lee") as bob,
    ):
        for at, texts in SESSIONS.items():
            chat = ann.channels.direct("bob-lee")
            for turn, text in enumerate(texts):
                (bob if turn % 2 else ann).channels.get(chat.name).send(text, at=at)
            chat.close("")
        yield ann


def found(client, query, **options):
    hits = client.search(query, type="Message", graphs=["channel:p2p:ann:bob-lee"], **options)
    return [int(hit.id.removeprefix("message:")) for hit in hits]


def test_the_answer_outranks_the_question_and_nothing_crosses_conversations(ann):
    assert found(ann, "where did Bob Lee take the ferry")[:2] == [2, 1]
    assert {*found(ann, "brother")} == {1, 2, 3, 4}
    assert found(ann, "ferry", neighbours=False) == [1]


@pytest.mark.parametrize(
    ("date", "first"),
    [
        ("in May", 3),
        ("in July 2023", 5),
        ("on 7 May, 2023", 3),
        ("on Jul 18th", 5),
        ("2023-05-08", 3),
        ("20.07.2023", 5),
    ],
)
def test_a_date_in_the_query_prefers_the_messages_of_that_time(ann, date, first):
    assert found(ann, f"hiking {date}")[0] == first


def test_time_filters_use_a_messages_own_time(ann):
    assert {*found(ann, "hiking", until=JULY)} == {1, 2, 3, 4}
    assert {*found(ann, "hiking", since=JULY)} == {5, 6}


def test_a_context_shows_dated_transcripts(ann):
    context = ann.context("brother tiring", graphs=["channel:p2p:ann:bob-lee"])
    conversations = sorted(context.text.split("conversation ")[1:])
    assert [each.splitlines() for each in conversations] == [
        [
            "1 on 2023-05-08 (UTC)",
            "[1] 13:56 ann: Where did you take the ferry?",
            "[2] 13:56 bob-lee: To Bergen, with my brother",
            "[3] 13:56 ann: We went hiking",
            "[4] 13:56 bob-lee: ok",
        ],
        [
            "2 on 2023-07-20 (UTC)",
            "[5] 09:00 ann: We went hiking",
            "[6] 09:00 bob-lee: That sounds tiring",
        ],
    ]
    assert len(context.sources) == 6


def test_a_rare_term_is_counted_in_the_same_windows_as_a_common_one():
    random, size = np.random.default_rng(1), 300
    documents = ColumnTable(conversation=np.int64, number=np.int64, length=np.float32, traits=int)
    columns = {"conversation": random.integers(0, 30, size), "number": random.permutation(size)}
    documents.extend(size, columns | {"length": np.ones(size)})
    selection = Selection(documents, np.ones(len(documents), bool), has_edges=False)
    messages = Messages(selection)
    holders = messages.indexes.take(np.sort(random.choice(size, 60, replace=False)))
    counts = random.integers(1, 4, len(holders)).astype(np.float32)

    near = messages._count_near_holders(holders, counts)
    for (_, at, found), (_, _, expected) in zip(
        near, messages._count_everywhere(holders, counts), strict=True
    ):
        assert np.array_equal(np.unique(at), np.flatnonzero(expected))
        assert np.array_equal(found, expected[at])
    assert len(messages) in holders  # some are not messages
