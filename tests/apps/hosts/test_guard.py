"""The commit guard, with real git and each way in which repositories keep their hooks."""

import sys
from itertools import count

import pytest

from epigraph import Conflict
from epigraph.apps.diagnosis.hooks import check_hooks
from tests.support.machines import write

_numbers = count()


@pytest.fixture
def shop(machine, shared_daemon):
    """A repository in whose team `joe` has reserved `src/**`."""
    machine.team = f"team{next(_numbers)}"
    with shared_daemon.connect_sync() as admin:
        admin.agents.join("joe", machine.team)
    with shared_daemon.connect_sync(agent="joe") as joe:
        joe.graph(f"team:{machine.team}").reserve(["src/**"], reason="renaming")
    return machine.repository("my shop")


@pytest.fixture
def set_up(machine, epigraph):
    return lambda folder, host="git", *more: epigraph(
        folder, "setup", host, "--team", machine.team, *more
    )


def commit(machine, folder, path="src/prices.py", **environment):
    """Change a file and commit it. Return the guard's refusal, or None."""
    write(folder / path, f"{next(_numbers)}\n")
    done = machine.run("git add -A && git commit -m Change", folder, False, **environment)
    machine.run("git reset -q --hard", folder)
    assert "not checked" not in done.stderr
    return done.stderr if done.returncode else None


def problems(machine, folder):
    with machine.inside(folder):
        return [it.problem for it in check_hooks(folder) if it.check == "guard"]


def test_it_refuses_what_another_holds_in_every_worktree(machine, shop, set_up):
    write(shop / "json.py", "raise SystemExit(3)")  # which must not shadow Python's own
    set_up(shop, "git", "--agent", "ida")
    assert commit(machine, shop, "README.md") is None
    assert "'src/é b.py' is reserved by joe for 'renaming'" in commit(machine, shop, "src/é b.py")
    assert commit(machine, shop, EPIGRAPH_AGENT="joe") is None
    side = machine.folder / "side"
    machine.run(["git", "worktree", "add", side], shop)
    machine.run("git mv src/prices.py moved.py", side)
    assert "src/prices.py" in commit(machine, side, "README.md")
    set_up(side, "git", "--agent", "joe")
    assert (commit(machine, side), bool(commit(machine, shop))) == (None, True)


def test_a_session_commits_its_own_files_and_not_those_of_its_twin(
    machine, shop, set_up, shared_daemon
):
    set_up(shop, "codex")
    project = machine.project(shop)
    with shared_daemon.connect_sync() as admin:
        admin.agents.join(project.agent, project.team)
    with shared_daemon.connect_sync(agent=project.agent) as account:
        first, _ = (account.sessions.open(project.team, key) for key in ("first", "second"))
    with shared_daemon.connect_sync(agent=first.id) as session:
        session.graph(project.board).reserve(["README.md"], lease_secs=600)
    assert commit(machine, shop, "README.md", CODEX_SESSION_ID="first") is None
    assert f"by {first.name}." in commit(machine, shop, "README.md", CODEX_SESSION_ID="second")
    assert commit(machine, shop, "README.md")
    assert commit(machine, shop, "README.md", EPIGRAPH_AGENT=first.name) is None


@pytest.mark.parametrize("command", ["merge", "merge --squash", "cherry-pick"])
def test_a_file_that_a_merge_only_carries_in_is_no_edit(machine, shop, set_up, command):
    machine.run(
        """set -e
        seq 20 > src/both.py; git add .; git commit -m Both; git switch -c theirs
        sed -i s/^1$/one/ src/both.py; echo theirs | tee src/prices.py README.md; git commit -am A
        git switch main; sed -i s/^20$/last/ src/both.py; echo ours > README.md; git commit -am B
        """,
        shop,
    )
    set_up(shop)
    for resolved, is_refused in ("README.md src/both.py", True), ("README.md", False):
        assert "CONFLICT" in machine.run(f"git {command} theirs", shop, False).stdout
        machine.run(f"echo mine | tee {resolved}", shop)
        refusal = commit(machine, shop, "README.md") or ""
        assert ("src/both.py" in refusal, "src/prices.py" in refusal) == (is_refused, False)


def test_it_outlasts_pre_commit_installed_before_or_after(machine, shop, set_up):
    write(shop / ".pre-commit-config.yaml", "repos: []\n")
    machine.run("git add . && git commit -m Config", shop)
    install = [sys.executable, "-m", "pre_commit", "install"]
    for steps in ((set_up, install), (install, set_up, install)):
        machine.run("rm -f .git/hooks/pre-commit .git/hooks/pre-commit.legacy", shop)
        for step in steps:
            step(shop) if step is set_up else machine.run(step, shop)
        assert "reserved by joe" in commit(machine, shop)
        assert problems(machine, shop) == []
    machine.run([*install, "--overwrite"], shop)
    assert "missing" in problems(machine, shop)[0]


def test_a_tracked_hook_gets_a_line_with_nothing_of_this_machine(machine, shop, set_up):
    write(shop / "hooks/pre-commit", "#!/bin/bash\nset -eu\nexit 0\n", 0o755)
    machine.run("git add . && git commit -m Hooks && git config core.hooksPath hooks", shop)
    assert "Commit hooks/pre-commit" in set_up(shop)
    assert sys.prefix not in (shop / "hooks/pre-commit").read_text()
    machine.run("git commit -am Guard && git clone -c core.hooksPath=hooks . ../clone", shop)
    assert commit(machine, shop)
    assert commit(machine, machine.folder / "clone") is None


@pytest.mark.parametrize(
    ("arrange", "cause"),
    [
        ("git config core.hooksPath /dev/null", "runs no hooks"),
        ("mkdir ~/hooks; git config --global core.hooksPath ~/hooks", "other repositories"),
        ("echo 'exit 1' > .git/hooks/pre-commit", "not executable"),
        ("cd .git/hooks; echo '#!/usr/bin/python3' > pre-commit; chmod +x pre-commit", "shell"),
        ("cp /bin/true .git/hooks/pre-commit", "shell"),
    ],
)
def test_setup_and_doctor_say_when_it_cannot_work(machine, shop, set_up, arrange, cause):
    machine.run(arrange, shop)
    with pytest.raises(Conflict, match=f"does not work: .*{cause}"):
        set_up(shop)
    assert "the commit guard does not work" in set_up(shop, "claude-code")
    assert cause in problems(machine, shop)[0]
    assert not [*machine.home.glob("hooks/*")]


def test_a_hook_that_lost_its_mode_is_found_and_mended(machine, shop, set_up):
    set_up(shop)
    (shop / ".git/hooks/pre-commit").chmod(0o644)
    assert "cannot be run" in problems(machine, shop)[0]
    set_up(shop)
    assert commit(machine, shop)


def test_a_commit_goes_on_when_the_daemon_is_down(machine, shop, set_up):
    set_up(shop, "git", "--endpoints", f"unix://{machine.folder}/none.sock")
    write(shop / "src/prices.py", "changed")
    done = machine.run("git commit -am Change", shop, False)
    assert (done.returncode, "no daemon is running" in done.stderr) == (0, True)
