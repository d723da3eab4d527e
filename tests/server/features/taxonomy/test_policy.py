import pytest

from epigraph import Conflict, InvalidRequest, LimitExceeded
from epigraph.shared.taxonomy import fingerprint
from tests.support.taxonomy import ACME

NAMED = {"canary": {"name": "canary"}, "staging-deploys": {"name": "x"}, "fun": {"kind": "fun"}}


@pytest.mark.parametrize(
    ("policy", "path", "confidence", "status"),
    [
        ({}, "ops/deploy.staging", None, "approved"),
        ({}, "ops", None, "approved"),
        ({}, "ops/canary", None, "approved"),
        ({}, "canary", None, "pending"),
        ({}, "ops/staging-deploys", None, "pending"),
        ({}, "deploy.staging/ops", None, "pending"),
        ({}, "code/deploy.staging", None, "pending"),
        ({"approval": "strict"}, "ops/deploy.staging", 1.0, "pending"),
        ({"approval": "strict", "confidence": 0.9}, "ops/canary", 0.9, "approved"),
        ({"approval": "strict", "confidence": 0.9}, "ops/canary", 0.89, "pending"),
        ({"approval": "strict", "confidence": 0.9}, "ops/canary", 85, "pending"),
        ({"approval": "any"}, "canary", None, "approved"),
        ({"approval": "any", "confidence": 0.5}, "fun/canary", 1.0, "pending"),
    ],
)
def test_what_a_policy_approves(new_taxonomy, policy, path, confidence, status):
    taxonomy = new_taxonomy(**policy)
    assert taxonomy.propose("Hi", path, axes=NAMED, confidence=confidence) == status
    assert taxonomy.classify(" hi ").status == status
    assert len(taxonomy.nodes()) == 42 + (status == "approved" and "canary" in path)


def test_new_structure_waits_and_may_skip_levels(new_taxonomy):
    taxonomy = new_taxonomy("five-level")
    assert taxonomy.propose("invoice", [*ACME], axes=ACME) == "pending"
    assert taxonomy.nodes() == []
    (pending,) = taxonomy.pending()
    assert [node.level for node in pending.new_nodes] == ["scope", "org", "unit", "activity"]
    taxonomy.approve(pending.entry.fingerprint, reason="fine")
    assert taxonomy.classify("invoice").source == "cache"
    assert not taxonomy.pending()
    rival = {"rival": ACME["acme"], "tax": ACME["billing"]}
    assert taxonomy.propose("rival", "business/rival", axes=rival) == "pending"
    assert taxonomy.propose("tax", "business/acme/dana/tax", axes=rival) == "approved"
    history = [(line.status, line.reason) for line in taxonomy.ledger() if line.text == "invoice"]
    assert history == [("pending", None), ("approved", "fine")]


@pytest.mark.parametrize(
    ("flaw", "cause"),
    [
        ({"acme": {"name": "Acme", "orgKind": "cartel"}}, "not one of company"),
        ({"dana": {"unitKind": "person"}}, "'name' of 'dana' is missing"),
        ({"billing": ACME["billing"] | {"who": "acme"}}, "no node at level 'unit'"),
    ],
)
def test_an_invalid_path_leaves_nothing_behind_until_it_is_corrected(new_taxonomy, flaw, cause):
    taxonomy = new_taxonomy("five-level", approval="any")
    assert taxonomy.propose("x", [*ACME], axes=ACME | flaw) == "pending"
    with pytest.raises(Conflict, match=cause):
        taxonomy.approve(fingerprint("x"))
    assert taxonomy.nodes() == []
    taxonomy.approve(fingerprint("x"), axes=ACME)
    assert taxonomy.classify("x").path == [*ACME]


@pytest.mark.parametrize(
    ("given", "path"), [("fix.bug", ["code", "fix.bug"]), ("admin/pay", ["admin", "pay"])]
)
def test_a_reviewer_writes_a_path_as_a_teacher_does(new_taxonomy, given, path):
    taxonomy = new_taxonomy()
    taxonomy.propose("x", "nowhere")
    taxonomy.approve(fingerprint("x"), path=given)
    assert taxonomy.classify("x").path == path


def test_a_proposal_overrules_neither_an_approval_nor_a_rejection(new_taxonomy):
    taxonomy = new_taxonomy(approval="any")
    taxonomy.teach([("x", "fix.bug")])
    taxonomy.propose("x", "ops")
    assert taxonomy.classify("x").path == ["code", "fix.bug"]
    taxonomy.reject(fingerprint("x"))
    assert taxonomy.classify("x").status == "unclassified"
    assert taxonomy.propose("x", "code/fix.bug") == "rejected"
    assert taxonomy.propose("x", "ops") == "pending"


def test_a_lesson_of_any_size_is_taught_whole_or_not_at_all(new_taxonomy):
    taxonomy = new_taxonomy()
    lesson = [(f"text {number}", f"ops/verb-{number % 7}") for number in range(400)]
    with pytest.raises(InvalidRequest, match=r"'bad'.*no level below"):
        taxonomy.teach([*lesson, ("bad", "ops/verb-1/deeper")])
    assert (len(taxonomy.nodes()), taxonomy.ledger()) == (42, [])
    taxonomy.teach(lesson)
    taxonomy.teach(lesson)
    assert [line.text for line in taxonomy.ledger()] == [text for text, _ in lesson]
    first = taxonomy.ledger(newest_first=True, limit=2)
    second = taxonomy.ledger(newest_first=True, limit=1, cursor=first.cursor)
    assert [line.text for line in first + second] == ["text 399", "text 398", "text 397"]


@pytest.mark.parametrize(
    ("levels", "cause"),
    [
        ([], "length >= 1"),
        ([{"id": "a"}, {"id": "a"}], "'a' is 2 times"),
        ([{"id": "a", "axes": [{"name": "k", "type": "enum"}]}], "lists no values"),
        ([{"id": "a", "axes": [{"name": "k", "type": "ref", "refLevel": "b"}]}], "not 'b'"),
        ([{"id": "a", "axes": [{"name": "k", "optinal": True}]}], "unknown key 'optinal'"),
    ],
)
def test_an_unsound_schema_is_refused(new_taxonomy, levels, cause):
    with pytest.raises(InvalidRequest, match=cause):
        new_taxonomy({"levels": levels})


def test_what_grows_in_repair_cannot_spoil_the_ledger(new_taxonomy):
    taxonomy, growing = new_taxonomy("five-level"), "\u0130"  # two characters in lower case
    assert taxonomy.propose("x", [growing * 255]) == "pending"
    with pytest.raises(LimitExceeded):
        taxonomy.propose("y", ["a"], axes={"a": {str(n): "\U0001f680" * 1000 for n in range(16)}})
    assert [line.text for line in taxonomy.ledger()] == ["x"]
