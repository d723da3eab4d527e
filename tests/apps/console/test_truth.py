"""What the console shows stays true as things change, and holds still as it does."""

import json
from itertools import combinations, permutations

import httpx
from playwright.sync_api import expect

from tests.support.browsers import (
    button,
    confirm,
    drawn,
    expect_outcome,
    heading,
    in_order,
    link,
    on_drawing,
    place_of,
    refresh,
)


def propose_goals(agent, *titles):
    return [agent.notes.intent.create("goal", {"title": title}).id for title in titles]


def rest_pointer_on(page, element):
    box = element.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    return box


def click_in_place(page):
    page.mouse.down()
    page.mouse.up()


def test_a_click_approves_the_card_that_was_pointed_at_or_none(page, visit, team):
    lead, coder, graph = team
    first, second, third, fourth = propose_goals(coder, "first", "second", "third", "fourth")
    visit(lead, "approvals")
    approve = button(page, "Approve: create second")
    box = rest_pointer_on(page, approve)
    graph.intent.approve(first)
    refresh(page)
    expect(page.locator(".waiting")).to_have_count(3)
    assert abs(approve.bounding_box()["y"] - box["y"]) < 1
    click_in_place(page)
    expect_outcome(page, "Approved: create second")
    expect(page.locator(".waiting")).to_have_count(2)
    click_in_place(page)  # the card has gone, and no other may have taken its place
    page.mouse.move(0, 0)
    expect(page.locator(".gap")).to_have_count(0)

    rest_pointer_on(page, button(page, "Approve: create third"))
    graph.intent.deny(third)
    refresh(page)
    expect(page.locator(".waiting")).to_have_count(1)
    click_in_place(page)
    expect(page.locator(".decided")).to_have_count(3)
    states = [graph.intent.proposal(it).state for it in (second, third, fourth)]
    assert states == ["approved", "denied", "waiting"]
    expect(page.locator(".outcomes")).not_to_contain_text("fourth")


def test_a_proposed_update_shows_before_after_removals_and_its_reason(page, visit, team):
    lead, coder, graph = team
    goal = graph.intent.create("goal", {"title": "Ship", "due": "May", "budget": 40}).id
    coder.notes.intent.update(goal, {"due": "June"}, unset=["budget"], cause="the audit slipped")
    visit(lead, "approvals")
    card = page.locator(".waiting")
    expect(card).to_contain_text(in_order("the audit slipped", "due", "budget", "removed"))
    expect(card.locator("del")).to_have_text(["May", "40"])
    expect(card.locator("ins")).to_have_text(["June"])

    graph.intent.update(goal, {"due": "July"})
    refresh(page)
    expect(card.locator(".notice")).to_contain_text(in_order("Changed since", "May July"))
    button(page, "Approve anyway: update Ship").click()
    confirm(page, Reason="June is right")
    assert graph.intent.get(goal).attributes == {"title": "Ship", "due": "June"}


def test_approving_just_after_someone_else_says_so(page, visit, team, operator):
    lead, coder, graph = team
    (goal,) = propose_goals(coder, "Ship")
    taxonomy = coder.taxonomy(graph.name)
    taxonomy.init("two-level", approval="strict")
    taxonomy.propose("mend it", ["code", "mend.login"], axes={"mend.login": {"name": "Mend"}})
    theirs = operator.taxonomy(graph.name)
    rivals = {
        "intent.decide": lambda: operator.graph(graph.name).intent.approve(goal),
        "taxonomy.review": lambda: theirs.approve(theirs.pending()[0].entry.fingerprint),
    }
    visit(lead, "approvals")
    for (operation, rival), subject in zip(rivals.items(), ("create Ship", "mend it"), strict=True):
        page.route(f"**/{operation}", lambda route, _, go=rival: (go(), route.continue_()), times=1)
        button(page, f"Approve: {subject}").click()
        expect_outcome(page, f"Already approved by @operator: {subject}")
    expect(page.locator(".outcomes")).not_to_contain_text("Not approved")


def test_the_board_tells_the_states_apart_and_sees_a_lease_run_out(page, visit, team):
    lead, coder, graph = team
    board, work = graph.intent, coder.notes.intent

    def task(title, **details):
        return board.create("task", {"title": title}, **details).id

    held = work.claim(task("held"), lease_secs=3600)
    task("blocked", depends_on=[held.node_id])
    work.report(work.claim(task("finished")))
    for title in ("reported", "faulty"):
        work.report(work.claim(id := task(title, criteria=["tests pass"])))
    board.verify(board.attempt(id), "tests pass", False, note="two fail on a cold cache")
    visit(lead, f"board?graph={graph.name}")
    for column, card in {
        "Ready": in_order("faulty", "Check failed: tests pass", "two fail on a cold cache"),
        "In progress": in_order("held", coder.agent, "until"),
        "Blocked": in_order("blocked", "Waits for", "held"),
        "Awaiting verification": in_order("reported", "to check", "tests pass"),
        "Done": "finished",
    }.items():
        expect(page.get_by_role("region", name=column).locator(".task")).to_contain_text([card])

    work.heartbeat(held, lease_secs=0.01)
    refresh(page)
    ready = page.get_by_role("region", name="Ready")
    expect(ready.locator(".task", has_text="held")).to_contain_text("Lease ran out")
    expect(page.get_by_role("region", name="In progress").locator(".task")).to_have_count(0)


def test_each_goal_has_its_own_tasks_and_a_loose_one_has_a_place(page, visit, team):
    lead, coder, graph = team
    board = graph.intent
    memory = board.create("memory", {"title": "shared"}).id
    for name in ("Ship", "Hire"):
        goal = board.create("goal", {"title": name}).id
        board.link(memory, goal, "context_for")
        board.create("task", {"title": f"task of {name}"}, parent=goal)
    coder.notes.intent.claim(board.create("task", {"title": "loose"}).id)
    visit(lead, "board")
    titles = page.locator(".task > a")
    expect(titles).to_have_text(["task of Ship", "task of Hire", "loose"])
    for name in ("Ship", "Hire"):
        link(page, name).click()
        expect(titles).to_have_text([f"task of {name}"])
    link(page, "Tasks with no goal").click()
    expect(titles).to_have_text(["loose"])


def test_the_216th_closed_conversation_is_at_the_top_with_its_date(page, visit, new_agent):
    agent, early, late = new_agent(), new_agent(), new_agent()
    for number in range(215):
        agent.channels.direct(early.agent, topic=f"old {number}").close("done")
    record = agent.channels.direct(late.agent, topic="the latest").close("done")
    visit(agent, "channels")
    closed = page.locator(".picker section", has=heading(page, "Closed")).get_by_role("link")
    expect(closed.first).to_contain_text(in_order("the latest", str(record.closed_at.year)))
    expect(closed).to_have_count(100)
    page.get_by_label("Filter channels").fill("old 0")
    expect(closed).to_contain_text(["old 0"])


def test_searching_again_gives_the_new_text(page, visit, new_agent):
    notes = (agent := new_agent()).notes
    fact = notes.remember("The gateway listens on 8443").id
    visit(agent, "graphs?q=gateway")
    expect(page.locator(".hits")).to_contain_text("8443")
    notes.correct(fact, "The gateway listens on 9443")
    with page.expect_request("**/search.query", timeout=10_000):  # sooner than its own refresh
        button(page, "Search").click()
    expect(page.locator(".hits")).to_contain_text("9443")


def test_a_new_node_appears_and_nothing_else_moves(page, visit, new_agent):
    notes = (agent := new_agent()).notes
    for number in range(60):
        notes.add_node(f"n{number}", cause=f"reason {number}")
    visit(agent, place_of(notes))
    changes = page.locator(".history > li")
    expect(changes.first).to_contain_text(in_order(agent.agent, "reason 59", "n59"))
    button(page, "Zoom in").click()
    page.get_by_text("reason 57").select_text()
    pointed = link(page, "n56")
    box, places = rest_pointer_on(page, pointed), drawn(page)

    notes.add_node("fresh")
    refresh(page)
    expect(changes.first).to_contain_text("fresh")
    after = drawn(page)
    assert after.pop("fresh")
    assert after == places
    assert abs(pointed.bounding_box()["y"] - box["y"]) < 1
    assert page.evaluate("getSelection().toString()") == "reason 57"


def test_a_refresh_keeps_the_pointed_link_the_focus_and_what_is_unfolded(page, visit, new_agent):
    notes = (agent := new_agent()).notes
    notes.add_node("a", {"long": "x" * 700}), notes.add_node("b"), notes.add_edge("a", "b")
    visit(agent, place_of(notes, node="b"))
    box = rest_pointer_on(page, pointed := link(page, "a"))
    for properties in ({"one": 1, "two": 2, "three": 3}, {"one": 1}):
        notes.add_node("b", properties)
        refresh(page)
        expect(page.locator("[data-key=Properties] dt")).to_have_count(len(properties))
        assert abs(pointed.bounding_box()["y"] - box["y"]) < 1

    click_in_place(page)
    page.locator("[data-key=Properties]").get_by_role("button", name="Show all").click()
    link(page, "b").focus()
    notes.update_node("a", {"more": 1})
    refresh(page)
    expect(page.locator("[data-key=Properties] dd")).to_have_text(["x" * 700, "1"])
    expect(link(page, "b")).to_be_focused()


def test_a_dense_graph_says_how_many_edges_are_drawn_and_leaves_no_node_bare(
    page, visit, new_agent
):
    notes = (agent := new_agent()).notes
    pairs = [*permutations(range(24), 2), *((number, number % 24) for number in range(24, 60))]
    with notes.batch() as batch:
        for number in range(60):
            batch.add_node(f"n{number}")
        for source, target in pairs:
            batch.add_edge(f"n{source}", f"n{target}")
    visit(agent, place_of(notes))
    expect(page.locator(".caption")).to_contain_text(f"60 nodes, 300 of the {len(pairs)} edges")
    assert min(on_drawing(page, "cy => cy.nodes().map(node => node.degree())")) > 0
    boxes = on_drawing(page, "cy => cy.nodes().map(node => ({...node.boundingBox()}))")
    for one, other in combinations(boxes, 2):
        apart = (
            one[f"{it}2"] <= other[f"{it}1"] or other[f"{it}2"] <= one[f"{it}1"] for it in "xy"
        )
        assert any(apart)


def test_a_removed_edge_and_a_purged_node_go_from_wherever_they_were_drawn(page, visit, new_agent):
    notes = (agent := new_agent()).notes
    notes.query("CREATE ({id: 'secret'})<-[:T]-({id: 'a'})-[:T]->({id: 'b'})-[:T]->({id: 'c'})")
    visit(agent, place_of(notes, node="a"))
    link(page, "b").click()
    link(page, "c").click()
    expect(heading(page, "c")).to_be_visible()
    expect(page.locator(".caption")).to_have_text("Drawn: 4 nodes, 3 edges")
    notes.remove_edge("a", "b")
    notes.purge("secret")
    refresh(page)
    expect(page.locator(".caption")).to_have_text("Drawn: 3 nodes, 1 edge")
    assert drawn(page).keys() == {"a", "b", "c"}
    link(page, notes.name).last.click()
    expect(page.locator(".history")).to_contain_text("purged some content")
    expect(page.locator("main")).not_to_contain_text("secret")


def test_the_latest_changes_tell_a_proposal_from_a_change(page, visit, team):
    lead, coder, graph = team
    work = coder.notes.intent
    work.report(work.claim(graph.intent.create("task", {"title": "Fix"}, criteria=["ok"]).id))
    propose_goals(coder, "Ship")
    visit(lead, place_of(graph))
    actions = ["proposed: create", "report", "claim", "create"]
    expect(page.locator(".history .badge")).to_have_text(actions)
    expect(page.locator(".history .node")).to_have_text(["Ship", "Fix", "Fix", "Fix"])


def test_a_compacted_graph_opens_on_the_changes_that_are_left(page, visit, new_agent):
    notes = (agent := new_agent()).notes
    for id in "abcd":
        notes.add_node(id)
    notes.compact(before=2)
    visit(agent, place_of(notes))
    expect(page.locator(".history .node")).to_have_text(["d", "c"])
    assert drawn(page).keys() == {*"abcd"}


def test_signing_out_with_the_network_cut_says_that_it_could_not(page, visit, new_agent):
    visit(new_agent(), "fleet")
    page.route("**/api/sign-out", lambda route: route.abort(), times=1)
    button(page, "Sign out").click()
    expect_outcome(page, "Could not sign out")
    button(page, "Sign out").click()
    expect(page.get_by_label("Token")).to_be_visible()


def test_an_operations_first_example_suits_the_gateway_if_it_is_offered(
    page, visit, console, operator
):
    def send_example(operation, label):
        visit(operator, f"contracts?operation={operation}")
        expect(heading(page, operation)).to_be_visible()
        example = page.locator("details").first
        expect(example.locator(".badge")).to_have_text(label)
        body = json.loads(example.locator("pre").text_content())
        url = console.home.replace("console/", f"ops/{operation}")
        headers = {"Authorization": f"Bearer {operator.token}"}
        return httpx.post(url, json=body, headers=headers, trust_env=False, verify=False)

    operator.graph("team:core").add_node("api", {"text": "The API uses port 8443"})
    assert send_example("search.query", "valid").json()["hits"][0]["id"] == "api"
    assert send_example("context.gather", "valid").status_code == 200
    expect(page.get_by_role("row", name="budget")).to_be_visible()
    assert send_example("history.as_of", "valid").json() == 1
    assert send_example("service.ping", "valid").status_code == 200
    assert send_example("shard.map", "valid for the daemon only").status_code == 404
