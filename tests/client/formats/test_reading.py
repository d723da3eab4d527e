import json

import networkx as nx
import pytest

from epigraph.client import formats
from epigraph.shared.contracts.records import Edge, Node
from epigraph.shared.errors import InvalidRequest

HEADER = '{"format":"epigraph","version":1}\n'
GRAPHML = '<graphml><key id="w" attr.name="weight" attr.type="int"/>\n<graph>{}</graph></graphml>'


@pytest.fixture
def heard():
    return []


@pytest.fixture
def read(tmp_path, heard):
    def entries(suffix, content):
        path = tmp_path / f"g.{suffix}"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return list(formats.read(path, on_warning=heard.append))

    return entries


@pytest.mark.parametrize(
    ("suffix", "content", "line"),
    [
        ("txt", "007 b 1.5", 1),
        ("txt", "\ufeff# note\r\r\n\r\r\n007\tb\t1.5\r\r\n", 3),
        ("txt", "% note\r  007   b  1.5 # why\r", 2),
        ("txt", '"007"; "b"; 1.5;\n;;\n', 1),
        ("txt", "007 b {'weight': 1.5}\n", 1),
        ("txt", "Export\nTo,From,weight\nb,007,1.5\n", 3),
        ("csv", "source,target,weight\n007,b,1.5\n", 2),
        ("CSV", "\ufeffMail, 2020\r\n\r\n SOURCE ;Target;weight;\r\n;;;\r\n007; b ;1.5;\r\n", 5),
        ("csv", "sep=|\nfrom|to|weight\n# a note, with a comma\n007|b|1.5\n", 4),
        ("json", '\ufeff{"links":[\n\n{"source":"007","target":"b","weight":1.5}],"nodes":[]}', 3),
    ],
)
def test_files_as_people_save_them(read, suffix, content, line):
    [entry] = read(suffix, content)
    assert (entry.item, entry.line) == (Edge("007", "b", {"weight": 1.5}), line)


@pytest.mark.parametrize(
    ("suffix", "content", "line", "cause"),
    [
        ("txt", "a b\nc\n", 2, "expected two ids"),
        ("txt", "a b 1,5\n", 1, "weight such as 1.5"),
        ("txt", "Mail network\n1 2\n2 3\n3 4\n", 1, "looks like a title"),
        ("txt", "a b\nfrom to\n", 1, "may be an edge"),
        ("csv", "source,target,:KEY,x\na,b,k,1\na,b,k,2\n", 3, "than on line 2.*own key"),
        ("csv", ":ID,n:int\na,x\n", 2, "declared 'int'"),
        ("txt", "a b {'type': 1}\n", 1, "must be a string"),
        ("txt", "a b {'x': open('f')}\n", 1, "not a map"),
        pytest.param("txt", b"a b\n" * 5000 + b"\xe9 b\n", 5001, "not UTF-8", id="latin-1"),
        ("csv", "a,b\n", 1, "no header"),
        ("csv", "id,x,x\n", 1, "twice"),
        ("csv", 'id,x\na,"1\n2"\nb,1,2\n', 4, "no heading"),
        ("csv", 'id,x\na,"open\nb,1\n', 2, "unclosed"),
        ("csv", "id,x\na,1\na,2\n", 3, "its own id"),
        ("csv", "source,target\na,\n", 2, "no 'target'"),
        ("json", '{"nodes":[{"id":1},\n{"id":"1"}],"edges":[]}', 2, "would both become"),
        ("json", '{"nodes":[{"id":"a"}],\n"links":[{"source":0,"target":1}]}', 2, "their ids"),
        ("json", f'{{"nodes":[{{"id":"a","x":{2**64}}}],"edges":[]}}', 1, "cannot be kept"),
        ("graphml", '<!DOCTYPE g [<!ENTITY e "x">]><graphml>&e;</graphml>', 1, "DOCTYPE"),
        ("graphml", GRAPHML.format('<node id="a"><data key="w">x</data></node>'), 2, "'int'"),
        ("graphml", GRAPHML.format('<node id="a"><data key="v"/></node>'), 2, "no <key>"),
        ("graphml", GRAPHML.format("</graph><graph>"), 2, "second graph"),
        ("graphml", GRAPHML.format("<hyperedge/>"), 2, "hyperedges"),
        ("graphml", "<graphml>\n<graph>", 2, "malformed XML"),
        ("epigraph", HEADER.replace("1", "2"), 1, "version 2"),
        ("epigraph", HEADER + '{"kind":"node","id":"a"}\n', 2, "truncated"),
        ("epigraph", HEADER + '{"kind":"end","nodes":1,"edges":0}', 2, "should hold 1 nodes"),
        ("epigraph", HEADER + '{"kind":"end","nodes":0,"edges":0}\n' + HEADER, 3, "follows"),
    ],
)
def test_errors_name_the_file_the_line_and_the_cause(read, suffix, content, line, cause):
    with pytest.raises(InvalidRequest, match=rf"g\.{suffix}, line {line}: .*{cause}") as caught:
        read(suffix, content)
    assert str(caught.value).isprintable()


@pytest.mark.parametrize(
    ("suffix", "content", "item", "warning"),
    [
        ("txt", "a b\na b\n", Edge("a", "b", {}), "read once: 1"),
        ("txt", "Total 15\n", Edge("Total", "15", {}), "if it is a total"),
        ("csv", "id;WEIGHT\na;1.200\n", Node("a", {"weight": 1.2}), "decimal point"),
        ("csv", "id|x\na|1,5\n", Node("a", {"x": "1,5"}), "kept as text"),
        ("csv", "Title\nid,Type,up\n1,2,TRUE\n", Node("1", {"type": "2", "up": True}), "skipped"),
        ("json", '{"graph":{"x":1},"nodes":[{"id":1}],"links":[]}', Node("1", {}), "'graph'"),
        (
            "graphml",
            GRAPHML.format('<node id="a"><data key="w"><node id="b"/></data></node>'),
            Node("a", {}),
            "markup",
        ),
    ],
)
def test_nothing_is_left_out_in_silence(read, heard, suffix, content, item, warning):
    assert [entry.item for entry in read(suffix, content)] == [item]
    [message] = heard
    assert warning in message


def test_an_empty_file_is_reported(read, heard):
    assert read("txt", "") == []
    assert "no nodes or edges" in heard[0]


def test_graphml_defaults_fill_absent_values(read):
    key = '<key id="c" for="node" attr.name="colour"><default>red</default></key>'
    body = '<node id="a"/><edge source="a" target="a"/>'
    entries = read("graphml", f"<graphml>{key}<graph>{body}</graph></graphml>")
    assert [entry.item for entry in entries] == [Node("a", {"colour": "red"}), Edge("a", "a", {})]


@pytest.mark.parametrize(
    ("suffix", "dump"),
    [
        ("graphml", lambda graph: "\n".join(nx.generate_graphml(graph))),
        ("json", lambda graph: json.dumps(nx.node_link_data(graph, edges="links"), indent=1)),
    ],
)
def test_undirected_files_from_networkx(read, suffix, dump):
    graph = nx.Graph([(1, 2, {"weight": 3})])
    assert [entry.item for entry in read(suffix, dump(graph))] == [
        Node("1", {}),
        Node("2", {}),
        Edge("1", "2", {"weight": 3}),
        Edge("2", "1", {"weight": 3}),
    ]


@pytest.mark.parametrize(
    ("name", "format", "cause"),
    [("g.csv", None, "No such file"), ("g.bin", None, "names no format"), ("g", "dot", "unknown")],
)
def test_a_file_that_cannot_be_opened(tmp_path, name, format, cause):
    with pytest.raises(InvalidRequest, match=cause):
        list(formats.read(tmp_path / name, format))


def test_gephis_type_column_gives_the_direction(read, heard):
    rows = "Source,Target,Type\na,b,Undirected\nb,c,Directed\nc,d,'Undirected\n"
    assert [entry.item for entry in read("csv", rows)] == [
        Edge("a", "b", {}),
        Edge("b", "a", {}),
        Edge("b", "c", {}),
        Edge("c", "d", {"type": "Undirected"}),
    ]
    assert "line 2: 'undirected' is read as the edge's direction" in heard[0]


def test_an_end_that_is_no_listed_node_is_reported(read, heard):
    read("json", '{"nodes":[{"id":"a"}],"links":[{"source":"a","target":"0"}]}')
    assert "not among the nodes" in heard[0]
