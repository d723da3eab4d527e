"""Signing in, and finding and reading things. Each test has agents of its own."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.browsers import (
    HOSTILE,
    button,
    confirm,
    drawn,
    go_to,
    heading,
    in_order,
    link,
    on_drawing,
    place_of,
    refresh,
    tab_to,
)


def test_a_ticket_signs_in_once_and_leaves_no_trace(page, console, operator):
    page.goto("about:blank")
    policy = page.goto(console.address).headers["content-security-policy"].split("; ")
    assert {"default-src 'none'", "script-src 'self'", "frame-ancestors 'none'"} <= {*policy}
    expect(page.get_by_role("banner")).to_contain_text("@operator")
    assert "ticket" not in page.url
    assert page.context.cookies() == []
    assert operator.token not in page.evaluate("JSON.stringify([localStorage, sessionStorage])")
    other = page.context.new_page()
    other.goto(console.home.removesuffix("console/") + "#/fleet")
    expect(heading(other, "Shards")).to_be_visible()
    other.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("Token")).to_be_visible()
    other.close()
    page.bring_to_front()
    go_to(page, console.address)
    expect(page.get_by_role("alert")).to_contain_text("has been used")


def test_a_bad_or_rotated_token_leads_to_the_form(page, console, visit, operator, new_agent):
    go_to(page, console.home + "#/")
    page.get_by_label("Token").fill("ünknown")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("malformed")
    agent = new_agent()
    visit(agent, "graphs?graph=agent:nobody")
    expect(page.get_by_role("alert")).to_contain_text("Not yours to read")
    operator.agents.rotate(agent.agent)
    page.get_by_role("link", name="Fleet").click()
    expect(page.get_by_label("Token")).to_be_visible()


def test_a_graph_is_explored_from_a_hit_by_keyboard_and_by_mouse(page, visit, new_agent):
    agent, stranger = new_agent(), new_agent()
    stranger.notes.add_node("secret", {"text": "the gateway's password"})
    cited = {"kind": "file", "locator": "deploy.yaml:12"}
    with agent.notes.batch() as batch:
        batch.add_node("api", {"text": "the gateway", "port": 8443, "sources": [cited]})
        batch.add_node("db", {"serial": 2**63 - 1})
        batch.add_node("disk")
        batch.add_edge("api", "db", {"type": "reads"})
        batch.add_edge("db", "disk", {"type": "fills"})
    agent.notes.update_node("api", {"port": 9443}, cause="a clash")
    visit(agent, "graphs")
    page.keyboard.press("/")
    page.keyboard.type("gateway\n")
    expect(page.locator(".hits")).to_contain_text("api")
    expect(page.locator("main")).not_to_contain_text(re.compile(f"secret|{stranger.notes.name}"))
    tab_to(page, "api")
    page.keyboard.press("Enter")
    expect(heading(page, "api")).to_be_focused()
    expect(page.locator(".sources")).to_contain_text("deploy.yaml:12")
    expect(page.locator(".history > li").first).to_contain_text(re.compile("a clash.*8443 9443"))
    assert drawn(page).keys() == {"api", "db"}

    tab_to(page, "db")
    page.keyboard.press("Enter")
    expect(page.locator(".panel")).to_contain_text(str(2**63 - 1))
    assert drawn(page).keys() == {"api", "db", "disk"}
    page.locator(".surface").click(position=drawn(page)["disk"])
    expect(heading(page, "disk")).to_be_visible()
    page.go_back()
    expect(page.get_by_role("list", name="Outgoing")).to_contain_text("disk")
    agent.notes.remove_node("disk")
    refresh(page)
    expect(page.get_by_role("list", name="Outgoing")).to_have_count(0)
    assert drawn(page).keys() == {"api", "db"}


def test_a_hub_in_a_large_graph_is_fetched_and_drawn_a_page_at_a_time(page, visit, operator):
    with operator.graph("large").batch() as batch:
        for number in range(10_000):
            batch.add_node(f"n{number}")
        for number in range(1, 2501):
            batch.add_edge("n0", f"n{number}")
            batch.add_edge(f"n{2500 + number}", "n0")
    visit(operator, "graphs?graph=large")
    expect(page.locator(".panel")).to_contain_text("10,000 nodes · 5,000 edges")
    link(page, "n0").first.click()
    expect(heading(page, "Outgoing 2,500")).to_be_visible()
    page.get_by_role("link", name="Next outgoing edges").click()
    expect(page.get_by_role("list", name="Outgoing").get_by_role("link").first).to_have_text("n26")
    assert len(drawn(page)) == 51
    sizes = page.evaluate(
        """performance.getEntriesByType("resource")
            .filter(it => it.initiatorType === "fetch").map(it => it.decodedBodySize)"""
    )
    assert 0 < max(sizes) < 20_000


def test_a_conversation_is_live_and_then_a_record(page, visit, new_agent):
    one, other = new_agent(), new_agent()
    chat = one.channels.direct(other.agent, topic="Ports")
    for number in range(1, 121):
        chat.send(f"line {number}")
    visit(other, "channels")
    page.get_by_role("link", name="Ports").click()
    page.mouse.move(0, 0)
    messages = page.locator(".bubble")
    expect(messages).to_have_text([f"line {number}" for number in range(21, 121)])
    expect(messages.last).to_be_in_viewport()
    chat.send("the latest")
    expect(messages.last).to_have_text("the latest")
    expect(messages.last).to_be_in_viewport()
    page.get_by_role("button", name="Show more").click()
    expect(messages).to_have_count(121)
    chat.close("It is 9443.")
    expect(page.locator(".record")).to_contain_text(re.compile("It is 9443.*121 messages"))


def test_hostile_text_stays_text_in_every_view(page, visit, new_agent):
    agent, other = new_agent(), new_agent()
    cited = [{"kind": HOSTILE, "locator": "javascript:alert(3)", "excerpt": HOSTILE}]
    awkward = {HOSTILE: HOSTILE, "type": HOSTILE, "__proto__": "a\u202eb", "long": "x" * 100_000}
    agent.notes.add_node(HOSTILE, awkward | {"sources": cited, "text": "needle"}, cause=HOSTILE)
    agent.notes.add_edge(HOSTILE, HOSTILE, {"type": HOSTILE})
    agent.notes.intent.create("task", {"title": HOSTILE})
    agent.notes.intent.create("goal", {"title": HOSTILE}, source_refs=cited)
    agent.channels.direct(other.agent, topic=HOSTILE).send(HOSTILE, {HOSTILE: HOSTILE})

    def shows_as_text(selector):
        expect(page.locator(selector).first).to_contain_text(HOSTILE)
        assert page.locator("main :is(img, script, a:not([href^='#/']))").count() == 0

    visit(agent, "graphs?q=needle")
    shows_as_text(".hits")
    page.locator(".hits a").first.click()
    for part in (".panel .title", ".fields", ".sources", ".rows", ".history"):
        shows_as_text(part)
    expect(page.locator(".panel")).to_contain_text("__proto__a\\u202eb")
    expect(page.get_by_role("button", name="Show all 100,000 characters").first).to_be_visible()
    for view, part in [("Board", ".task"), ("Approvals", ".waiting"), ("Channels", ".picker")]:
        page.get_by_role("link", name=view, exact=True).click()
        shows_as_text(part)
    page.locator(".picker a").click()
    shows_as_text(".bubble")


def test_contracts_are_browsed_through_their_references(page, visit, new_agent):
    visit(new_agent(), "contracts")
    page.get_by_label("Filter contracts").fill("node.add")
    page.get_by_role("link", name="node.add", exact=True).click()
    expect(page.get_by_role("row", name="if_version")).to_contain_text("integer | null")
    page.locator("summary", has_text="valid").first.click()
    expect(page.locator("details[open]")).to_contain_text('"graph"')
    page.get_by_role("link", name="Extensions").first.click()
    expect(heading(page, "Extensions")).to_be_focused()
    expect(page.locator("summary")).to_contain_text("schema.json")


def test_a_failure_is_shown_and_mended(page, visit, new_agent):
    page.route("**/api/graphs", lambda route: route.abort())
    visit(new_agent(), "graphs")
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    page.unroute("**/api/graphs")
    page.get_by_label("Filter graphs").fill("bus")
    expect(page.get_by_role("link", name="__bus__")).to_be_visible()


def test_the_theme_follows_the_system_until_one_is_chosen(page, visit, new_agent):
    if page.context.browser.browser_type.name != "chromium":
        pytest.skip("Playwright cannot set Firefox's colour scheme")
    visit(new_agent(), "fleet")
    page.emulate_media(color_scheme="dark")
    expect(page.locator("html")).to_have_css("color-scheme", "dark")
    page.get_by_role("button", name="Light theme").click()
    page.reload()
    expect(page.locator("html")).to_have_css("color-scheme", "light")


def test_history_is_newest_first_with_content_and_the_changed_item(page, visit, new_agent):
    notes = (agent := new_agent()).notes
    notes.add_node("ann", {"role": "first draft"})
    notes.remove_node("ann")
    notes.add_node("ann", {"likes": ["tea", "maps", "rain"]})
    notes.update_node("ann", {"likes": ["tea", "chess", "rain"]})
    visit(agent, place_of(notes, node="ann"))
    entries = page.locator(".history > li")
    expect(entries).to_contain_text(
        [
            in_order("changed it", "2 unchanged"),
            in_order("added it", "maps"),
            in_order("removed it", "first draft"),
            in_order("added it", "first draft"),
        ]
    )
    expect(entries.first.locator("del")).to_have_text("maps")
    expect(entries.first.locator("ins")).to_have_text("chess")


def test_an_edge_is_inspected_from_the_drawing_and_from_the_panel(page, visit, new_agent):
    notes = (agent := new_agent()).notes
    notes.add_node("api"), notes.add_node("db")
    notes.add_edge("api", "db", {"type": "reads", "pool": 4})
    notes.add_edge("api", "db", {"type": "reads", "pool": 8}, cause="more load")
    visit(agent, place_of(notes, node="api"))
    link(page, "reads").click()
    expect(page.locator(".edges")).to_contain_text(in_order("reads", "pool", "8"))
    expect(page.locator(".history > li").first).to_contain_text(in_order("more load", "4 8"))
    notes.add_edge("api", "db", {"type": "reads", "pool": 1}, key="replica")
    page.go_back()
    expect(page.locator(".caption")).to_contain_text("2 edges")
    page.locator(".surface").click(
        position=on_drawing(page, "cy => cy.edges()[0].renderedMidpoint()")
    )
    expect(page.locator(".edges > li")).to_contain_text(["pool8", "key replica"])


def test_a_hit_shows_its_name_its_passage_and_its_dates(page, visit, new_agent):
    notes = (agent := new_agent()).notes
    notes.add_node("p7", {"name": "Ann", "notes": ["Plays chess", "Allergic to walnuts"]})
    old = notes.remember("Ann lives in Oslo", about=["p7"], key="home", at="2020-06-15").id
    notes.remember("Ann lives in Lima", about=["p7"], key="home", at="2023-06-15")
    visit(agent, "graphs?q=walnuts")
    hit = page.locator(".hits li").first
    expect(hit.locator("strong")).to_have_text("Ann")
    expect(hit.locator("p")).to_have_text("Allergic to walnuts")
    ended = in_order("ended", "from Jun 15, 2020", "until Jun 15, 2023")
    visit(agent, "graphs?q=Oslo")
    expect(page.locator(".hits li", has_text="Oslo")).to_contain_text(ended)
    visit(agent, place_of(notes, node="p7"))
    expect(page.locator(".facts li")).to_contain_text([in_order("Lima", "2023"), ended])
    visit(agent, place_of(notes, node=old))
    expect(page.locator(".fact")).to_contain_text(ended)
    link(page, "The fact that replaced it").click()
    expect(heading(page, "Ann lives in Lima")).to_be_visible()


def test_a_query_gives_a_table_or_a_drawing_and_writes_only_when_asked(page, visit, new_agent):
    notes = (agent := new_agent()).notes
    notes.query("CREATE (:Service {id: 'api', port: 80})-[:READS]->(:Store {id: 'db'})")

    def run(query):
        page.get_by_label("Cypher query").fill(query)
        page.keyboard.press("Control+Enter")

    visit(agent, place_of(notes))
    link(page, "Query").click()
    run("MATCH (n:Service) RETURN n.id AS id, n.port AS port, null AS none, {id: 'x'} AS map")
    expect(page.get_by_role("columnheader")).to_have_text(["id", "port", "none", "map"])
    expect(page.get_by_role("cell")).to_have_text(["api", "80", "null", '{"id":"x"}'])
    expect(page.locator(".canvas")).to_be_hidden()
    run("MATCH p = ()-->() RETURN p")
    expect(page.locator(".caption")).to_have_text("Drawn: 2 nodes, 1 edge")
    expect(page.locator(".canvas")).to_be_visible()
    run("MATCH (n RETURN n")
    expect(page.get_by_role("alert")).to_contain_text("line 1, column")

    visit(agent, place_of(notes, cypher="MATCH (n:Store) DETACH DELETE n"))
    button(page, "Run and write").click()
    assert notes.has_node("db")
    confirm(page, Reason="retired")
    assert notes.history("db")[-1].cause == "retired"
    assert not notes.has_node("db")


def test_fleet_shows_who_is_there_what_each_holds_and_what_graphs_take(page, visit, team, operator):
    lead, coder, graph = team
    operator.agents.add(away := f"{lead.agent}-away", manager=lead.agent)
    coder.notes.intent.claim(graph.intent.create("task", {"title": "Fix login"}).id)
    coder.notes.reserve(["src/login/**"])
    coder.agents.set_status("Reading the logs")
    visit(lead, "fleet")
    row = page.get_by_role("row").filter(has=link(page, coder.agent))
    expect(row).to_contain_text(in_order("connected", "Reading the logs", "Fix login", "src/login"))
    expect(page.get_by_role("row").filter(has=link(page, away))).to_contain_text("not seen")
    (usage,) = (it for it in lead.storage.usage() if it.graph == graph.name)
    cells = page.get_by_role("row").filter(has=link(page, graph.name)).get_by_role("cell")
    expect(cells.nth(1)).to_have_text(re.compile(r"[\d.]+ KiB"))
    disk = usage.history + usage.checkpoint + usage.index
    expect(cells.nth(2)).to_have_text(f"{disk / 1024:.1f} KiB" if disk >= 1024 else f"{disk} B")
