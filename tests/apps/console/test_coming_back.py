"""What someone who comes back to a working fleet sees, and what they can do about it."""

import pytest
from playwright.sync_api import expect

from tests.support.browsers import (
    HOSTILE,
    button,
    confirm,
    expect_outcome,
    go_to,
    heading,
    in_order,
    link,
    refresh,
)
from tests.support.fleets import busy_fleet


@pytest.fixture
def own_console(page, daemon, start_console):
    """Gives a function that opens the console of this test's own daemon, as the operator."""
    return lambda: go_to(page, start_console(daemon.endpoint, "--no-browser").address)


def test_an_empty_store_shows_the_first_step(page, own_console):
    own_console()
    expect(page.locator("main")).to_contain_text("epigraph setup")


def test_the_first_page_has_each_need_with_its_action(page, daemon, own_console):
    with busy_fleet(daemon) as fleet:
        own_console()
        needs = page.get_by_role("list", name="Needs you").locator(".waiting")
        expect(needs).to_have_count(6)
        expect(needs.first).to_contain_text(in_order("Question", "coder", "Which port?", "9443"))
        expect(link(page, "Overview").locator(".count")).to_have_text("6")
        expect(link(page, "Approvals").locator(".count")).to_have_text("1")
        expect(page.get_by_role("list", name="Now")).to_contain_text(
            in_order("coder", "Migrate", "db/**")
        )
        news = page.get_by_role("list", name="Since you last looked").get_by_role("listitem")
        expect(news).to_contain_text(
            [in_order("Learned", "coder", "Tests need Redis"), in_order("Finished", "Set up CI")]
        )

        button(page, "9443: Which port?").click()
        assert fleet.chat.answer_to(fleet.question, timeout=30).text == "9443"
        button(page, "Approve: create Rewrite it all").click()
        button(page, "Pass: Add login").click()
        button(page, "Take back: Tune the cache").click()
        confirm(page, Reason="its agent has gone")
        button(page, "Add note: Migrate").click()
        confirm(page, Note="The password is in the vault.")
        assert "in the vault" in fleet.coder.inbox.unread()[-1].text
        expect(needs).to_contain_text([in_order("Check failed", "Fix refunds", "two fail")])
        expect(needs).to_have_count(1)
        expect(news.first).to_contain_text(in_order("Finished", "coder", "Add login"))

        page.reload()
        expect(news).to_have_count(3)
        button(page, "Mark as seen").click()
        expect(news).to_have_count(0)


def test_a_report_needs_you_once_its_verifier_has_ended(page, daemon, own_console):
    with daemon.connect_sync() as operator:
        operator.agents.join("shop", "shop")
    with daemon.connect_sync(agent="shop") as account:
        worker, checker = (account.sessions.open("shop", key, lease_secs=600) for key in "ab")
        account.sessions.end("shop", "b")
    with daemon.connect_sync(agent=worker.id) as session:
        board = session.graph("team:shop")
        board.intent.create("task", {"title": "Count"}, verifiers=[checker.name])
        board.intent.report(board.intent.claim())
        board.reserve(["till.py"])
        own_console()
        button(page, "Pass: Count").click()
        expect_outcome(page, "Passed")
        link(page, "Board").click()
        expect(page.get_by_role("list", name="Reserved files")).to_contain_text(
            in_order("till.py", "while its session lasts")
        )


def test_a_task_has_a_page_and_its_note_is_on_its_card(page, visit, team):
    lead, coder, graph = team
    board, work = graph.intent, coder.notes.intent
    goal = board.create("goal", {"title": "Ship"}).id
    id = board.create("task", {"title": "Fix"}, criteria=["tests pass"], parent=goal).id
    work.report(work.claim(id), [{"kind": "commit", "locator": "first-try"}])
    board.verify(id, False, note="two fail")
    lease = work.claim(id, lease_secs=3600)
    work.add_note(id, f"BLOCKED: {HOSTILE}")
    visit(lead, f"board?graph={graph.name}")
    expect(page.locator(".task")).to_contain_text(f"BLOCKED: {HOSTILE}")
    work.report(lease, [{"kind": "commit", "locator": "second-try"}])
    link(page, "Fix").click()
    for part, text in {
        ".fields": in_order("Holder", coder.agent, "Part of", "Ship"),
        "[data-key=Checks]": in_order("to check", "tests pass"),
        "[data-key=Evidence]": "second-try",
        "[data-key=Notes]": HOSTILE,
        "[data-key=Claims]": in_order("claimed", "failed it", "two fail", "first-try", "claimed"),
    }.items():
        expect(page.locator(part).first).to_contain_text(text)
    button(page, "Fail: Fix").click()
    confirm(page, **{"What is wrong": "one still fails"})
    assert board.attempt(id).failure.note == "one still fails"


def test_done_is_newest_first_and_a_finished_goal_stays_in_view(page, visit, team):
    lead, _, graph = team
    board = graph.intent
    goal = board.create("goal", {"title": "Ship"}).id
    ids = {title: board.create("task", {"title": title}, parent=goal).id for title in "abc"}
    for title in "bca":
        board.report(board.claim(ids[title]))
    board.complete(goal)
    visit(lead, "board")
    page.get_by_role("link", name="Ship finished").click()
    expect(heading(page, "Ship")).to_be_visible()
    expect(page.get_by_role("region", name="Done").locator(".task > a")).to_have_text([*"acb"])


def test_conversations_show_what_is_new_and_what_a_reply_answers(page, daemon, own_console):
    with daemon.connect_sync() as operator:
        token = operator.agents.add("coder")
        operator.agents.add("tester")
    with daemon.connect_sync(token=token) as coder:
        old, new = (coder.channels.group(["tester"], topic=topic) for topic in ("Old", "New"))
        asked = old.send("Which port?")
        new.send("Hello")
        old.send("9443, I think", reply_to=asked)
        own_console()
        link(page, "Channels").click()
        entries = page.locator(".picker a")
        expect(entries).to_contain_text(
            [in_order("unread", "Old", "coder: 9443"), in_order("unread", "New", "coder: Hello")]
        )
        entries.first.click()
        expect(page.locator(".original")).to_have_text("In reply to coder: Which port?")
        expect(entries.first).not_to_contain_text("unread")

        button(page, "New conversation").click()
        confirm(page, Agent="coder", Message="Please stop")
        expect(page.locator(".bubble")).to_have_text(["Please stop"])
        assert [(it.sender, it.text) for it in coder.inbox.unread()] == [
            ("@operator", "Please stop")
        ]


def test_a_conversation_follows_while_the_pointer_rests_on_it(page, visit, team):
    lead, coder, _ = team
    chat = coder.channels.direct(lead.agent)
    for number in range(30):
        chat.send(f"line {number}")
    visit(lead, f"channels?channel={chat.name}")
    page.get_by_text("line 28").last.hover()
    for number in range(30, 45):
        chat.send(f"line {number}")
    expect(page.locator(".bubble", has_text="line 44")).to_be_in_viewport()


def test_a_narrow_screen_keeps_the_message_box_clear_and_the_table_whole(page, visit, team):
    lead, coder, _ = team
    coder.agents.set_status("x" * 256)
    visit(lead, f"channels?channel={coder.channels.direct(lead.agent).name}")
    page.set_viewport_size({"width": 400, "height": 720})
    (box := page.get_by_role("textbox", name="Message")).fill("Hello")
    box.press("Enter")
    expect_outcome(page, "Sent")
    notice = page.locator(".outcomes").bounding_box()
    assert notice["y"] + notice["height"] < box.bounding_box()["y"]
    link(page, "Fleet").click()
    expect(page.get_by_text("x" * 256)).to_be_visible()
    for width in (400, 800):
        page.set_viewport_size({"width": width, "height": 720})
        assert page.locator("main").evaluate("main => main.scrollWidth <= main.clientWidth")


def test_an_address_and_a_session_expire(page, daemon, start_console, tmp_path):
    clock = tmp_path / "seconds ahead"
    clock.write_text("0")
    program = f"""
import pathlib, time
real = time.time
time.time = lambda: real() + float(pathlib.Path({str(clock)!r}).read_text())
import epigraph.apps.console.sessions  # it keeps this clock
time.time = real
from epigraph.apps.cli import main
main()"""
    late, prompt = (start_console(daemon.endpoint, "--no-browser", program=program) for _ in "ab")
    go_to(page, prompt.address)
    expect(heading(page, "Overview")).to_be_visible()
    clock.write_text(str(12 * 3600))
    refresh(page)
    expect(page.get_by_role("alert")).to_contain_text("the session has ended")
    go_to(page, late.address)
    expect(page.get_by_role("alert")).to_contain_text("120 seconds old")
