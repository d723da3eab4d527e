"""Each view of the demo's fleet, wide and light and then narrow and dark."""

import shutil

import pytest
from playwright.sync_api import expect

from benchmarks.peers import axe_core
from tests.support.browsers import button, drawn, go_to, heading, link

SHOP = "graphs?graph=team:shop"
PLACES = {  # each with what to click there
    "overview": [],
    SHOP: [],
    f"{SHOP}&node=checkout": ["button:text-is('Purge')"],
    f"{SHOP}&source=checkout&target=payments": [],
    f"{SHOP}&cypher=MATCH (a)-[r]->(b) RETURN a, r, b, a.text, b.text LIMIT 3": [],
    "graphs?q=checkout": [],
    "channels": [".picker a"],
    "board?graph=team:shop": [".in_progress .task > a"],
    "approvals": ["button:text-is('Correct')"],
    "fleet": [],
    "contracts?operation=search.query": [],
}

VIOLATIONS = """async () => (await axe.run({resultTypes: ["violations"]})).violations.flatMap(
    ({id, nodes}) => nodes.map(node => `${id}: ${node.target}: ${node.failureSummary}`))"""
SIDEWAYS = """[...document.querySelectorAll("html, body *")].filter(it =>
    (it.matches("html") || getComputedStyle(it).overflowX === "auto")
    && it.scrollWidth > it.clientWidth).map(it => it.outerHTML.slice(0, 80))"""


@pytest.mark.skipif(not shutil.which("npm"), reason="axe comes from npm")
def test_axe_finds_nothing_and_at_400_px_nothing_scrolls_sideways(page, demo):
    faults = []

    def check(where):
        expect(page.locator("[aria-busy]")).to_have_count(0)
        faults.extend((where, it) for it in page.evaluate(VIOLATIONS) + page.evaluate(SIDEWAYS))

    def check_each_place():
        for place, clicks in PLACES.items():
            go_to(page, f"{demo.home}#/{place}")
            check(place)
            for selector in clicks:
                page.locator(selector).first.click()
                expect(page.locator("dialog, .bubble, .task-page .fields").first).to_be_visible()
                check(f"{place} {selector}")

    page.goto(demo.home)
    page.evaluate(axe_core().read_text() + ";null")
    check("signing in")
    go_to(page, demo.address)
    expect(link(page, "team:shop").first).to_be_visible()
    check_each_place()
    button(page, "Dark theme").click()
    page.set_viewport_size({"width": 400, "height": 720})
    check_each_place()
    assert not faults, "\n".join(map(str, faults))

    go_to(page, f"{demo.home}#/{SHOP}")
    expect(page.locator(".caption")).to_contain_text("Drawn")
    page.locator(".surface").click(position=drawn(page)["checkout"])
    expect(heading(page, "checkout")).to_be_in_viewport()
    expect(heading(page, "Properties")).to_be_in_viewport()
