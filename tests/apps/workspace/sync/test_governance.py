import pytest

from epigraph import AccessDenied
from epigraph.apps.workspace import layout

PATH = layout.USUAL_PATHS["POLICY.md"]


@pytest.fixture
def manager(space, operator):
    space.rule("rm | deny")
    space.sync()
    return operator.graph(space.graph.name).intent


def test_a_loosening_takes_effect_everywhere_once_the_manager_approves(space, manager, make_space):
    other = make_space(like=space)
    other.sync()
    space.rule("rm | allow")
    space.settle()
    (proposal,) = manager.proposals()
    assert manager.get(proposal.node_id).attributes["loosens"] == ["rm"]
    with pytest.raises(AccessDenied):
        space.graph.intent.approve(proposal.proposal_id)
    other.settle()
    assert (space.decision("rm"), other.decision("rm")) == ("deny", "deny")
    manager.approve(proposal.proposal_id)
    for each in (space, other, make_space(like=space)):
        each.settle()
        assert each.decision("rm") == "allow"

    space.rule("rm | deny")  # the approval is spent
    space.check("rm")
    space.rule("rm | allow")
    space.sync()
    assert space.decision("rm") == "deny"


def test_an_approval_covers_only_the_text_and_the_daemon_that_it_was_for(space, manager):
    space.rule("rm | ask")
    space.sync()
    manager.approve(manager.proposals()[0].proposal_id)
    space.rule("rm | allow")
    space.sync()
    assert space.decision("rm") == "deny"
    manager.approve(manager.proposals()[0].proposal_id)
    space.write(layout.CONFIG, '[kernel]\nendpoint = "unix:///another"\n')
    assert "[kernel] has changed" in space.sync().notes[0]
    assert space.decision("rm") == "deny"


def test_a_denied_change_is_not_proposed_again(space, manager):
    space.rule("rm | allow")
    space.sync()
    manager.deny(manager.proposals()[0].proposal_id)
    space.settle()
    assert (manager.proposals(), space.decision("rm")) == ([], "deny")


def test_the_agent_cannot_write_policy_through_its_graph(space, manager, make_space):
    intent, before = space.graph.intent, space.read("POLICY.md")
    (original,) = intent.find("decision")
    forged = {"workspace_policy": {PATH: before.replace("deny", "allow")}}
    intent.update(original.node_id, forged)
    intent.deprecate(original.node_id)
    intent.create("decision", forged, source_refs=original.source_refs)
    space.settle()
    assert space.read("POLICY.md") == before
    rebuilt = make_space(like=space)
    rebuilt.settle()
    assert (space.decision("rm"), rebuilt.decision("rm")) == ("deny", "deny")


def test_policy_outlasts_a_compaction_which_only_the_manager_may_ask_for(
    space, manager, operator, make_space
):
    with pytest.raises(AccessDenied):
        space.graph.compact(before=space.graph.version())
    with pytest.raises(AccessDenied):
        space.graph.set_retention(days=1)
    operator.graph(space.graph.name).compact(before=space.graph.version())
    for each in (space, make_space(like=space)):
        each.settle()
        assert each.decision("rm") == "deny"
