"""`type`, `labels` and `id` are ordinary property names, and the API's nodes keep their meaning."""
# ruff: noqa: E501 (a query reads best on one line)

import pytest


@pytest.mark.parametrize("named", ["", "id: 'a', "])
@pytest.mark.parametrize("labels", ["", ":A", ":A:B"])
@pytest.mark.parametrize("key", ["type", "labels"])
def test_a_property_never_changes_labels_nor_labels_a_property(table, named, labels, key):
    expected = labels.split(":")[1:]
    table(f"CREATE (n{labels} {{{named}{key}: 'first'}})")
    for value in ("A", ["x", "y"], 7, [], "B", None, ["B"]):
        table(f"MATCH (n) SET n.{key} = $value", value=value)
        for change, more in (("SET n:C", ["C"]), ("REMOVE n:C", []), ("SET n.other = 1", [])):
            ((found, read, own),) = table(
                f"MATCH (n) {change} RETURN labels(n), n.{key}, properties(n)"
            )
            assert (found, own.get(key)) == (expected + more, value)
            # A named node that has only just got labels answers to the API's keys for them.
            assert read == value or (named and more and len(expected) < 2 and value is None)
        assert len(table(f"MATCH (n {{{key}: $value}}) RETURN n", value=value)) == (
            value is not None
        )


def test_a_relationship_has_a_type_and_a_property_of_that_name(graph, table):
    table("CREATE (a)-[:KNOWS {type: 'friend', labels: ['x']}]->(b), (a)-[:KNOWS]->(b)")
    assert table("MATCH ()-[r:KNOWS]->() RETURN r.type, properties(r)") == [
        ("friend", {"type": "friend", "labels": ["x"]}),
        (None, {}),
    ]
    assert table("MATCH ()-[r {type: 'friend'}]->() SET r = {k: 1} RETURN type(r), r.type, keys(r)") == [("KNOWS", None, ["k"])]  # fmt: skip


def test_an_id_may_repeat_and_may_be_missing(graph, table):
    for _ in range(2):
        table("MERGE (:User {id: '1'}) MERGE (:Order {id: '1'}) MERGE (:Note)")
    assert graph.get_node("1")["type"] == "User"
    assert table("MATCH (n) SET n.id = coalesce(n.id, 'mine') RETURN labels(n)[0], n.id") == [
        ("User", "1"),
        ("Order", "1"),
        ("Note", "mine"),
    ]
    assert table("MATCH (n:User) REMOVE n.id RETURN n.id, id(n), keys(n)") == [(None, "1", [])]


def test_types_are_found_through_an_index_and_in_columns(graph, table):
    table(
        "UNWIND range(1, 900) AS i CREATE (:Account {id: 'a' + i, type: ['savings', 'Account', null][i % 3]})"
    )
    graph.add_node("api", {"type": "Account"})
    assert table("MATCH (n {type: 'savings'}) RETURN count(n)") == [(300,)]
    assert table("MATCH (n:Account) RETURN n.type, count(*) ORDER BY n.type") == [("Account", 301), ("savings", 300), (None, 300)]  # fmt: skip
    assert len([*graph.find("Account")]) == 901


def test_a_write_changes_only_the_keys_that_it_names(graph, table):
    graph.add_node("a", {"labels": ["bug", "p1"]})
    graph.add_node("b", {"type": "Issue", "labels": ["bug"]})
    table("MATCH (a {id: 'a'}), (b:Issue) SET a.seen = true, b.labels = b.labels + 'p2'")
    assert graph.get_node("a") == {"labels": ["bug", "p1"], "seen": True}
    table("MATCH (a {id: 'a'}) SET a:Late")
    assert graph.get_node("a") == {"labels": ["bug", "p1", "Late"], "seen": True}
    assert graph.get_node("b")["labels"] == ["bug", "p2"]
