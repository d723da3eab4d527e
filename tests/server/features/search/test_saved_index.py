from datetime import datetime
from random import Random

import numpy as np
import pytest

from epigraph.server.features.search.index.columns import hash_of
from epigraph.server.features.search.protocol import saved_index
from tests.support.daemons import wait_until

WORDS = ["heron", "egret", "stork", "crane", "ibis", "rail", "coot"]


@pytest.fixture
def notes(daemon):
    """A graph that is large enough for its index to be saved, which it has been."""
    with daemon.connect_sync() as admin:
        graph = admin.graph("notes")
        with graph.batch() as batch:
            for n in range(1500):
                batch.add_node(f"n{n}", {"text": f"{WORDS[n % 7]} number {n}"})
                batch.set_vector(f"n{n}", [n % 11, n % 13, 1])
            batch.add_node("secret", {"text": "zanzibar"})
        graph.search("heron")
        wait_until(saved_index(daemon.data, "notes").exists, "the saved index")
        yield graph


def answers(graph):
    found = [graph.search(word, 20) for word in WORDS] + [graph.search(vector=[3, 1, 1])]
    return [[(hit.id, round(hit.score, 4), hit.properties) for hit in hits] for hits in found]


def test_a_saved_index_catches_up_and_answers_as_a_new_one_does(daemon, notes):
    random, file = Random(1), saved_index(daemon.data, "notes")

    def write(count):
        with notes.batch() as batch:
            for n in random.sample(range(1600), count):
                batch.add_node(id := f"n{n}", {"text": " ".join(random.choices(WORDS, k=6))})
                batch.add_edge(id, "secret")
                if n % 3 == 0:
                    batch.remove_node(id)
                elif n % 3 == 1:
                    batch.set_vector(id, [random.random(), 1, 2] if n % 2 else None)

    for _ in range(4):  # enough for the documents to be renumbered
        write(900)
        notes.search("heron")
    daemon.restart()
    saved = file.stat().st_mtime_ns
    write(30)
    caught_up = answers(notes)
    assert file.stat().st_mtime_ns == saved  # a new copy would have deleted it
    daemon.stop()
    damaged = bytearray(file.read_bytes())
    damaged[len(damaged) // 2 :] = damaged[len(damaged) // 2 :][::-1]
    file.write_bytes(damaged)
    daemon.start()
    assert answers(notes) == caught_up


@pytest.mark.parametrize("running", [True, False])
def test_a_purge_leaves_neither_the_text_nor_its_terms_in_the_file(daemon, notes, running):
    file = saved_index(daemon.data, "notes")

    def traces():
        with np.load(file) as arrays:
            has_term = hash_of(b"zanzibar") in arrays["keywords.terms"]
            return has_term, b"zanzibar" in arrays["snapshot"].tobytes()

    assert traces() == (True, True)
    if not running:
        daemon.restart(kill=True)
    notes.purge("secret")
    assert not file.exists() or traces() == (False, False)
    assert notes.search("zanzibar") == []
    wait_until(file.exists, "the index to be saved again")
    assert traces() == (False, False)
    notes.delete()
    assert not file.exists()


def test_compaction_takes_a_removed_node_out_of_the_file(daemon, notes):
    file = saved_index(daemon.data, "notes")
    version = notes.remove_node("secret").version
    daemon.restart(kill=True)
    notes.compact(before=version)
    assert not file.exists()
    assert notes.search("zanzibar") == []
    assert len(notes.search("heron", since=datetime(2020, 1, 1))) == 10
