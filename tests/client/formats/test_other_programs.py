"""Files as spreadsheets, Neo4j, TinkerPop, yEd, networkx and D3 write them."""

import math

import pytest

from epigraph import Edge, InvalidRequest, Node
from epigraph.client import formats


@pytest.fixture
def read(tmp_path):
    def items(name, content):
        (path := tmp_path / name).write_text(content)
        return [entry.item for entry in formats.read(path, on_warning=lambda message: None)]

    return items


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["3.1", "3.10", "3.10.2"], ["3.1", "3.10", "3.10.2"]),
        (["3.1", "3.9", "3.10"], ["3.1", "3.9", "3.10"]),
        (["3.10", "3.25", "3.0", "3"], [3.1, 3.25, 3.0, 3]),
        (["007", "12"], ["007", "12"]),
        (["true", "maybe", "Null", "NULL"], ["true", "maybe", "Null", None]),
        (["1", "2.5", "'x'", "inf", "np.float64(1.5)"], [1, 2.5, "'x'", math.inf, 1.5]),
        (["12,5", "-3", "1.300,25", "1.200"], [12.5, -3, 1300.25, 1200]),
        (["1", "n/a"], [1, "n/a"]),
        (["1,5", "1.5"], ["1,5", "1.5"]),
    ],
)
@pytest.mark.parametrize("quote", ["", '"'])
def test_a_column_is_typed_as_a_whole(read, cells, values, quote):
    rows = [("id", "x"), *enumerate(cells)]
    text = "".join(f"{quote}{id}{quote};{quote}{cell}{quote}\n" for id, cell in rows)
    assert [node.properties["x"] for node in read("g.csv", text)] == values


@pytest.mark.parametrize(
    ("name", "header", "kind"),
    [
        ("mail.csv", "id,subject,from,to", Node),
        ("mail.edges.csv", "id,subject,from,to", Edge),
        ("g.csv", "id,weight,from,to", Edge),
        ("g.csv", "id,note,source,target", Edge),
        ("nodes.csv", "id,note,source,target", Node),
    ],
)
def test_a_header_with_an_id_and_two_ends(read, name, header, kind):
    assert [*map(type, read(name, f"{header}\n1,2,3,4\n"))] == [kind]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("g.csv", "source,target,n\na,b,1\na,b,2\na,b,2\na,b,3\n"),
        ("g.txt", "a b {'n': 1}\na b {'n': np.int64(2)}\na b {'n': 3}\n"),
    ],
)
def test_edges_that_differ_only_in_properties_are_parallel(read, name, content):
    assert read(name, content) == [
        Edge("a", "b", {"n": n}, key) for n, key in [(1, ""), (2, "1"), (3, "2")]
    ]


def test_neo4j_admin_files(read):
    nodes = "code:ID(City),:LABEL,size:long,tags:string[],zip:string,old:IGNORE\n"
    nodes += "1,City;Port,7,a;b,12,x\n"
    properties = {"type": "City", "labels": ["Port"], "code": "1", "size": 7, "tags": ["a", "b"]}
    assert read("n.csv", nodes) == [Node("City:1", properties | {"zip": "12"})]
    edges = ":START_ID(City),:END_ID(Road),:TYPE,type\n" + "1,1,ON,toll\n" * 2
    assert read("r.csv", edges) == [
        Edge("City:1", "Road:1", {"type": "ON", "property.type": "toll"}, key) for key in ("", "1")
    ]


def test_a_colon_in_a_neo4j_heading_need_not_start_a_type(read):
    text = "_id,_labels,dc:title,dc:creator,made:date\n1,,Emma,Austen,1815-12-23\n"
    properties = {"dc:title": "Emma", "dc:creator": "Austen", "made": "1815-12-23"}
    assert read("n.csv", text) == [Node("1", properties)]


def test_neo4j_floats_between_semicolons_share_one_decimal_mark(read):
    nodes = read("n.csv", ":ID;price:float\na;1.200\nb;1.300,5\n")
    assert nodes == [Node("a", {"price": 1200.0}), Node("b", {"price": 1300.5})]


def test_neo4j_cells_that_can_mean_only_one_thing_are_read(read):
    nodes = read("n.csv", ":ID\tprice:float\tok:boolean\na\t1,5\tNo\nb\t1,200\t0\n")
    assert nodes == [Node("a", {"price": 1.5, "ok": False}), Node("b", {"price": 1.2, "ok": False})]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (":ID,ok:boolean\na,1\n", "'ok' is declared 'boolean' but holds '1'"),
        (':ID,price:float\na,"1,200"\n', "'price' is declared 'float' but holds '1,200'"),
        (":ID,name,name:string\na,x,y\n", "names the column 'name' twice"),
    ],
)
def test_a_neo4j_cell_that_would_be_misread_or_lost_is_refused(read, text, cause):
    with pytest.raises(InvalidRequest, match=cause):
        read("n.csv", text)


@pytest.mark.parametrize("id", ["5", "5.0"])
def test_an_apoc_export_holds_nodes_and_edges(read, id):
    text = '"_id","_labels","id","_start","_end","_type","id"\n'
    text += f'"{id}",":A:B","x",,,,\n,,,"{id}","5","T","7"\n'
    assert read("g.csv", text) == [
        Node("5", {"type": "A", "labels": ["B"], "id": "x"}),
        Edge("5", "5", {"type": "T", "id": 7}),
    ]


@pytest.mark.parametrize(
    "row", ["Total,,10,10,", "Total,,10,10,T", ",,id,id,", "-,text,id,id,text"]
)
def test_a_row_of_totals_or_units_in_an_apoc_export_is_no_edge(read, row):
    with pytest.raises(InvalidRequest, match=r"4.*totals or units"):
        read("g.csv", f"_id,_labels,_start,_end,_type\n5,:A,,,\n,,5,5,T\n{row}\n")


@pytest.mark.parametrize("ends", ['10, "target": 2.5', '1e1, "target": 2.5', '0.0, "target": 1.0'])
def test_a_whole_number_is_one_id_however_json_spells_it(read, ends):
    text = '{"nodes": [{"id": 10.0}, {"id": 2.5}], "links": [{"source": ' + ends + "}]}"
    assert read("g.json", text) == [Node("10", {}), Node("2.5", {}), Edge("10", "2.5", {})]


YED = '<data key="y"><y:Shape><y:{0}Label> {1} <y:LabelModel/></y:{0}Label></y:Shape></data>'


@pytest.mark.parametrize(
    ("node", "edge", "node_properties", "edge_properties"),
    [
        (
            ' labels=":A"><data key="labels">:A</data>',
            ' label="T"><data key="label">T</data>',
            {"type": "A"},
            {},
        ),
        ('><data key="labelV">A</data>', '><data key="labelE">T</data>', {"type": "A"}, {}),
        (
            ">" + YED.format("Node", "A"),
            ">" + YED.format("Edge", "T"),
            {"label": "A"},
            {"label": "T"},
        ),
        ('><data key="odd">1 2</data>', ' label="T">', {"odd": "1 2"}, {}),
    ],
)
def test_graphml_labels(read, node, edge, node_properties, edge_properties):
    keys = "".join(f'<key id="{id}"/>' for id in ("labels", "label", "labelV", "labelE", "y"))
    keys += '<key id="odd" attr.type="vector_float"/>'
    edges = "".join(f'<edge id="{id}" source="a" target="a"{edge}</edge>' for id in "12")
    body = f'{keys}<graph><node id="a"{node}</node>{edges}</graph>'
    text = f'<graphml xmlns:y="http://www.yworks.com/xml/graphml">{body}</graphml>'
    assert read("g.graphml", text) == [
        Node("a", node_properties),
        *(Edge("a", "a", {"type": "T"} | edge_properties, key) for key in ("", "1")),
    ]


@pytest.mark.parametrize(
    ("nodes", "ends"),
    [
        ('{"id":7},{"id":1}', ("7", "1")),
        ('{"id":1},{"id":0}', ("0", "1")),
        ('{"name":"a"},{"name":"b"}', ("a", "b")),
    ],
)
def test_links_by_place(read, nodes, ends):
    items = read("g.json", f'{{"nodes":[{nodes}],"links":[{{"source":0,"target":1}}]}}')
    assert items[2:] == [Edge(*ends, {})]


def test_numbers_that_json_lacks(read):
    [node] = read("g.json", '{"nodes":[{"id":"NaN \\" NaN","x":[NaN,-Infinity]}],"edges":[]}')
    [edge] = read("g.txt", "a b {'x': [np.float64(nan), -inf]}")
    assert node.id == 'NaN " NaN'
    assert repr(node.properties) == repr(edge.properties) == "{'x': [nan, -inf]}"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("g.txt", ""),
        ("g.txt", "# none"),
        ("g.csv", "id\n"),
        ("memory.jsonl", "\n"),
        ("g.json", '{"nodes":[],"edges":[]}'),
    ],
)
def test_an_empty_file_replaces_nothing(shared_daemon, tmp_path, name, content):
    (tmp_path / name).write_text(content)
    with shared_daemon.connect_sync() as admin:
        graph = admin.graph("kept")
        graph.add_node("a")
        with pytest.raises(InvalidRequest, match="no nodes or edges"):
            graph.import_file(tmp_path / name, replace=True, on_warning=lambda message: None)
        assert graph.has_node("a")
