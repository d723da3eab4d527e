"""Reading and working the console's pages, as a person does."""

import re
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

HOSTILE = '<img src=x onerror=alert(1)>"></a><script>alert(2)</script>&amp;#/?%'


def go_to(page, address):
    """In Firefox, `goto` would wait for ever for a change of the fragment alone to load."""
    if address.partition("#")[0] != page.url.partition("#")[0]:
        page.goto(address)
        return
    page.evaluate(
        """address => new Promise(done => {
            if (new URL(address).href === location.href) return done();
            addEventListener("hashchange", () => done(), {once: true});
            location.href = address})""",
        address,
    )


def on_drawing(page, function):
    """What a function of Cytoscape's instance gives."""
    return page.locator(".surface").evaluate(f"surface => ({function})(surface._cyreg.cy)")


def drawn(page):
    """The labels of the drawn nodes, with their places on the surface."""
    pairs = "cy.nodes().map(node => [node.data('label'), node.renderedPosition()])"
    return on_drawing(page, f"cy => Object.fromEntries({pairs})")


def place_of(graph, **parameters):
    given = {"graph": graph.name, **parameters}
    return "graphs?" + "&".join(f"{name}={quote(it)}" for name, it in given.items())


def heading(page, name):
    return page.get_by_role("heading", name=name, exact=True)


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def link(scope, name):
    return scope.get_by_role("link", name=name, exact=True)


def in_order(*texts):
    return re.compile(".*".join(map(re.escape, texts)), re.DOTALL)


def tab_to(page, name):
    for _ in range(60):
        page.keyboard.press("Tab")
        if name in page.evaluate(
            "document.activeElement.ariaLabel ?? document.activeElement.text ?? ''"
        ):
            return
    pytest.fail(f"the keyboard does not reach {name!r}")


def fill_in(page, **fields):
    """Fill in the open dialog by its labels, and submit it."""
    dialog = page.get_by_role("dialog")
    for label, text in fields.items():
        dialog.get_by_label(re.compile(rf"^{re.escape(label)}( \(optional\))?$")).fill(text)
    dialog.locator("button.primary").click()


def confirm(page, **fields):
    fill_in(page, **fields)
    expect(page.get_by_role("dialog")).to_have_count(0)


def expect_outcome(page, text):
    expect(page.locator(".outcomes [role=status]")).to_contain_text(text)


def refresh(page):
    """Coming back to a tab makes each panel load at once, where a test would wait for seconds."""
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
