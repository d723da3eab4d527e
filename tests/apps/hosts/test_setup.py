"""The files that `epigraph setup` writes, the project that it makes, and what `doctor` finds."""

import json
import shutil
import sys
import tomllib

import pytest

from epigraph import InvalidRequest
from epigraph.apps.diagnosis.hooks import check_hooks
from epigraph.apps.hosts.known import HOSTS
from epigraph.apps.hosts.project import Project
from tests.support.machines import write

THEIR_HOOKS = {"PreToolUse": [{"matcher": "Bash", "hooks": [{"command": "lint"}]}]}
THEIR_FILES = {
    "home/.claude.json": json.dumps({"mcpServers": {"é": {}}}, indent=4, ensure_ascii=False),
    "home/.codex/config.toml": '# Mine\nmodel = "m"  # kept\n\n[mcp_servers.other]\ncommand = "x"',
    "home/.codex/hooks.json": json.dumps({"hooks": THEIR_HOOKS}, indent=2),
    "home/.gemini/settings.json": json.dumps({"ui": {"theme": "x"}}, indent="\t"),
    "shop/.claude/settings.local.json": json.dumps(
        {"hooks": THEIR_HOOKS, "permissions": {"allow": ["Bash"]}}, indent=2
    ),
    "shop/.git/hooks/pre-commit": "#!/bin/sh -e\necho mine >&2",
}


def files(machine):
    found = (it for it in machine.folder.rglob("*") if it.is_file() and it.name != "index")
    return {str(it.relative_to(machine.folder)): it.read_bytes() for it in found}


def findings(machine, folder):
    with machine.inside(folder):
        return "\n".join(f"{it.problem}: {it.remedy}" for it in check_hooks(folder))


@pytest.mark.parametrize("theirs", [THEIR_FILES, {}])
def test_setup_keeps_the_users_config_and_can_be_repeated_and_undone(machine, epigraph, theirs):
    shop = machine.repository()
    for name, text in theirs.items():
        write(machine.folder / name, text + "\n", 0o700)
    before = files(machine)
    for host in HOSTS:
        assert f"--host={host}" in epigraph(shop, "setup", host, "--print")
    assert files(machine) == before

    for host in HOSTS:
        epigraph(shop / "src", "setup", host)
    once = files(machine)
    assert machine.run("git status --porcelain", shop).stdout == ""
    for host in HOSTS:
        assert "written" not in epigraph(shop, "setup", host)
    assert files(machine) == once
    server = tomllib.loads(once["home/.codex/config.toml"].decode())["mcp_servers"]["epigraph"]
    assert server["args"][-2:] == ["mcp", "--host=codex"]

    project = machine.project(shop)
    for host in [*HOSTS, *HOSTS]:
        epigraph(shop, "setup", host, "--remove")
    after = files(machine)
    del after["shop/.git/epigraph.json"]
    assert (after, machine.project(shop)) == (before, None)
    epigraph(shop, "setup", "codex")
    assert machine.project(shop).id == project.id


def test_printing_the_changes_shows_no_key_of_another_server(machine, epigraph):
    theirs = {"mcpServers": {"mail": {"env": {"KEY": "s3cret"}}}, "token": "s3cret"}
    write(machine.folder / "home/.claude.json", json.dumps(theirs, indent=2) + "\n", 0o600)
    printed = epigraph(machine.repository(), "setup", "claude-code", "--print")
    assert "--host=claude-code" in printed
    assert "s3cret" not in printed


def test_setup_says_what_it_stores(machine, epigraph):
    shop = machine.repository()
    said = " ".join(epigraph(shop, "setup", "claude-code").split())
    for fact in (
        "Only your own sessions",
        "Secrets",
        "<private>",
        "90 days",
        "--no-capture",
        "erase",
    ):
        assert fact in said
    assert "not stored" in epigraph(shop, "setup", "claude-code", "--no-capture")
    epigraph(shop, "setup", "codex")
    assert not machine.project(shop).capture


def test_a_repository_is_one_project_and_no_other_shares_it(machine, epigraph):
    shop, namesake = machine.repository("one/shop"), machine.repository("two/shop")
    inner = machine.repository("one/shop/vendor/inner")
    for root in shop, namesake:
        epigraph(root, "setup", "codex")
    machine.run("git worktree add ../side", shop)
    machine.run(f"git -c protocol.file.allow=always submodule add {namesake} module", shop)
    shutil.copytree(namesake, machine.folder / "copy")
    team = machine.project(shop).team
    for folder in shop / "src", shop.with_name("side") / "src", shop / "module/src":
        assert machine.project(folder).team == team
    assert machine.project(inner) is None
    theirs = machine.project(namesake).team
    assert len({team, theirs, machine.project(machine.folder / "copy").team}) == 3
    assert machine.project(namesake.rename(machine.folder / "moved")).team == theirs


def test_a_team_joins_clones_and_tells_repositories_apart(machine, epigraph):
    shop, ferry = machine.repository("shop"), machine.repository("ferry")
    machine.run("git clone shop clone", machine.folder)
    for root in shop, ferry, machine.folder / "clone":
        epigraph(root, "setup", "codex", "--team", "crew")
    epigraph(shop, "setup", "claude-code")
    one, other, clone = map(machine.project, (shop, ferry, machine.folder / "clone"))
    assert one.team == other.team == clone.team == "crew"
    assert one.repository == clone.repository != other.repository
    epigraph(shop, "setup", "codex", "--no-team")
    assert machine.project(shop).team == one.id


def test_a_hosts_user_config_stays_while_a_project_needs_it(machine, epigraph):
    shop, ferry, plain = machine.repository("shop"), machine.repository("ferry"), machine.home / "x"
    (plain / "sub").mkdir(parents=True)
    for folder in shop, plain:
        epigraph(folder, "setup", "codex")
    with machine.inside(shop):
        assert Project.find(ferry, "codex") is Project.find(shop, "gemini") is None
        assert Project.find(plain / "sub", "codex").root == plain
    epigraph(shop, "setup", "codex", "--remove")
    assert (machine.home / ".codex/hooks.json").exists()
    epigraph(plain, "setup", "codex", "--remove")
    assert not (machine.home / ".codex/hooks.json").exists()


def test_a_folder_keeps_its_project_when_it_becomes_a_repository(machine, epigraph):
    (folder := machine.folder / "new").mkdir()
    epigraph(folder, "setup", "codex")
    team = machine.project(folder).team
    machine.run("git init", folder)
    assert machine.project(folder).team == team


def test_with_user_a_session_in_the_home_folder_joins_no_others(machine, epigraph):
    folders = [machine.home, machine.home / "one", machine.home / "two"]
    epigraph(machine.home, "setup", "codex", "--user")
    with machine.inside(machine.home):
        for folder in folders:
            folder.mkdir(exist_ok=True)
        assert len({Project.find(folder, "codex").team for folder in folders}) == 3


def test_with_user_each_repository_is_its_own_project(machine, epigraph):
    shop, ferry = machine.repository("shop"), machine.repository("ferry")
    real, link = machine.folder / "dotfile", machine.home / ".claude.json"
    write(real, '\ufeff{\r\n  "mcpServers": {"epigraph": {"env": {"A": "b"}}}\r\n}', 0o640)
    link.symlink_to(real)
    epigraph(shop, "setup", "claude-code", "--user")
    assert {*json.loads(real.read_bytes())["mcpServers"]["epigraph"]} == {"env", "command", "args"}
    assert (link.is_symlink(), real.stat().st_mode & 0o777) == (True, 0o640)
    assert real.read_bytes().endswith(b"\r\n}\r\n")
    with machine.inside(shop):
        teams = [Project.find(it, "claude-code").team for it in (shop, shop / "src", ferry)]
    assert teams[0] == teams[1] != teams[2]


@pytest.mark.parametrize(
    ("text", "cause"),
    [("{ // a note\n}", "comments"), ("[]", "merged"), ('{"hooks": {"Stop": "x"}}', "merged")],
)
def test_a_config_that_cannot_be_read_is_named_and_nothing_is_written(
    machine, epigraph, text, cause
):
    shop = machine.repository()
    write(shop / ".claude/settings.local.json", text)
    before = files(machine)
    with pytest.raises(InvalidRequest, match=rf"settings\.local\.json.*{cause}"):
        epigraph(shop, "setup", "claude-code")
    assert files(machine) == before


def test_the_entries_of_the_last_release_are_found_and_taken_out(machine, epigraph):
    shop = machine.repository()
    hook = {"hooks": [{"command": "python -P -m epigraph.apps.hosts claude-code stop --agent=x"}]}
    write(shop / ".claude/settings.json", json.dumps({"hooks": {"Stop": [hook], **THEIR_HOOKS}}))
    server = {"command": "python", "args": ["-P", "-m", "epigraph", "mcp", "--agent=x"]}
    write(shop / ".mcp.json", json.dumps({"mcpServers": {"epigraph": server}}))
    write(machine.home / ".claude/settings.json", json.dumps({"hooks": {"Stop": [hook]}}))
    found = findings(machine, shop)
    assert found.count("earlier release") == 2
    assert "with the --team and --agent that you gave before" in found
    assert "claude-code --user --remove" in epigraph(shop, "setup", "claude-code")
    epigraph(shop, "setup", "claude-code", "--user", "--remove")
    assert json.loads((shop / ".claude/settings.json").read_text()) == {"hooks": THEIR_HOOKS}
    assert not (shop / ".mcp.json").exists()
    assert findings(machine, shop) == ""


def test_the_entries_of_the_last_release_say_what_to_run(machine):
    shop, options = machine.repository(), ["--agent=codex", "--team=crew"]
    python, command = [sys.executable, "-P", "-m"], "`epigraph setup codex --team=crew`"
    hook = machine.run([*python, "epigraph.apps.hosts", "codex", "session", *options], shop)
    assert command in json.loads(hook.stdout)["systemMessage"]
    server = machine.run([*python, "epigraph", "mcp", *options], shop, check=False)
    assert (command in server.stderr, server.returncode > 0) == (True, True)
    assert "epigraph setup" in machine.run([*python, "epigraph.apps.hosts", "git"], shop).stderr


def test_a_later_setup_keeps_the_options_of_an_earlier_one(machine, epigraph):
    shop, side = machine.repository(), machine.folder / "side"
    machine.run("git worktree add ../side", shop)
    epigraph(shop, "setup", "codex", "--agent", "coder", "--tools", "memory")
    epigraph(side, "setup", "codex", "--agent", "tester")
    for folder, agent in (shop, "coder"), (side, "tester"), (shop, "coder"):
        epigraph(folder, "setup", "codex", "--no-capture")
        with machine.inside(folder):
            project = Project.find(folder, "codex")
        assert (project.agent, project.tools) == (agent, "memory")
    epigraph(shop, "setup", "codex", "--agent", "writer")
    with machine.inside(shop):
        assert project.accounts() == {project.id, "coder", "tester", "writer"}


def test_setup_names_the_folders_that_claude_code_would_miss(machine, epigraph):
    shop = machine.repository()
    assert "--user" not in epigraph(shop, "setup", "claude-code")
    write(shop / ".gitmodules", "")
    assert "starts in a submodule" in epigraph(shop, "setup", "claude-code")
    (plain := machine.folder / "plain").mkdir()
    assert "has no git" in epigraph(plain, "setup", "claude-code")


def test_a_server_that_the_user_wrote_is_never_lost_in_silence(machine, epigraph):
    shop, codex = machine.repository(), machine.home / ".codex/config.toml"
    shared = json.dumps({"mcpServers": {"epigraph": {"type": "http", "url": "http://a.test/mcp"}}})
    write(shop / ".mcp.json", shared)
    epigraph(shop, "setup", "claude-code")
    assert (shop / ".mcp.json").read_text() == shared

    write(codex, '[mcp_servers.epigraph]\nurl = "http://a.test/mcp"\n')
    with pytest.raises(InvalidRequest, match="remote server named epigraph"):
        epigraph(shop, "setup", "codex")
    own = '[mcp_servers.epigraph]\ncommand = "epigraph"\nargs = ["mcp"]\nenv_vars = ["MINE"]\n'
    for file in codex, shop / ".codex/config.toml":
        write(file, own)
    epigraph(shop, "setup", "codex", "--remove")
    assert codex.read_text() == own
    said = epigraph(shop, "setup", "codex")
    assert "It was: epigraph mcp" in said
    assert "Codex runs it in place of ours" in said
    passed_on = tomllib.loads(codex.read_text())["mcp_servers"]["epigraph"]["env_vars"]
    assert {"MINE", "GRAPH_SERVICE_TOKEN"} <= {*passed_on}


def test_setup_warns_if_git_tracks_a_file_that_it_writes(machine, epigraph):
    shop = machine.repository()
    write(shop / ".cursor/mcp.json", "{}")
    machine.run("git add .cursor", shop)
    assert "git tracks .cursor/mcp.json" in epigraph(shop, "setup", "cursor")


def test_half_an_emoji_in_a_config_is_kept(machine, epigraph):
    history = ["cut short \ud83d", "\udc80 and a whole one: \U0001f600"]
    write(file := machine.home / ".claude.json", json.dumps({"history": history}))
    epigraph(machine.repository(), "setup", "claude-code")
    assert json.loads(file.read_text())["history"] == history


def test_doctor_finds_hooks_that_would_not_run(machine, epigraph):
    shop = machine.repository()
    epigraph(shop, "setup", "claude-code")
    settings = shop / ".claude/settings.local.json"
    good = settings.read_text()
    settings.write_text(good.replace(" -I -S ", "-of-another-installation -I -S "))
    assert "run `epigraph setup claude-code`" in findings(machine, shop / "src")
    settings.write_text(json.dumps(json.loads(good) | {"disableAllHooks": True}))
    assert "turns all hooks off" in findings(machine, shop)
    settings.write_text(good)
    assert ".claude.json" in findings(machine, shop.rename(machine.folder / "moved"))
    ferry = machine.repository("ferry")
    epigraph(ferry, "setup", "codex")
    assert "/hooks" in machine.epigraph(ferry, "doctor", check=False).stdout
