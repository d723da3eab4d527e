"""An action lands on what the person saw, or it is refused and the form is kept."""

from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from tests.support.browsers import (
    button,
    confirm,
    expect_outcome,
    fill_in,
    place_of,
    refresh,
)


def expect_refusal(page, text):
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text(text)


def middle_of(element):
    box = element.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_run_and_write_runs_the_text_that_is_in_the_box(page, visit, new_agent):
    notes = (agent := new_agent()).notes
    notes.query("CREATE ({name: 'keep'}), ({name: 'drop'})")
    visit(agent, place_of(notes, cypher="MATCH (n) DETACH DELETE n"))
    expect(page.get_by_text("This query writes")).to_be_visible()
    page.get_by_label("Cypher query").fill(narrowed := "MATCH (n {name: 'drop'}) DETACH DELETE n")
    button(page, "Run and write").click()
    expect(page.get_by_role("dialog")).to_contain_text(narrowed)
    confirm(page, Reason="only that one")
    assert [node.properties["name"] for node in notes.iter_nodes()] == ["keep"]


def test_a_second_tap_approves_no_other_card(phone, team):
    lead, coder, graph = team
    goals = [coder.notes.intent.create("goal", {"title": title}).id for title in "abc"]
    page = phone(lead, "approvals")
    expect(page.locator(".waiting")).to_have_count(3)
    spot = middle_of(button(page, "Approve: create a"))
    page.touchscreen.tap(*spot)
    expect(page.locator(".waiting")).to_have_count(2)
    page.touchscreen.tap(*spot)
    button(page, "Approve: create c").tap()
    expect_outcome(page, "Approved: create c")
    assert [graph.intent.proposal(id).state for id in goals] == ["approved", "waiting", "approved"]


def test_a_tap_approves_the_card_that_was_aimed_at_while_the_list_shrinks(phone, team):
    lead, coder, graph = team
    goals = [coder.notes.intent.create("goal", {"title": title}).id for title in "abc"]
    page = phone(lead, "approvals")
    spot = middle_of(button(page, "Approve: create b"))
    graph.intent.deny(goals[0])
    refresh(page)
    expect(page.locator(".waiting")).to_have_count(2)
    page.touchscreen.tap(*spot)
    expect_outcome(page, "Approved: create b")
    assert graph.intent.proposal(goals[2]).state == "waiting"


def test_a_tap_is_ignored_if_a_new_card_has_just_pushed_in(phone, new_agent):
    lead = new_agent()
    coder = new_agent(manager=lead.agent)
    # Cards are listed by graph, and the agent's own comes before its subgraph.
    coder.graph(f"{coder.notes.name}/later").intent.create("goal", {"title": "seen"})
    page = phone(lead, "approvals")
    spot = middle_of(button(page, "Approve: create seen"))
    page.evaluate("performance.now = () => 0")  # however slow this machine is, no time passes
    unseen = coder.notes.intent.create("goal", {"title": "unseen"}).id
    refresh(page)
    expect(page.locator(".waiting")).to_have_count(2)
    page.touchscreen.tap(*spot)
    expect_outcome(page, "the list moved")
    assert coder.notes.intent.proposal(unseen).state == "waiting"


def test_correcting_a_key_keeps_the_types_of_its_values(page, visit, new_agent):
    notes = (agent := new_agent()).notes
    may, june = (datetime(2025, month, 1, tzinfo=UTC) for month in (5, 6))
    plan = {"name": "old", "due": may, "weight": 2.0, "key": b"\xff", "runs": [1.0, may]}
    notes.add_node("n", {"plan": plan, "ratio": 2.0, "due": may, "days": [may, june]})
    visit(agent, place_of(notes, node="n"))
    button(page, "Correct").click()
    edited = page.get_by_label("plan").input_value().replace("old", "new")
    later = "2025-06-01T00:00:00Z"
    confirm(page, plan=edited, ratio="3", due=later, days=later, Reason="replanned")
    expected = {"plan": plan | {"name": "new"}, "ratio": 3.0, "due": june, "days": [june]}
    assert repr(notes.get_node("n")) == repr(expected)


@pytest.mark.parametrize("outage", ["gateway", "daemon"])
def test_a_form_that_is_sent_during_an_outage_keeps_what_was_typed(page, visit, team, outage):
    lead, _, graph = team
    graph.intent.create("task", {"title": "first"})
    visit(lead, f"board?graph={graph.name}")
    button(page, "Add task").click()
    down = {"code": "shard_unavailable", "message": "The shard is out of reach."}
    page.route(
        "**/intent.create",
        lambda route: (
            route.abort() if outage == "gateway" else route.fulfill(status=503, json=down)
        ),
        times=1,
    )
    fill_in(page, Title="A long title")
    expect_refusal(page, "Outcome unknown")
    expect(page.get_by_label("Title")).to_have_value("A long title")
    page.keyboard.press("Escape")
    button(page, "Add task").click()
    confirm(page)
    assert [task.node.attributes["title"] for task in graph.intent.tasks()][1:] == ["A long title"]


def test_an_error_is_in_plain_words(page, visit, team):
    lead, _, graph = team
    graph.add_node("n", {"text": "old"})
    visit(lead, place_of(graph, node="n"))
    button(page, "Retract").click()
    fill_in(page, Reason="x" * 2000)
    expect_refusal(page, "is too long: the limit is 1024 characters")
    page.keyboard.press("Escape")


def test_a_take_back_spares_an_agent_that_claimed_the_task_since(page, visit, team, new_agent):
    lead, stuck, graph = team
    healthy = new_agent()
    graph.grant("write", agent=healthy.agent)
    id = graph.intent.create("task", {"title": "Fix"}).id
    lease = stuck.notes.intent.claim(id, lease_secs=3600)
    visit(lead, f"board?graph={graph.name}")
    button(page, "Take back: Fix").click()
    stuck.notes.intent.release(lease)
    healthy.graph(graph.name).intent.claim(id, lease_secs=3600)
    fill_in(page, Reason="it is stuck")
    expect_refusal(page, "Not taken back")
    expect(page.get_by_label("Reason")).to_have_value("it is stuck")
    assert graph.intent.task(id).holder == healthy.agent


def test_a_reply_does_not_go_to_a_conversation_that_began_meanwhile(page, visit, team, operator):
    lead, coder, _ = team
    chat = lead.channels.direct(coder.agent, topic="Port")
    chat.send("May I move the port?")
    visit(operator, f"channels?channel={chat.name}")
    expect(page.locator(".bubble")).to_have_text(["May I move the port?"])
    (box := page.get_by_role("textbox", name="Message")).fill("Yes")
    chat.close()
    lead.channels.direct(coder.agent, topic="Database").send("May I drop the database?")
    expect(page.locator(".bubble")).to_have_text(["May I drop the database?"])
    box.press("Enter")
    expect_outcome(page, "Not sent")
    expect(box).to_have_value("Yes")
    assert "Yes" not in [message.text for message in coder.inbox.unread()]


@pytest.mark.parametrize("verb", ["Correct", "Retract", "Purge", "Revert to this: version 1"])
@pytest.mark.parametrize("kind", ["fact", "node"])
def test_an_agents_change_is_not_overwritten(page, visit, team, kind, verb):
    lead, _, graph = team
    if kind == "fact":
        id, change = graph.remember("first").id, graph.correct
    else:
        id, change = "n", lambda id, text: graph.update_node(id, {"text": text})
        graph.add_node(id, {"text": "first"})
    change(id, "second")
    visit(lead, place_of(graph, node=id))
    button(page, verb).click()
    change(id, "the agent's")
    if verb == "Correct":
        page.get_by_role("dialog").locator("textarea").first.fill("the person's")
    fill_in(page, Reason="a guess")
    expect_refusal(page, "Not ")
    assert graph.get_node(id)["text"] == "the agent's"


def test_a_reservation_that_changed_hands_is_not_reported_as_ended(page, visit, team):
    lead, coder, graph = team
    coder.notes.reserve(["src/**"])
    visit(lead, f"board?graph={graph.name}")
    button(page, "End: src/**").click()
    coder.notes.release()
    graph.reserve(["src/**"])
    fill_in(page, Reason="others need it")
    expect_refusal(page, "Not ended")
    assert [it.holder for it in graph.reservations()] == [lead.agent]


def test_an_assignment_that_cannot_take_effect_is_refused(page, visit, team, new_agent):
    lead, coder, graph = team
    id = graph.intent.create("task", {"title": "Fix"}).id
    visit(lead, f"board?graph={graph.name}")
    button(page, "Assign: Fix").click()
    fill_in(page, Assignee=(outsider := new_agent().agent))
    expect_refusal(page, outsider)
    coder.notes.intent.claim(id)
    fill_in(page, Assignee=lead.agent)
    expect_refusal(page, coder.agent)
    assert graph.intent.get(id).assignee is None


def test_a_fact_that_came_back_meanwhile_is_not_reverted(page, visit, team):
    lead, _, graph = team
    graph.retract(id := graph.remember("first").id)
    visit(lead, place_of(graph, node=id))
    button(page, "Revert to this: version 1").click()
    graph.restore(id)
    graph.correct(id, "the agent's")
    fill_in(page, Reason="it was true")
    expect_refusal(page, "Not reverted")
    assert [fact.text for fact in graph.facts()] == ["the agent's"]


def test_a_retracted_fact_is_found_from_its_subject_and_restored_as_it_was(page, visit, team):
    lead, _, graph = team
    graph.remember("Lives in Oslo", about=["ann"], key="home", at="2020-01-01")
    id = graph.remember("Lives in Lima", about=["ann"], key="home", at="2023-01-01").id
    graph.retract(id)
    visit(lead, place_of(graph, node="ann"))
    page.locator("[data-key='Retracted facts']").get_by_role("link", name="Lives in Lima").click()
    page.get_by_role("button", name="Revert to this").first.click()
    confirm(page, Reason="she did move")
    assert [fact.id for fact in graph.facts(about="ann")] == [id]
