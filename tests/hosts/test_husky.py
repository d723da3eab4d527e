"""The commit guard in a repository whose hooks the real husky manages."""

from .real_hosts import program


def test_the_guard_outlasts_huskys_installs(machine):
    def commit():
        return machine.run("date +%N > README.md; git commit -am Change", shop, check=False).stderr

    shop, install = machine.repository("shop"), [program(".bin/husky")]
    with machine.connect() as operator:
        operator.agents.join("joe", "crew")
    with machine.connect(agent="joe") as joe:
        joe.graph("team:crew").reserve(["README.md"])
    machine.epigraph(shop, "setup", "git", "--team", "crew")
    machine.run(install, shop)
    assert commit() == ""
    assert "guard is missing" in machine.epigraph(shop, "doctor", check=False).stdout

    assert "Commit .husky/pre-commit" in machine.epigraph(shop, "setup", "git").stdout
    machine.run(install, shop)
    assert "is reserved by joe" in commit()
    assert "guard" not in machine.epigraph(shop, "doctor", check=False).stdout
    machine.run("git worktree add ../side", shop)
    in_new_worktree = machine.epigraph(machine.folder / "side", "doctor", check=False).stdout
    assert "husky is not installed in this worktree" in in_new_worktree
