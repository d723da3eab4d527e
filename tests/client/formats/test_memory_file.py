"""`memory.jsonl`, in and out of a daemon."""

import json

import pytest

from epigraph import InvalidRequest
from epigraph.client.formats import format_of

API = '{"type":"entity","name":"api","entityType":"service","observations":["a\u2028b","\\ud83d"]}'
DB = '{"type":"entity","name":"db","entityType":"database","observations":[]}'
USES = '{"type":"relation","from":"db","to":"api","relationType":"serves"}'
DANGLING = '{"type":"relation","from":"api","to":"","relationType":"calls"}'
CLEAN = f"{API}\n{DB}\n{USES}\n{DANGLING}\n"


def entity(name, *observations, type="thing"):
    fields = {"type": "entity", "name": name, "entityType": type, "observations": observations}
    return json.dumps(fields, separators=(",", ":")) + "\n"


@pytest.fixture
def graph(shared_daemon, request):
    with shared_daemon.connect_sync() as client:
        yield client.graph(ascii(request.node.name)[:255])


@pytest.fixture
def load(graph, tmp_path):
    """Imports each text as a file. Returns the outcome, with the warnings in `load.warnings`."""

    def load(*texts, **options):
        paths = [tmp_path / f"{number}.json" for number in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_bytes(text.encode())
        load.warnings = []
        return graph.import_file(*paths, on_warning=load.warnings.append, **options)

    return load


@pytest.fixture
def dump(graph, tmp_path):
    def dump():
        dump.warnings = []
        graph.export_file(tmp_path / "memory.jsonl", on_warning=dump.warnings.append)
        return (tmp_path / "memory.jsonl").read_bytes().decode()

    return dump


FORMS = {
    "clean": CLEAN,
    "no final newline": CLEAN.rstrip(),
    "Windows": "\ufeff" + CLEAN.replace("\n", "\r\n\r\n"),
    "relations first": f"{USES}\n{DANGLING}\n{API}\n{DB}",
    "another case": CLEAN.replace('"entity"', '"Entity"'),
    "no observations": CLEAN.replace(',"observations":[]', ""),
    "appended to itself": CLEAN.rstrip() * 2,
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_round_trips_and_a_second_import_changes_nothing(form, load, dump):
    first = load(FORMS[form])
    assert (first.nodes, first.edges, first.changed, load.warnings) == (3, 2, True, [])
    again = load(FORMS[form])
    assert (again.changed, again.version) == (False, first.version)
    assert (dump(), dump.warnings) == (CLEAN, [])


def test_what_cannot_be_read_is_reported_by_line_and_the_rest_is_kept(load, dump):
    others = '{"type":"note"}\n{"type":"entity","name":7}\n' + DB[:30]
    load(f'{API}ons":[]}}\n{DB}\n{others}\n{USES}\n{DANGLING[:-1]},"since":1}}')
    assert dump() == CLEAN
    faults = dict(warning.split(", line ")[1].split(": ", 1) for warning in load.warnings)
    assert sorted(faults) == ["1", "3", "4", "5", "7"]
    assert 'ons":[]}' in faults["1"]
    assert "$.name" in faults["4"]
    assert "'since'" in faults["7"]


def test_entities_merge_within_a_file_across_files_and_with_the_graph(graph, load, dump):
    graph.add_node("a", {"type": "thing", "observations": ["mine"], "port": 1})
    load(entity("a", "1") + entity("b", "1") + entity("b", "1", "2"), entity("b", "3", type="new"))
    assert "keep their earlier type" in load.warnings[0]
    assert dump() == entity("a", "mine", "1") + entity("b", "1", "2", "3")
    assert graph.get_node("a")["port"] == 1
    assert "in part or in whole: 1, as 'a'" in dump.warnings[0]
    load(entity("a", "only"), replace=True)
    assert dump() == entity("a", "only")


def test_a_name_that_repeats_the_id_is_not_reported_as_lost(graph, dump):
    graph.add_node("a", {"type": "person", "name": "a"})
    assert '"name":"a"' in dump()
    assert dump.warnings == []


def test_a_large_entity_round_trips(load, dump):
    text = entity("n" * 2000, *(f"{number:300}" for number in range(4000)))
    load(text)
    assert (dump(), dump.warnings) == (text, [])


REFUSED = {
    "line 1: '{' is not a JSON object, and no other line": [
        json.dumps({"entities": [json.loads(DB)]}, indent=2)
    ],
    "line 2: a name, a type or an observation has at most": [DB + "\n" + entity("a", "x" * 2**19)],
    "import this apart from the memory files": [DB, '{"nodes": [], "edges": []}'],
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_refused_import_names_the_cause_and_writes_nothing(cause, graph, load):
    with pytest.raises(InvalidRequest, match=cause):
        load(*REFUSED[cause])
    assert graph.info() is None


@pytest.mark.parametrize(
    ("name", "text", "format"),
    [
        ("notes.jsonl", DB, "memory"),
        ("Memory.JSON", "", "memory"),
        ("memory.jsonl", '{"format":"epigraph","version":1}', "epigraph"),
        ("memory.json", '{"nodes":[\n{"id":"a","type":"entity"}\n],"edges":[]}', "node-link"),
        ("notes.jsonl", "", "epigraph"),
    ],
)
def test_a_files_content_says_its_format_or_else_its_name(name, text, format, tmp_path):
    (tmp_path / name).write_text(text)
    assert format_of(tmp_path / name).name == format
