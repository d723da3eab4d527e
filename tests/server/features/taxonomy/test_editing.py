import pytest

from epigraph import Example, InvalidRequest, NotFound
from tests.support.taxonomy import ACME


def test_a_merge_repoints_children_references_caches_and_tags(operator, new_taxonomy):
    taxonomy = new_taxonomy("five-level")
    axes = ACME | {"dana-k": ACME["dana"]}
    taxonomy.teach(
        [Example("a", [*ACME], axes), Example("b", ["business", "acme", "dana-k"], axes)]
    )
    notes = operator.graph(f"{taxonomy.name}-notes")
    notes.add_node("n", {"text": "kept"})
    taxonomy.tag(notes.name, "n", [*ACME])
    with pytest.raises(InvalidRequest, match="one level"):
        taxonomy.merge("dana", "acme")
    assert taxonomy.merge("dana", "dana-k") == 1
    moved = ["business", "acme", "dana-k", "billing"]
    assert taxonomy.classify("a").path == notes.get_node("n")["taxonomy_path"] == moved
    assert {node.id: node.axes for node in taxonomy.nodes()}["billing"]["who"] == "dana-k"
    assert taxonomy.propose("c", [*ACME]) == "approved"
    assert taxonomy.classify("c").path == moved

    assert taxonomy.remove("dana-k") == 1
    assert [node.id for node in taxonomy.nodes()] == ["business", "acme"]
    assert [taxonomy.classify(text).path for text in "abc"] == [[], [], []]
    assert notes.get_node("n") == {"text": "kept"}


def test_search_weighs_ancestry_and_keywords(operator, new_taxonomy, new_agent):
    owner = new_agent()
    taxonomy = new_taxonomy(open_to=["*"])
    theirs, notes = owner.taxonomy(taxonomy.name), owner.graph(f"agent:{owner.agent}")
    for id, text, path in (
        ("same", "something else", "ops/deploy.staging"),
        ("sibling", "the checklist", "deploy.production"),
        ("far", "the checklist", "code/fix.bug"),
        ("unrelated", "something else", "code"),
    ):
        notes.add_node(id, {"text": text})
        theirs.tag(notes.name, id, path)
    with pytest.raises(NotFound):
        theirs.tag(notes.name, "far", "code/deploy.staging")

    def scores(**options):
        hits = theirs.search("checklist", graphs=[notes.name], **options)
        return {hit.id: round(hit.score, 4) for hit in hits}

    assert scores(path="ops/deploy.staging") == {"sibling": 0.7, "same": 0.6, "far": 0.4}
    assert scores() == {"sibling": 0.4, "far": 0.4}
    taxonomy.teach([("checklist", "code/fix.bug")])
    assert scores() == {"far": 1.0, "sibling": 0.4, "unrelated": 0.3}
    taxonomy.merge("deploy.production", "fix.bug")
    notes.update_node("sibling", {"taxonomy_path": ["ops", "deploy.production"]})  # left stale
    assert scores()["sibling"] == 1.0
