import json
import re

import pytest

from epigraph.apps.workspace import layout

LIST = "active-tasks.md"


def shown(space):
    return re.sub(r" <!-- task \S+ -->", "", space.read(LIST))


def test_tasks_come_down_with_their_states_and_order(space):
    intent = space.graph.intent
    first, second, third = (intent.create("task", {"title": title}).id for title in "ABC")
    intent.link(second, first, "depends_on")
    lease = intent.claim(first)
    space.settle()
    assert shown(space) == "# Active tasks\n\n- [~] A\n- [!] B\n- [ ] C\n"
    graph = json.loads(space.read(layout.TASK_GRAPH))
    assert graph["nodes"][0] == {"id": first, "title": "A", "state": "doing", "owner": lease.holder}
    assert graph["edges"] == [{"from": first, "to": second}]
    assert re.search(r"## Blocked\n\n- B \(.*, after A\n", space.read("BRAIN.md"))
    intent.report(lease)
    intent.deprecate(third)
    space.settle()
    assert shown(space) == "# Active tasks\n\n- [x] A\n- [ ] B\n- [-] C\n"


def test_a_list_as_people_type_it_goes_up_and_keeps_its_form(space):
    typed = "# Mine\n\n1. [ ] *A*\n   detail\n   * [X] B\n2. [~] C\n\nProse\n+ [-] D\n+ [!] E\n"
    space.write(LIST, typed + "+[]F\n+\xa0[\xa0]\xa0G\n+ [a](link)\n")
    assert space.settle().ok
    assert shown(space) == typed.replace("X", "x") + "+ [ ] F\n+ [ ] G\n+ [a](link)\n"
    tasks = space.graph.intent.find("task")
    statuses = ["active", "completed", "active", "deprecated", *["active"] * 3]
    assert [task.status for task in tasks] == statuses
    assert tasks[0].source_refs[0].locator == ".allternit/memory/active-tasks.md:3"
    space.edit(LIST, "[~] C", "[ ] C, later")
    space.edit(LIST, "[!] E", "[x] E")
    space.settle()
    assert space.graph.intent.attempt(tasks[2].node_id).state == "released"
    assert space.graph.intent.get(tasks[2].node_id).attributes == {"title": "C, later"}
    assert space.graph.intent.get(tasks[4].node_id).status == "completed"


def test_a_lost_line_or_id_loses_no_task_and_a_copied_line_is_a_new_one(space):
    space.write(LIST, "- [ ] A\n- [ ] B\n")
    space.sync()
    space.write(LIST, "- [ ] A\n")
    space.settle()
    assert (shown(space), len(space.graph.intent.find("task"))) == ("- [ ] A\n- [ ] B\n", 2)
    space.add(LIST, space.read(LIST).split("\n")[0].replace("] A", "] C"))
    space.settle()
    assert [task.attributes["title"] for task in space.graph.intent.find("task")] == [*"ABC"]


def test_a_new_title_does_not_clash_with_a_claim_or_drop_other_attributes(space):
    id = space.graph.intent.create("task", {"title": "A", "cost": 1}).id
    space.sync()
    space.edit(LIST, "] A", "] B")
    space.graph.intent.claim(id)
    space.graph.intent.update(id, {"title": "A", "cost": 2})
    assert not space.settle().conflicts
    assert "- [~] B\n" in shown(space)
    assert space.graph.intent.get(id).attributes == {"title": "B", "cost": 2}


@pytest.mark.parametrize("resolution", ["local", "remote", "merge"])
def test_an_edit_to_a_task_that_the_agent_closed_is_set_aside(space, resolution):
    id = space.graph.intent.create("task", {"title": "A"}).id
    space.sync()
    space.edit(LIST, "[ ] A", "[-] My words")
    space.graph.intent.report(space.graph.intent.claim(id))
    space.settle(resolution)
    assert "- [x] A\n" in shown(space)
    assert "My words" in space.aside()


def test_an_edit_to_a_teams_task_waits_for_its_manager(make_space, operator):
    operator.teams.add("core")
    space, board = make_space(teams=["core"]), operator.graph("team:core").intent
    mine, _ = (board.create("task", {"title": title}).id for title in ("Mine", "Not mine"))
    space.client.graph("team:core").intent.claim(mine)
    space.settle()
    assert shown(space) == "# Active tasks\n\n- [~] Mine\n"
    for _ in range(2):
        space.edit(LIST, "Mine", "Better")
        assert "waits for approval" in space.settle().notes[0]
    (proposal,) = board.proposals()
    board.approve(proposal.proposal_id)
    space.settle()
    assert "- [~] Better\n" in shown(space)


def test_a_purged_task_leaves_nothing_but_a_persons_unsent_edit(space, operator):
    ids = [space.graph.intent.create("task", {"title": f"Secret {it}"}).id for it in "AB"]
    space.sync()
    space.edit(LIST, "Secret B", "My words")
    for id in ids:
        operator.graph(space.graph.name).purge(f"@intent/{id}")
    space.settle()
    assert [path for path, content in space.files().items() if b"Secret" in content] == []
    assert "My words" in space.aside()


def test_an_unknown_box_is_named_and_the_rest_is_synced(space):
    space.write(LIST, "- [ ] A\n- [?] B\n")
    space.write("lessons.md", "- One\n")
    synced = space.sync()
    assert "active-tasks.md, line 2: unknown box" in synced.problems[0]
    assert synced.sent == [layout.USUAL_PATHS["lessons.md"]]
