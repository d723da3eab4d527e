import json

import pytest

from epigraph import Conflict, Example, InvalidRequest, LimitExceeded, ShardUnavailable
from epigraph.client.taxonomy import agentx, exchange, parsing
from epigraph.client.taxonomy.examples import read_examples
from epigraph.client.taxonomy.starters import five_levels
from epigraph.shared.taxonomy import fingerprint
from tests.support.taxonomy import ACME

TIME = "2026-04-30T17:05:00.120Z"
SCHEMA = agentx.write_schema(five_levels()[0])
LEVELS = dict(zip(ACME, ("scope", "org", "unit", "activity"), strict=True))


def line(text, path, status="approved", **more):
    fixed = {
        "ts": TIME,
        "msgHash": fingerprint(text),
        "proposedAxes": {},
        "leaf": {},
        "source": "llm",
    }
    return fixed | {"path": path, "status": status, "preview": text, **more}


def counts(tally):
    return tally.added, tally.present, tally.failed


def test_a_folder_comes_in_as_people_write_it_and_goes_out_whole(new_taxonomy, tmp_path):
    folder = tmp_path / ".agentx" / "graph"
    folder.mkdir(parents=True)
    nodes = [{"id": id, "level": LEVELS[id], "axes": axes} for id, axes in reversed(ACME.items())]
    nodes.append({"id": "orphan", "level": "org", "parentId": "nobody", "axes": ACME["acme"]})
    lines = [
        line("a", [*ACME], "pending"),
        line("cut \ud83d", ["business"], confidence=85),
        line("b", ["business"]),
        line("b", ["business"], "rejected"),
        line("c", ["business", "nowhere"]),
        line("a", [*ACME], agentId="atlas", leaf={"input": "http"}, confidence=0.5),
    ]
    cached = {
        key: {"fingerprint": key, "path": ["business"], "leaf": {}, "updatedAt": TIME}
        for key in map(fingerprint, "bd")
    }
    (folder / "schema.json").write_text("\ufeff" + json.dumps(SCHEMA))
    (folder / "nodes.json").write_text(json.dumps({"version": 1, "nodes": nodes}))
    (folder / "index.json").write_text(json.dumps({"version": 1, "entries": cached}))
    (folder / "classifications.jsonl").write_text(
        "\r\n\r\n".join(map(json.dumps, lines)) + '\n{"ts'
    )

    taxonomy = new_taxonomy(None)
    synced = taxonomy.import_folder(tmp_path)
    assert (counts(synced.nodes), counts(synced.classifications)) == ((4, 0, 1), (4, 0, 2))
    assert "line 12" in synced.classifications.problems[0]
    paths = [taxonomy.classify(text).path for text in (*"abcd", "cut \ud83d")]
    assert paths == [[*ACME], [], [], ["business"], ["business"]]

    first, second, copy = tmp_path / "first", tmp_path / "second", new_taxonomy(None)
    taxonomy.export_folder(first)
    written = [*map(json.loads, (first / "classifications.jsonl").read_text().splitlines())]
    assert written[-2:] == [lines[0], lines[-1]]
    assert json.loads((first / "nodes.json").read_text())["nodes"][0]["parentId"] is None
    assert (
        json.loads((first / "index.json").read_text())["entries"][fingerprint("d")]
        == cached[fingerprint("d")]
    )
    copy.import_folder(first)
    copy.export_folder(second)
    assert {it.name: it.read_text() for it in first.iterdir()} == {
        it.name: it.read_text() for it in second.iterdir()
    }


def test_a_pull_from_agentx_reads_everything_before_it_writes(operator, new_taxonomy, web):
    nodes = [{"id": "business", "level": "scope", "parentId": None, "axes": ACME["business"]}]
    routes = {
        "/graph/schema": {"nodeId": "n", "schema": SCHEMA},
        "/graph/classifications?status=approved&limit=1000": {
            "classifications": [line("a", ["business"])]
        },
    }
    web.replies += [
        lambda it: it.answer(routes.get(it.path, {}), 200 if it.path in routes else 500)
    ]
    taxonomy = new_taxonomy(None)
    with pytest.raises(ShardUnavailable, match="nodes answered with status 500"):
        taxonomy.pull(web.url)
    assert operator.graph(taxonomy.name).info() is None
    routes["/graph/nodes"] = {"nodeId": "n", "version": 1, "nodes": nodes}
    assert counts(taxonomy.pull(web.url, token="t").classifications) == (1, 0, 0)
    assert web.requests[-1].headers["Authorization"] == "Bearer t"
    assert counts(taxonomy.pull(web.url).nodes) == (0, 1, 0)
    with pytest.raises(Conflict, match="schemas do not match"):
        new_taxonomy().pull(web.url)
    empty = new_taxonomy({"levels": [{"id": "other"}]})
    empty.pull(web.url)
    assert empty.classify("a").path == ["business"]


def serve(web, nodes, lines=()):
    reply = {"schema": SCHEMA, "nodes": nodes, "classifications": lines}
    web.replies[:] = [lambda request: request.answer(reply)]
    return web.url


def test_a_peers_hand_written_nodes_find_their_parents_or_are_named(new_taxonomy, web):
    axes = {"business": ACME["business"], "acme": ACME["acme"], "rival": ACME["acme"]}
    nodes = [{"id": id, "level": LEVELS.get(id, "org"), "axes": it} for id, it in axes.items()]
    taxonomy = new_taxonomy(None)
    synced = taxonomy.pull(serve(web, nodes, [line("a", ["business", "acme"])]))
    assert taxonomy.classify("a").path == ["business", "acme"]
    assert synced.notes == ["with no parentId, these are taken for roots: rival"]


def test_no_batch_ends_among_nodes_that_refer_to_each_other(new_taxonomy, web):
    leads = {f"u{n}": f"u{n - n % 3 + (n + 1) % 3}" for n in range(150)}  # rings of three
    nodes = [
        {"id": id, "level": "unit", "parentId": None, "axes": ACME["dana"] | {"lead": lead}}
        for id, lead in leads.items()
    ]
    assert counts(new_taxonomy(None).pull(serve(web, nodes)).nodes) == (150, 0, 0)


def test_an_item_that_is_too_large_fails_alone(new_taxonomy, web):
    small, large = ACME["business"], {str(n): "\U0001f680" * 1000 for n in range(15)}
    nodes = [
        {"id": id, "level": "scope", "axes": small | more} for id, more in (("a", {}), ("b", large))
    ]
    lines = [line("fits", ["a"]), line("does not", ["a"], leaf=large)]
    synced = new_taxonomy(None).pull(serve(web, nodes, lines))
    assert counts(synced.nodes) == counts(synced.classifications) == (1, 0, 1)


def test_too_much_from_a_peer_or_a_file_is_refused(new_taxonomy, web, tmp_path, monkeypatch):
    monkeypatch.setattr(exchange, "_MAX_ITEMS", 3)
    monkeypatch.setattr(parsing, "_MAX_FILE_BYTES", 3)
    (tmp_path / "schema.json").write_text(json.dumps(SCHEMA))
    with pytest.raises(LimitExceeded, match="at most 3 nodes"):
        new_taxonomy(None).pull(serve(web, [0, 0], [0, 0]))
    with pytest.raises(LimitExceeded, match="limit of 3 bytes"):
        new_taxonomy(None).import_folder(tmp_path)


def test_local_decisions_win_and_what_was_pulled_travels_on(new_taxonomy):
    one, two, three = new_taxonomy(), new_taxonomy(), new_taxonomy(None)
    one.teach(
        [("new", "ops/canary"), ("disputed", "ops"), ("refused", "ops"), ("old", "draft.post")]
    )
    one.propose("unreviewed", "nowhere")
    two.teach([("disputed", "code"), ("refused", "ops")])
    two.reject(fingerprint("refused"))
    two.merge("draft.post", "brief.daily")
    synced = two.pull(one)
    assert (counts(synced.nodes), counts(synced.classifications)) == ((1, 42, 0), (2, 1, 1))
    three.pull(two)
    assert {it.text: "/".join(it.path) for it in three.ledger()} == {
        "disputed": "code",
        "new": "ops/canary",
        "old": "social/brief.daily",
    }


def test_nodes_that_refer_to_each_other_arrive_together(new_taxonomy):
    source, copy = new_taxonomy("five-level"), new_taxonomy(None)
    leads = {id: ACME["dana"] | {"lead": "a"} for id in "ab"}
    source.teach([Example(id, [id], leads) for id in "ab"])
    source.merge("a", "b")
    assert counts(copy.pull(source).nodes) == (1, 0, 0)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'text,path\n"hi, you",a/b\n'),
        ("a.csv", "\ufeffOur examples\r\n\r\nLabel ; Message\r\n;\r\na > b;hi, you\r\n"),
        ("a.tsv", "id\ttext\tpath\n1\thi, you\ta/b"),
        ("a.json", '[["hi, you", ["a", "b"]]]'),
        ("a.jsonl", '\n{"Text": "hi, you", "path": "a/b"}\n'),
    ],
)
def test_examples_are_read_as_people_save_them(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode())
    assert read_examples(tmp_path / name) == [Example("hi, you", ["a", "b"])]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"hi,a/b\n", "needs a header"),
        (b"text,path\nhi, you,a/b\n", "line 2 has too many cells"),
        (b"text,path\nhi,a\nyou,\n", "line 3: an example needs"),
        (b'path,text\na/b,"hi\na/c,you\n', "line 2: a quote in this row is unclosed"),
        (b'path,text\na/b,"hi\na/c,you"\n', "line 2: a quote in this row takes in"),
        (b"text,path\n\xe9,a\n", "not UTF-8"),
    ],
)
def test_a_doubtful_table_is_refused_with_its_place(tmp_path, content, cause):
    (tmp_path / "a.csv").write_bytes(content)
    with pytest.raises(InvalidRequest, match=cause):
        read_examples(tmp_path / "a.csv")


def test_a_text_may_span_lines_or_start_like_a_comment(tmp_path):
    (tmp_path / "a.csv").write_text('text,path\n"hi,\nyou",a\n#help,a\n')
    assert [it.text for it in read_examples(tmp_path / "a.csv")] == ["hi,\nyou", "#help"]


def test_paths_that_agentx_approved_off_the_tree_are_kept(new_taxonomy, web):
    parents = dict(zip(ACME, [None, *ACME], strict=False))
    nodes = [
        {"id": id, "level": LEVELS[id], "parentId": parents[id], "axes": ACME[id]} for id in ACME
    ]
    nodes.append({"id": "rival", "level": "org", "parentId": "business", "axes": ACME["acme"]})
    paths = {"skips": ["business", "dana"], "reuses": ["business", "rival", "dana", "billing"]}
    lines = [*(line(*it) for it in paths.items()), line("backwards", ["acme", "business"])]
    taxonomy, copy = new_taxonomy(None), new_taxonomy(None)
    assert counts(taxonomy.pull(serve(web, nodes, lines)).classifications) == (2, 0, 1)
    copy.pull(taxonomy)
    assert {text: copy.classify(text).path for text in paths} == paths


def test_agentx_gets_no_dots_in_the_five_level_schema(new_taxonomy, web, tmp_path):
    axes = {"acme.io": ACME["acme"], "acme-io": ACME["acme"], "d.ng": ACME["dana"]}
    axes |= {
        "business": ACME["business"],
        "v1.2": {"who": "d.ng", "what": "a.b", "where": "acme.io"},
    }
    paths = {"a": ["business", "acme.io", "d.ng", "v1.2"], "b": ["business", "acme-io"]}
    taxonomy, copy = new_taxonomy("five-level"), new_taxonomy(None)
    taxonomy.teach([Example(text, path, axes) for text, path in paths.items()])
    taxonomy.export_folder(tmp_path)
    nodes = json.loads((tmp_path / "nodes.json").read_text())["nodes"]
    for node in nodes:
        node.pop("exactId", None)
    written = ["business", "acme-io_", "d-ng", "v1-2"]
    assert [it["id"] for it in nodes] == [*written, "acme-io"]
    assert (nodes[3]["parentId"], nodes[3]["axes"]) == (
        "d-ng",
        {"who": "d-ng", "what": "a.b", "where": "acme-io_"},
    )
    cached = json.loads((tmp_path / "index.json").read_text())["entries"]
    assert cached[fingerprint("a")]["path"] == written

    copy.import_folder(tmp_path)
    assert {it.id: it.axes for it in copy.nodes()} == axes
    assert copy.classify("a").path == paths["a"]
    synced = taxonomy.pull(serve(web, nodes, [line("c", written)]))
    assert (counts(synced.nodes), taxonomy.classify("c").path) == ((0, 5, 0), paths["a"])
