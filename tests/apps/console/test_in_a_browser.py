"""The console as a person uses it. Each test has agents of its own."""

import os
import re
import signal

import pytest
from playwright.sync_api import expect

HOSTILE = '<img src=x onerror=alert(1)>"></a><script>alert(2)</script>&amp;#/?%'


def drawn(page):
    """The labels of the nodes that Cytoscape holds, with their places on the surface."""
    return page.locator(".surface").evaluate(
        """surface => Object.fromEntries(
            surface._cyreg.cy.nodes().map(node => [node.data("label"), node.renderedPosition()]))"""
    )


def heading(page, name):
    return page.get_by_role("heading", name=name, exact=True)


def tab_to(page, name):
    for _ in range(40):
        page.keyboard.press("Tab")
        if name in page.evaluate(
            "document.activeElement.ariaLabel ?? document.activeElement.text ?? ''"
        ):
            return
    pytest.fail(f"the keyboard does not reach {name!r}")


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
    expect(page.get_by_label("Token")).to_be_focused()
    other.close()
    page.goto(console.address)
    expect(page.get_by_role("alert")).to_contain_text("has been used")


def test_a_bad_or_rotated_token_leads_to_the_form(page, console, visit, operator, new_agent):
    page.goto(console.home + "#/")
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
    expect(page.locator(".history li").last).to_contain_text(re.compile("a clash.*8443 9443"))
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
    expect(page.get_by_role("list", name="Outgoing")).to_have_count(0)
    assert drawn(page).keys() == {"api", "db"}


def test_a_hub_in_a_large_graph_is_fetched_and_drawn_a_page_at_a_time(page, visit, operator):
    with operator.graph("large").batch() as batch:
        for number in range(100_000):
            batch.add_node(f"n{number}")
        for number in range(1, 25_001):
            batch.add_edge("n0", f"n{number}")
            batch.add_edge(f"n{25_000 + number}", "n0")
    visit(operator, "graphs?graph=large")
    expect(page.locator(".panel")).to_contain_text("100,000 nodes · 50,000 edges")
    page.get_by_role("link", name="n0", exact=True).click()
    expect(heading(page, "Outgoing 25,000")).to_be_visible()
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
    page.reload(wait_until="networkidle")  # a connection that was held would starve other tabs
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


def test_the_board_has_now_next_and_later(page, visit, new_agent):
    lead = new_agent()
    board = new_agent(manager=lead.agent).notes
    intent = lead.graph(board.name).intent
    goal = intent.create("goal", {"title": "Ship"}).id
    tasks = {it: intent.create("task", {"title": it}).id for it in ("held", "ready", "blocked")}
    for task in tasks.values():
        intent.link(task, goal, "part_of")
    intent.link(tasks["blocked"], tasks["held"], "depends_on")
    board.intent.claim(tasks["held"], lease_secs=7200)
    visit(lead, "board")
    now, next, later = (page.get_by_role("region", name=it) for it in ("Now", "Next", "Later"))
    expect(now.get_by_role("link")).to_have_count(4)
    expect(now.get_by_role("listitem").filter(has_text="held")).to_contain_text("claimed")
    page.get_by_role("link", name="In an hour").click()
    expect(next.get_by_role("link")).to_have_text(["ready"])
    expect(later.get_by_role("link")).to_have_text(["blocked"])


def test_proposals_are_approved_and_rejected_by_those_with_authority(page, visit, new_agent):
    lead = new_agent()
    coder = new_agent(manager=lead.agent)
    intent = coder.notes.intent
    good, bad = (intent.create("goal", {"title": title}).id for title in ("good", "bad"))
    visit(coder, "approvals")
    page.get_by_role("button", name="Approve: create good").click()
    expect(page.locator(".waiting").first.get_by_role("alert")).to_contain_text("may not")
    page.get_by_role("button", name="Sign out").click()
    visit(lead, "approvals")
    expect(page.locator(".waiting")).to_have_count(2)
    tab_to(page, "Approve: create good")
    page.keyboard.press("Enter")
    expect(page.locator(".waiting")).to_have_count(1)
    tab_to(page, "Reject: create bad")
    page.keyboard.press("Space")
    expect(page.get_by_text("No change waits")).to_be_visible()
    assert (intent.get(good).status, intent.get(bad).status) == ("active", "deprecated")


def test_classifications_are_approved_and_rejected(page, visit, new_agent):
    agent = new_agent()
    taxonomy = agent.taxonomy(agent.notes.name)
    taxonomy.init("two-level", approval="strict")
    taxonomy.propose(
        "mend the login", ["code", "mend.login"], axes={"mend.login": {"name": "Mend"}}
    )
    taxonomy.propose(HOSTILE, ["code", "nonsense"])
    visit(agent, "approvals")
    expect(page.locator(".subject")).to_have_text(["mend the login", HOSTILE])
    expect(page.locator(".waiting").last).to_contain_text("'name' of 'nonsense' is missing")
    page.get_by_role("button", name="Approve: mend the login").click()
    page.get_by_role("button", name="Reject: <img").click()
    expect(page.get_by_text("No classification waits")).to_be_visible()
    ids = {node.id for node in taxonomy.nodes()}
    assert ("mend.login" in ids, "nonsense" in ids) == (True, False)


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
    for part in (".panel .title", ".facts", ".sources", ".rows", ".history"):
        shows_as_text(part)
    expect(page.locator(".panel")).to_contain_text("__proto__a\\u202eb")
    expect(page.get_by_role("button", name="Show all 100,000 characters")).to_be_visible()
    for view, part in [("Board", ".column"), ("Approvals", ".waiting"), ("Channels", ".picker")]:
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


def test_a_failure_is_shown_and_mended_and_the_theme_follows_the_system(page, visit, new_agent):
    page.route("**/api/graphs", lambda route: route.abort())
    visit(new_agent(), "graphs")
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    page.unroute("**/api/graphs")
    page.get_by_label("Filter graphs").fill("bus")
    expect(page.get_by_role("link", name="__bus__")).to_be_visible()
    page.emulate_media(color_scheme="dark")
    expect(page.locator("html")).to_have_css("color-scheme", "dark")
    page.get_by_role("button", name="Light theme").click()
    page.reload()
    expect(page.locator("html")).to_have_css("color-scheme", "light")


def test_the_demos_fleet_is_shown_with_a_shard_that_has_died(page, demo):
    page.goto(demo.address)
    page.get_by_role("link", name="Fleet").click()
    expect(page.get_by_role("row", name="team:shop")).to_contain_text(re.compile("lead.*coder"))
    expect(page.get_by_role("row", name="agent:deployer")).to_contain_text("on-call")
    expect(page.locator(".shards .badge")).to_have_text(["ok", "ok"])
    with page.expect_response("**/api/shards") as asked:
        pass
    os.kill(asked.value.json()[1]["status"]["pid"], signal.SIGKILL)
    expect(page.locator(".shards .badge")).to_have_text(["ok", "out of reach"])
