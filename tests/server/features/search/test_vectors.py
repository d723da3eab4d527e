import os
import sqlite3
import struct
import sys
from contextlib import closing
from hashlib import blake2b

import numpy as np
import psutil
import pytest

from epigraph import Conflict, InvalidRequest
from epigraph.server.features.embedding.encoding import Encoding
from epigraph.server.features.search.index.vectors import Comparison, Vectors
from epigraph.server.features.search.vector_file import VectorFile, hash_of_node, hash_of_text
from epigraph.server.store.blobs import decrypt, joined
from epigraph.shared.entities.pages import pages_prefix
from epigraph.shared.model_files import fetch, weights_files
from epigraph.shared.settings import Settings
from tests.support.daemons import wait_until
from tests.support.stores import contents

MODEL = Settings().embedding_model
TEXTS = {"n1": "The car would not start", "n2": "Bake the bread for an hour", "n3": "A heron flew"}
QUERY = "broken automobile"


def store(graph):
    for id, text in TEXTS.items():
        graph.add_node(id, {"text": text})


def stored_nodes(daemon):
    """Each vector's key, and the vector. A node that is not `n` and a digit goes by its hash."""
    salts = f"SELECT graph, secret, data FROM graphs {joined('vector', 'salt')}"
    passages = f"SELECT graph, node, secret, data FROM passages {joined('vector', 'body')}"
    with closing(sqlite3.connect(daemon.data / "vectors.db")) as db:
        db.execute("BEGIN")
        names = {
            hash_of_node(decrypt(*salt), f"n{number}"): f"{graph} n{number}"
            for graph, *salt in db.execute(salts)
            for number in range(10)
        }
        rows = db.execute(passages).fetchall()
    return {
        names.get(node, node): (key, decrypt(key, data)[16:])
        for _, node, key, data in rows
        if len(node) == 16  # the other rows hold tokens
    }


def test_callers_own_vectors(daemon):
    with daemon.connect_sync() as admin:
        notes = admin.graph("notes")
        store(notes)
        assert "set_vector" in notes.search(vector=[1, 0]).notes[0]
        notes.set_vector("n1", [3, 4])
        notes.set_vector("n2", [1e30, 0])
        notes.set_vector("n3", [0, 0])
        notes.update_node("n1", {"seen": True})
        for _ in range(2):
            hits = notes.search(vector=[0.5, 0])
            assert hits.used == ["vectors"]
            assert [(hit.id, round(hit.score, 2)) for hit in hits] == [("n2", 1), ("n1", 0.6)]
            daemon.restart(kill=True)
        assert notes.search("car", vector=[1, 0])[0].id == "n1"
        with pytest.raises(InvalidRequest, match=r"has 3 dimensions.* have 2"):
            notes.search(vector=[1, 0, 0])
        notes.set_vector("n2", None)
        notes.remove_node("n1")
        assert notes.search(vector=[1, 0]) == []


def test_a_conversation_is_found_by_its_records_vector(daemon):
    with daemon.connect_sync() as admin:
        admin.agents.add("coder")
    with daemon.connect_sync(agent="coder") as coder:
        coder.channels.group().close("birds", embedding=[0, 1, 0])
        assert [hit.id for hit in coder.search(vector=[0, 1, 1])] == ["record:1"]


def test_vectors_are_made_for_searched_graphs_and_kept(start_daemon):
    daemon = start_daemon(embedding_model=MODEL)
    with daemon.connect_sync() as admin:
        notes = admin.graph("notes")
        store(notes)
        store(admin.graph("unsearched"))
        assert notes.search(QUERY, mode="keywords") == []
        hits = notes.search(QUERY, wait=True)
        assert (hits[0].id, hits.used, hits.pending) == ("n1", ["keywords", "vectors"], 0)

        notes.add_node("n4", {"text": "It rained all day"})
        wait_until(lambda: "notes n4" in stored_nodes(daemon), "the background's vector")
        assert stored_nodes(daemon).keys() == {f"notes n{n}" for n in range(1, 5)}

        daemon.restart(kill=True)
        notes.remove_node("n4")
        assert notes.search(QUERY).pending == 0
        assert "notes n4" not in stored_nodes(daemon)
        notes.add_node("n1", {"text": "Sing a song"})
        notes.add_node("n2", {"text": "The engine of the truck failed"})
        assert notes.search(QUERY, wait=True)[0].id == "n2"

        daemon.stop()
        file = daemon.data / "vectors.db"
        for leftover in daemon.data.glob("vectors.db-*"):
            leftover.unlink()
        file.write_bytes(b"damage" * 1000)
        daemon.start()
        assert notes.search(QUERY, wait=True)[0].id == "n2"
        assert len(stored_nodes(daemon)) == 3


def test_a_changed_model_is_an_error_until_the_graph_is_embedded_again(start_daemon, tmp_path):
    daemon = start_daemon(embedding_model=MODEL)
    with daemon.connect_sync() as admin:
        notes = admin.graph("notes")
        store(notes)
        notes.search(QUERY, wait=True)
        (tmp_path / "model.onnx").symlink_to(fetch(MODEL, *weights_files(MODEL)))
        (tmp_path / "tokenizer.json").symlink_to(fetch(MODEL, "tokenizer.json"))
        daemon.environment["GRAPH_SERVICE_EMBEDDING_MODEL"] = str(tmp_path)
        daemon.restart()
        with pytest.raises(Conflict, match=f"made by '{MODEL}'.*epigraph reembed"):
            notes.search(QUERY)
        assert notes.search("car", mode="keywords")[0].id == "n1"
        assert daemon.run("reembed", "--wait").stdout.split() == ["graphs", "1"]
        hits = notes.search(QUERY)
        assert (hits[0].id, hits.pending) == ("n1", 0)


def test_a_model_that_does_not_load_leaves_keywords(start_daemon, tmp_path):
    with start_daemon(embedding_model=tmp_path).connect_sync() as admin:
        store(admin.graph("notes"))
        hits = admin.search("car", wait=True)
        assert (hits[0].id, hits.used) == ("n1", ["keywords"])
        assert "is not at hand" in hits.notes[0]


def test_a_model_that_is_still_loading_leaves_keywords(start_daemon, tmp_path):
    os.mkfifo(tmp_path / "tokenizer.json")  # reading it never ends
    with start_daemon(embedding_model=tmp_path).connect_sync() as admin:
        store(admin.graph("notes"))
        hits = admin.search("car")
        assert (hits[0].id, hits.used, hits.pending) == ("n1", ["keywords"], 3)
        assert "still loading" in hits.notes[0]


@pytest.mark.parametrize("indexed", [True, False])
def test_a_purge_takes_the_vector_out_of_every_file(start_daemon, indexed):
    daemon = start_daemon(embedding_model=MODEL)
    with daemon.connect_sync() as admin:
        notes = admin.graph("notes")
        store(notes)
        notes.add_node("zanzibar", {"text": "xylophone"})
        notes.add_node(
            pages_prefix("zanzibar") + "1", {"text": "It goes with the node it continues"}
        )
        admin.graph("other").add_node("n1", {"text": "My truck broke down"})
        admin.search(QUERY, wait=True)
        before = stored_nodes(daemon)
        if not indexed:
            daemon.restart(kill=True)
        notes.purge("n1")
        notes.purge("zanzibar")
        files = b"".join(map(contents, daemon.data.iterdir()))
        kept = {name for name, (key, _) in before.items() if key in files}
        assert kept == {"notes n2", "notes n3", "other n1"}
        assert before["notes n1"][1][:64] not in files
        assert b"zanzibar" not in files
        assert stored_nodes(daemon).keys() == {"notes n2", "notes n3", "other n1"}
        hits = admin.search(QUERY, wait=True)
        assert {(hit.graph, hit.id) for hit in hits} & {("notes", "n1"), ("other", "n1")} == {
            ("other", "n1")
        }


def test_a_purge_writes_only_what_it_removes_and_leaves_no_key(tmp_path):
    def written():
        return psutil.Process().io_counters().write_chars

    def keys():
        with closing(sqlite3.connect(tmp_path / "vectors.db")) as db:
            return {key for (key,) in db.execute("SELECT secret FROM vector_keys") if any(key)}

    file = VectorFile(tmp_path / "vectors.db")
    for start in range(0, 3000, 100):
        ids = map(str, range(start, start + 100))
        file.put(
            "model",
            [("notes", id, f"text {id}", Encoding(os.urandom(1536), b"tokens")) for id in ids],
        )
    before = keys()
    file.remove_passages([("notes", "1", hash_of_text("text 1"))])
    file.remove_all_but("notes", map(str, range(2990)))
    file.erase("notes", {"2"})
    start = written()
    file.erase("notes", {"1500"})
    assert written() - start < 200_000 < (tmp_path / "vectors.db").stat().st_size // 20
    files = b"".join(map(contents, tmp_path.iterdir()))
    assert len(gone := before - keys()) == 2 * 13  # of vectors, and of tokens
    assert not any(key in files for key in gone)
    assert [len(file.get("notes", id, "model")) for id in ("1", "3", "1500")] == [0, 1, 0]
    assert file.get("notes", "3", "another model") == {}
    file.erase("notes", None)
    assert keys() == set()
    assert (tmp_path / "vectors.db").stat().st_size < 2 * 300_000


def test_every_passage_is_embedded_and_nothing_unrelated_enters_a_context(start_daemon):
    routine = [f"Reviewed the billing export, round {n}" for n in range(40)]
    prose = "The committee went through the budget line by line. " * 50
    with start_daemon(embedding_model=MODEL).connect_sync() as admin:
        notes = admin.graph("notes")
        store(notes)
        notes.add_node("Dana", {"observations": [*routine, "Is allergic to peanuts"]})
        notes.add_node("minutes", {"text": f"{prose}\n\nThe roof lets in water when it rains."})
        for query, id, passage in (
            ("cannot eat nuts", "Dana", "Is allergic to peanuts"),
            ("a leaking ceiling", "minutes", "The roof lets in water when it rains."),
        ):
            hit = notes.search(query, wait=True)[0]
            assert (hit.id, hit.passage) == (id, passage)
            assert passage in notes.context(query).text.splitlines()[0]
        assert notes.context("explain quantum chromodynamics").text == ""
        notes.update_node("Dana", append={"observations": ["Plays the violin"]})
        assert notes.search("musical instrument")[0].passage == "Plays the violin"


def test_vectors_of_version_0_1_are_kept_and_writes_are_embedded_with_no_search(start_daemon):
    def digest(*parts):
        return blake2b(b"".join(parts), digest_size=8).digest()

    daemon = start_daemon(embedding_model=MODEL)
    with daemon.connect_sync() as admin:
        notes = admin.graph("notes")
        store(notes)
        daemon.stop()
        row = MODEL.encode(), digest(TEXTS["n1"].encode()), struct.pack("<384f", *range(384))
        with closing(sqlite3.connect(daemon.data / "vectors.db")) as db, db:
            db.execute("CREATE TABLE vectors (graph, node, model, text_hash, vector, hash)")
            db.execute(
                "INSERT INTO vectors VALUES ('notes', 'n1', ?, ?, ?, ?)", (*row, digest(*row))
            )
        daemon.start()
        assert notes.search(QUERY, wait=True).pending == 0
        assert stored_nodes(daemon)["notes n1"][1] == row[2]
        daemon.stop()
        # The lock lets a write come before the daemon has learnt which graphs have vectors.
        with closing(sqlite3.connect(daemon.data / "vectors.db")) as db:
            db.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE")
            daemon.start()
            notes.add_node("n4", {"text": "It rained all day"})
        wait_until(lambda: "notes n4" in stored_nodes(daemon), "the new node's vector")


@pytest.mark.parametrize("shape", ["clustered", "random", "positive", "spiked"])
def test_a_scan_of_signatures_finds_what_an_exact_one_does(shape):
    random, count = np.random.default_rng(1), 21_000
    matrix = random.standard_normal((count + 20, 64), np.float32)
    if shape == "clustered":
        matrix += 2 * matrix[random.integers(200, size=len(matrix))]
    elif shape == "positive":
        matrix = np.abs(matrix)
    elif shape == "spiked":
        matrix[:, :4] *= 8
    vectors = Vectors()
    vectors.add([(doc + 1, 0, matrix[doc].tobytes()) for doc in range(count)])
    chosen = vectors.select(np.append(count, np.arange(count)), count)[64]
    shared = 0
    for query in matrix[count:]:
        comparison = Comparison(vectors.tables[64], query.tobytes())
        quick, exact = (comparison.by_document(chosen, wanted, None) for wanted in (10, None))
        shared += len({*np.argsort(-quick)[:10]} & {*np.argsort(-exact)[:10]})
    assert shared >= 0.98 * 200


def test_comparing_drops_no_reference_to_none():
    """Python 3.11 aborts once it has none left, which would be after a few thousand searches."""
    vectors, vector = Vectors(), struct.pack("<2f", 1, 2)
    vectors.add([(1, 0, vector)])
    comparison, before = Comparison(vectors.tables[2], vector), sys.getrefcount(None)
    for _ in range(1000):
        assert comparison.by_passage(1) == {0: pytest.approx(1)}
    assert sys.getrefcount(None) > before - 500
