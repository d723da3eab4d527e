"""Each write that the console offers: who is offered it, what it does, and its reason."""

from playwright.sync_api import expect

from tests.support.browsers import (
    HOSTILE,
    button,
    confirm,
    expect_outcome,
    fill_in,
    heading,
    in_order,
    link,
    place_of,
    refresh,
    tab_to,
)


def last_cause(graph):
    return graph.events(graph.version() - 1)[-1].cause


def test_a_fact_is_corrected_reverted_retracted_and_purged(page, visit, team):
    lead, _, graph = team
    graph.remember("Ann lives in Oslo", about=["ann"], key="home", at="2020-01-01")
    fact = graph.remember("Ann lives in Lma", about=["ann"], key="home", at="2023-01-01").id

    def current():
        return [it.text for it in graph.facts(about="ann")], last_cause(graph)

    visit(lead, place_of(graph, node=fact))
    button(page, "Correct").click()
    fill_in(page, Text="Ann lives in Lima")
    expect(page.get_by_label("Reason")).to_be_focused()  # it is required
    confirm(page, Reason="a typo")
    expect(heading(page, "Ann lives in Lima")).to_be_visible()
    assert current() == (["Ann lives in Lima"], "a typo")

    button(page, "Revert to this: version 2").click()
    confirm(page, Reason="it is a village")
    assert current() == (["Ann lives in Lma"], "it is a village")

    button(page, "Retract").click()
    confirm(page, Reason="she never moved")
    assert current() == (["Ann lives in Oslo"], "she never moved")

    expect(page.get_by_text("There is no such node")).to_be_visible()
    button(page, "Revert to this: version 3").click()
    confirm(page, Reason="she did")
    assert current() == (["Ann lives in Lima"], "she did")

    visit(lead, place_of(graph, node="ann"))
    button(page, "Purge").click()
    expect(page.get_by_role("dialog")).to_contain_text("This cannot be undone")
    button(page, "Cancel").click()
    assert graph.has_node("ann")
    button(page, "Purge").click()
    confirm(page, Reason="she asked")
    assert current() == ([], "she asked")
    expect(page.locator(".panel")).not_to_contain_text("Oslo")


def test_any_node_is_corrected_without_harm_to_the_rest_of_it(page, visit, team):
    lead, coder, graph = team
    kept = {"key": b"\xff", "ratio": 1.0, "lines": "a\r\nb"}
    graph.add_node("ann", kept | {"notes": ["likes tea", "is 30"], "age": 30, "old": "x"})
    visit(lead, place_of(graph, node="ann"))
    button(page, "Correct").click()
    fill_in(page, notes="likes tea\nis 31", age="thirty-one", old="", Reason="a birthday")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("“age” is not JSON")
    confirm(page, age="31")
    corrected = kept | {"notes": ["likes tea", "is 31"], "age": 31}
    assert repr(graph.get_node("ann")) == repr(corrected)

    expect(page.locator(".history > li")).to_have_count(2)
    button(page, "Correct").click()
    coder.notes.update_node("ann", {"age": 32})
    fill_in(page, age="40", Reason="a guess")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("version")
    page.keyboard.press("Escape")
    button(page, "Revert to this: version 1").click()
    confirm(page, Reason="start again")
    assert (graph.get_node("ann")["age"], last_cause(graph)) == (30, "start again")

    button(page, "Retract").click()
    confirm(page, Reason="no such person")
    expect(page.get_by_text("There is no such node")).to_be_visible()
    button(page, "Purge").click()
    confirm(page, Reason="private")
    assert graph.history("ann") == []


def test_she_writes_in_a_live_conversation_and_not_in_a_closed_one(page, visit, team, operator):
    lead, coder, _ = team
    chat = lead.channels.direct(coder.agent)
    visit(operator, f"channels?channel={chat.name}")
    box = page.get_by_role("textbox", name="Message")
    box.fill(HOSTILE)
    page.keyboard.press("Enter")
    expect(page.locator(".bubble")).to_have_text([HOSTILE])
    expect(box).to_have_value("")
    assert [(it.sender, it.text) for it in coder.inbox.unread()] == [("@operator", HOSTILE)]
    chat.close()
    refresh(page)
    expect(box).to_be_hidden()


def test_a_task_is_added_assigned_and_taken_back_and_a_reservation_ended(page, visit, team):
    lead, coder, graph = team
    goal = graph.intent.create("goal", {"title": "Ship"}).id
    visit(lead, f"board?graph={graph.name}&root={goal}")
    expect(heading(page, "Ship")).to_be_visible()
    button(page, "Add task").click()
    confirm(page, Title="Fix login", Priority="3", Criteria="tests pass\nreviewed", Reason="a bug")
    (task,) = graph.intent.tasks(goal=goal)
    assert (task.node.priority, task.node.criteria) == (3, ["tests pass", "reviewed"])
    assert last_cause(graph) == "a bug"

    button(page, "Assign: Fix login").click()
    fill_in(page, Assignee="nobody")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("nobody")
    confirm(page, Assignee=coder.agent, Reason="knows it")
    assert (graph.intent.get(task.node.node_id).assignee, last_cause(graph)) == (
        coder.agent,
        "knows it",
    )

    coder.notes.intent.claim()
    coder.notes.reserve(["src/login/**", "docs/**"])
    refresh(page)
    button(page, "Take back: Fix login").click()
    confirm(page, Reason="it is stuck")
    assert (graph.intent.task(task.node.node_id).state, last_cause(graph)) == (
        "ready",
        "it is stuck",
    )

    button(page, "End: src/login/**").click()
    confirm(page, Reason="others need it")
    assert [it.pattern for it in graph.reservations()] == ["docs/**"]
    assert last_cause(graph) == "others need it"


def test_proposals_are_decided_by_keyboard_and_then_listed(page, visit, team):
    lead, coder, graph = team
    good, bad = (coder.notes.intent.create("goal", {"title": it}).id for it in ("good", "bad"))
    visit(lead, "approvals")
    expect(page.locator(".waiting")).to_have_count(2)
    tab_to(page, "Approve: create good")
    page.keyboard.press("Enter")
    expect(page.locator(".waiting")).to_have_count(1)
    tab_to(page, "Reject: create bad")
    page.keyboard.press("Space")
    page.keyboard.type("out of scope\n")
    expect(page.get_by_text("No change waits")).to_be_visible()
    expect(page.locator(".decided")).to_contain_text(
        [in_order("Rejected", lead.agent, "bad", "out of scope"), in_order("Approved", "good")]
    )
    assert graph.intent.get(good).status == "active"
    assert graph.intent.proposal(bad).decision_reason == "out of scope"


def test_classifications_are_approved_corrected_and_rejected(page, visit, new_agent):
    agent = new_agent()
    taxonomy = agent.taxonomy(agent.notes.name)
    taxonomy.init("two-level", approval="strict")
    taxonomy.propose("mend it", ["code", "mend.login"], axes={"mend.login": {"name": "Mend"}})
    taxonomy.propose("refund it", ["code", "nonsense"])
    taxonomy.propose(HOSTILE, ["code", "nonsense"])
    visit(agent, "approvals")
    expect(page.locator(".subject")).to_have_text(["mend it", "refund it", HOSTILE])
    expect(page.locator(".waiting").last).to_contain_text("'name' of 'nonsense' is missing")
    button(page, "Approve: mend it").click()
    button(page, "Correct: refund it").click()
    axes = {"name of a new verb": "Refund an order"}
    confirm(page, category="ops", verb="refund.order", **axes, Reason="it is about money")
    assert last_cause(agent.notes) == "it is about money"
    page.get_by_role("button", name="Reject: <img").click()
    confirm(page, Reason="noise")
    expect(page.get_by_text("No classification waits")).to_be_visible()
    expect(page.locator(".decided")).to_contain_text(
        [in_order("Rejected", "noise"), in_order("ops", "refund.order", "about money"), "mend it"]
    )
    verbs = {it.id: (it.parent_id, it.axes["name"]) for it in taxonomy.nodes() if it.parent_id}
    assert verbs["refund.order"] == ("ops", "Refund an order")
    assert ("mend.login" in verbs, "nonsense" in verbs) == (True, False)


def test_each_person_gets_only_the_controls_that_would_work(page, visit, team, new_agent):
    lead, coder, graph = team
    writer, reader = new_agent(), new_agent()
    graph.grant("write", agent=writer.agent), graph.grant("read", agent=reader.agent)
    graph.add_node("note", {"text": "old"}), graph.add_node("note", {"text": "new"})
    graph.intent.create("task", {"title": "free"})
    coder.notes.intent.claim(graph.intent.create("task", {"title": "held"}).id, lease_secs=3600)
    coder.notes.reserve(["src/**"])
    coder.notes.intent.create("goal", {"title": "wish"})
    taxonomy = coder.taxonomy(graph.name)
    taxonomy.init("two-level", approval="strict")
    taxonomy.propose("mend it", ["code", "nonsense"])

    def controls(client):
        found = []
        for place, loaded in {
            place_of(graph, node="note"): [".history", ".fields"],
            f"board?graph={graph.name}": [".task"],
            "approvals": [".proposals li", ".classifications li"],
        }.items():
            visit(client, place)
            for selector in [*loaded, "main:not(:has([aria-busy]))"]:
                expect(page.locator(selector).first).to_be_visible()
            found += page.locator(".actions button, .spread > button:visible").all_text_contents()
        return ", ".join(found)

    assert controls(lead) == (
        "Correct, Retract, Purge, Revert to this, Add task, Assign, Take back, End,"
        " Approve, Reject, Correct, Reject"
    )
    assert controls(writer) == "Correct, Retract, Revert to this, Add task, Assign"
    assert controls(reader) == ""
    visit(reader, place_of(graph, cypher="CREATE ()"))
    expect(page.get_by_text("You may only read this graph")).to_be_visible()


def test_a_change_that_policy_queues_is_not_called_done(page, visit, operator, new_agent):
    operator.teams.add("core")
    visit(new_agent(teams=["core"]), "graphs?graph=team:core")
    link(page.locator(".panel"), "Board").click()
    button(page, "Add task").click()
    confirm(page, Title="An idea")
    expect_outcome(page, "Proposed, and waits for approval")
    expect(page.get_by_role("region", name="Proposed")).to_contain_text("An idea")
