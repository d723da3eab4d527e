"""What `epigraph setup HOST`, with no flags, gives to each real host."""

import sys

import pytest

from tests.support.machines import name_in

from .real_hosts import ClaudeCode, Codex, Gemini, Opencode


@pytest.mark.parametrize("host", [ClaudeCode, Codex, Gemini, Opencode])
def test_a_session_in_a_later_worktree_works_with_one_at_the_root(machine, host):
    shop = machine.repository("shop", "claude-code", host.host)
    assert machine.run("git status --porcelain", shop).stdout == ""
    earlier = ClaudeCode(machine, shop, "Should prices be floats? <private>for Acme</private>")
    earlier.write("DECISIONS.md", "Cents")
    earlier.finish("No: whole cents, because rounding broke the invoices.")
    holder = ClaudeCode(machine, shop, "Rename things")
    holder.tool("reserve_files", patterns=[str(shop / "src/held.py")], reason="renaming")
    holder.tool("remember", text="Releases are cut on Tuesdays", pinned=True)
    holder.tool("create_task", title="Write the changelog")
    their_name = name_in(holder.shown)

    machine.run("git worktree add ../side", shop)
    folder = machine.folder / "side/src"
    session = host(machine, folder, "Why are prices not floats?")
    name = name_in(session.shown)
    assert name != their_name
    assert f"{their_name}: holds 'src/held.py'" in session.shown
    assert session.shown.count("Releases are cut on Tuesdays") == 1
    assert "rounding broke the invoices" in session.shown
    assert "DECISIONS.md" in session.shown
    assert "Acme" not in session.shown

    assert "Write the changelog" in session.tool("claim_task")
    session.tool("reserve_files", patterns=["src/own.py"])
    assert f"is reserved by {name}" in holder.write("src/own.py", "theirs")
    assert f"is reserved by {their_name} for 'renaming'" in session.write("held.py", "mine")
    session.write("own.py", "mine")
    assert sorted(it.name for it in folder.iterdir()) == ["own.py", "prices.py"]
    assert not (shop / "src/own.py").exists()

    assert f"is reserved by {their_name}" in session.shell("echo mine > held.py; false")
    holder.tool("send_message", to=[name], text="Please undo that")
    assert "Please undo that" in session.shell("rm held.py")
    assert "Please undo that" not in session.shell("echo notes > notes.txt")
    if host is not Codex:  # its sandbox lets no command write to .git
        assert "1 file changed" in session.shell("git add own.py && git commit -m Own")
        session.shell("echo mine > held.py && git add held.py")
        assert f"is reserved by {their_name}" in session.shell("git commit -m Theirs")
        session.shell("git rm -f held.py")
        assert machine.run("git log --format=%s", folder).stdout == "Own\nStart\n"
        session.shell(f"{sys.executable} -m epigraph channels send human 'Out of walnut'")
        assert name in machine.epigraph(shop, "inbox").stdout  # and not the operator's own
    session.finish("The changelog has a heading per release.")

    stored = machine.epigraph(shop, "conversations", "show", name).stdout
    assert "Why are prices not floats?" in stored
    assert "a heading per release.\\nChanged files: src/notes.txt, src/own.py" in stored
    assert "you are" not in stored
    assert "Write the changelog" in holder.tool("claim_task")  # the host has exited
    holder.write("src/own.py", "theirs")
    assert (shop / "src/own.py").read_text() == "theirs"


@pytest.mark.parametrize("host", [ClaudeCode, Codex])
def test_two_repositories_of_one_name_share_nothing(machine, host):
    ours, theirs = (machine.repository(f"{client}/shop") for client in ("one", "two"))
    for root in ours, theirs:
        machine.epigraph(root, "setup", host.host, *["--agent=coder"] * (host is Codex))
    first = host(machine, ours, "The merger is codenamed Bluebird")
    first.tool("remember", text="The merger with Bluebird closes in May", pinned=True)
    first.tool("create_task", title="Announce the Bluebird merger")
    first.tool("reserve_files", patterns=["src/**"], reason="Bluebird")
    first.tool("send_message", to=["team"], text="The Bluebird merger is confidential")

    second = host(machine, theirs, "What is known about the merger?")
    second.write("src/new.py", "free")
    first.finish("The Bluebird merger is noted.")
    for tool in "list_tasks", "list_agents", "read_inbox":
        second.tool(tool)
    second.tool("recall", query="merger")
    assert "Bluebird" not in second.shown
    assert (theirs / "src/new.py").exists()
    assert "Bluebird merger is noted" in host(machine, ours, "And the merger?").shown


def test_a_folder_that_is_not_set_up_gets_nothing(machine):
    machine.repository("shop", "codex")
    session = Codex(machine, machine.repository("other"), "Remember the word heron")
    session.write("new.py", "x")
    assert "epigraph" not in str(session.request.body).lower()
    session.finish()
    assert not machine.data.exists()
