import json
import os
import shlex
import subprocess
import sys

import pytest

from epigraph.apps.cli import main
from epigraph.apps.workspace import Workspace, layout
from tests.support.daemons import COMMAND, wait_until


@pytest.fixture
def run(desk, monkeypatch, capsys):
    """Gives the exit status, and all that was printed."""
    monkeypatch.chdir(desk.root)

    def run(line):
        monkeypatch.setattr(sys, "argv", ["epigraph", *shlex.split(line)])
        status = 0
        try:
            main()
        except SystemExit as exit:
            status = exit.code
        return status, "".join(capsys.readouterr())

    return run


@pytest.mark.parametrize(
    ("line", "status", "said"),
    [
        ("workspace check ls --arg path=a", 0, "allow: .allternit/identity/POLICY.md, line 5"),
        ("workspace check ls --arg path=/etc --arg path=a", 2, "outside the workspace"),
        ("""workspace check ls --arg 'paths:=["a", ".."]'""", 2, "outside the workspace"),
        ("workspace check other --json", 2, '"decision":"require_approval"'),
        ("workspace -w . check rm", 3, "rm is deny"),
        ("workspace check", 1, "Missing argument"),
        ("workspace check ls --arg path", 1, "KEY=TEXT"),
        ("workspace check 'rm '", 1, "not a tool's name"),
        ("workspace check rm --help", 1, "Usage"),
        ("workspace check ls -w none", 1, "no workspace"),
        ("workspace chek ls", 1, "No such command"),
        ("--bad workspace check ls", 1, "No such option"),
    ],
)
def test_exit_statuses_mean_only_what_policy_says(desk, run, line, status, said):
    desk.rule("ls | allow", "rm | deny")
    exited, printed = run(line)
    assert exited == status
    assert said in printed


def test_a_crash_is_no_decision(desk, run, monkeypatch):
    monkeypatch.setattr(Workspace, "check", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):  # Python then exits with 1
        run("workspace check ls")


def test_a_repeated_check_loads_neither_the_client_nor_the_parsers(desk):
    desk.rule("ls | allow")
    desk.check("ls")
    command = [COMMAND[0], "-X", "importtime", *COMMAND[1:], "workspace", "check", "ls"]
    done = subprocess.run(command, cwd=desk.root, capture_output=True, text=True, check=True)
    assert "msgspec" in done.stderr
    assert [it for it in ("epigraph.client", "markdown_it", "tomllib") if it in done.stderr] == []


def test_the_commands_that_need_no_daemon(desk, run):
    def result(line):
        status, printed = run(f"workspace {line} --json")
        assert status == 0, printed
        return json.loads(printed)

    assert layout.MANIFEST in result("init --name Ada --nature Coder")
    desk.write("skills/a/contract.json", '{"skill_id": "a\\u001b", "intent": "Review"}')
    desk.write("skills/b/contract.json", "[]")
    printed = run("workspace skills review")[1]
    assert "a\\u001b" in printed
    assert "broken skill: skills/b" in printed
    hash = result("build-pack --budget 4000")["hash"]
    made = result("checkpoint create --goal Ship --done a --done b --progress 40")
    assert (made["context_hash"], made["task_state"]["completed_steps"]) == (hash, ["a", "b"])
    result(f"checkpoint restore {made['id']}")
    assert len(result("checkpoint list")) == 2
    assert result("boot")["focus"] == "Ship"
    assert result("status")["name"] == "Ada"
    desk.add("POLICY.md", "| mail | allow |\n")
    assert result("approve") == {"loosened": ["mail"]}
    desk.add("POLICY.md", "| mail | perhaps |\n")
    status, printed = run("workspace boot")
    assert status == 1
    assert "step 11 failed" in printed


def test_sync_takes_its_token_from_the_variable_that_the_config_names(
    space, run, shared_daemon, monkeypatch
):
    kernel = f'[kernel]\nendpoint = "{shared_daemon.endpoint}"\napi_key = "${{KEY}}"\n'
    space.write(layout.CONFIG, kernel)
    space.write("lessons.md", "- One\n")
    sync = f"workspace sync -w {space.root}"
    assert run(sync) == (1, "epigraph: KEY is not set: put the agent's token in it, or use --as\n")
    monkeypatch.setenv("KEY", space.token)
    assert "sent       .allternit/memory/lessons.md" in run(sync)[1]
    space.write("lessons.md", "- Mine\n")
    space.graph.update_node(space.graph.find("Lesson")[0].id, {"text": "Theirs"})
    status, printed = run(sync)
    assert status == 1
    assert "lessons.md, line 1: open\n  local    - Mine\n  remote   - Theirs" in printed
    assert run(f"{sync} --resolve local")[0] == 0

    space.add("lessons.md", "- Two\n")
    with subprocess.Popen([*COMMAND, *sync.split(), "--interval", "600"], env=os.environ) as watch:
        try:
            wait_until(lambda: len(space.graph.find("Lesson")) == 2, "the first sync")
            space.add("lessons.md", "- Three\n")
        finally:
            watch.terminate()
    assert (watch.returncode, len(space.graph.find("Lesson"))) == (0, 3)
