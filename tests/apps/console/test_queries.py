"""The query box, and the drawing beside it."""

import pytest
from playwright.sync_api import expect

from tests.support.browsers import (
    button,
    expect_outcome,
    fill_in,
    heading,
    link,
    on_drawing,
    place_of,
    refresh,
)

ENDLESS = "UNWIND range(1, 200000) AS a UNWIND range(1, 200000) AS b WITH sum(a % (b + 1)) AS n"


def test_a_read_is_stopped_and_is_not_sent_again(page, visit, new_agent):
    notes = (agent := new_agent()).notes
    sent = []
    visit(agent, place_of(notes, cypher=""))
    page.route("**/api/query", lambda route: (sent.append(route), route.continue_()), times=2)
    page.get_by_label("Cypher query").fill(f"{ENDLESS} RETURN n")
    button(page, "Run").click()
    button(page, "Stop").click()
    expect(page.get_by_role("alert")).to_contain_text("Stopped")
    notes.add_node("a change")
    for _ in range(2):  # the second check of the graph's version follows any second run
        with page.expect_response("**/graph.info"):
            refresh(page)
    assert len(sent) == 1
    page.unroute("**/api/query")


def test_cancel_stops_a_write(page, visit, new_agent):
    notes = (agent := new_agent()).notes
    visit(agent, place_of(notes, cypher=f"{ENDLESS} CREATE ({{total: n}})"))
    button(page, "Run and write").click()
    with page.expect_request("**/query.write"):
        fill_in(page, Reason="a slip")
    button(page, "Cancel").click()
    expect_outcome(page, "Stopped")
    notes.add_node("next")  # a query that still ran would hold this write up, past the timeout
    assert [node.id for node in notes.iter_nodes()] == ["next"]


def test_the_drawing_has_only_the_edges_that_were_returned_with_labels(page, visit, new_agent):
    notes = (agent := new_agent()).notes
    notes.query("CREATE (a:A)-[:CALLS]->(b:B), (b)-[:BILLS]->(a)")
    visit(agent, place_of(notes, cypher="MATCH (a)-[r:CALLS]->(b) RETURN a, r, b"))
    expect(page.locator(".caption")).to_have_text("Drawn: 2 nodes, 1 edge")
    assert on_drawing(page, "cy => cy.edges().map(edge => edge.style('label'))") == ["CALLS"]


def test_a_warning_names_the_nearest_label(page, visit, new_agent):
    notes = (agent := new_agent()).notes
    notes.query("CREATE (:Service)")
    visit(agent, place_of(notes, cypher="MATCH (n:Servise) RETURN n"))
    expect(page.locator(".results .notice")).to_contain_text("Service")


@pytest.mark.parametrize("start", [{}, {"node": "db"}, {"cypher": "RETURN 1"}])
def test_a_hit_opens_inside_the_graph_that_is_open(page, visit, new_agent, start):
    notes = (agent := new_agent()).notes
    with notes.batch() as batch:
        for id, text in {"api": "the gateway", "db": "", "disk": "", "alone": ""}.items():
            batch.add_node(id, {"text": text})
        batch.add_edge("api", "db"), batch.add_edge("api", "disk")
    visit(agent, place_of(notes, **start))
    expect(page.locator(".panel .note").first).to_be_visible()
    page.get_by_role("searchbox", name="Search").fill("gateway")
    page.keyboard.press("Enter")
    expect(page.locator(".hits a").first).to_contain_text("api")
    page.wait_for_timeout(500)  # for the drawing to notice that it is off the page
    # Cytoscape notices that it is back after 100 ms. Make sure that the answer comes first.
    page.evaluate("""window.realTimeout = setTimeout;
        window.setTimeout = (run, ms, ...rest) => realTimeout(run, ms > 100 ? ms : 3000, ...rest);
        document.querySelector(".hits a").click()""")
    expect(heading(page, "Outgoing 2").or_(page.locator(".failure"))).to_be_visible()
    page.evaluate("window.setTimeout = realTimeout; null")
    expect(page.locator(".failure")).to_have_count(0)


def test_the_latest_changes_are_paged(page, visit, new_agent):
    notes = (agent := new_agent()).notes
    for number in range(70):
        notes.add_node(f"n{number}")
    visit(agent, place_of(notes))
    link(page, "Earlier changes").click()
    expect(page.locator(".history .node")).to_have_text([f"n{it}" for it in range(9, -1, -1)])
    expect(link(page, "Earlier changes")).to_have_count(0)
