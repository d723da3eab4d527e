import json
import os
import shutil

import pytest

from epigraph import AccessDenied, InvalidRequest, LimitExceeded, NotFound, StorageError
from epigraph.apps.workspace import Workspace, layout
from epigraph.apps.workspace.policy.approvals import records_folder

UNGUARDED = "[sync.policies]\npolicy_changes_require_approval = false\n"


def register(desk, **tools):
    listed = [{"tool_id": id, **fields} for id, fields in tools.items()]
    desk.write("tools.registry.json", json.dumps({"tools": listed}))


def test_the_registry_allows_only_what_is_read_only_and_unlisted(desk):
    desk.rule("cat | deny", "mail | allow")
    reads, gated = {"tier": "Read-Only"}, {"Approval": {"required": True, "reason": "it costs"}}
    register(desk, ls=reads, cat=reads, cp={"tier": "write"}, find=reads | gated, mail=gated)
    decisions = [desk.decision(tool) for tool in ("ls", "cat", "cp", "find", "mail", "other")]
    assert decisions == ["allow", "deny", *["require_approval"] * 4]
    assert "it costs" in desk.check("mail").rule


def test_a_path_is_resolved_before_it_counts_as_inside(desk, tmp_path):
    desk.rule("write | allow", "rm | deny")
    desk.path("out").symlink_to(tmp_path)
    desk.path("loop").symlink_to("loop")
    for inside in ("new/file.md", "a/../b", "out/desk/x", str(desk.root), "https://example.org/a"):
        assert desk.decision("write", path=inside, content="/* a comment */") == "allow"
    outside = ("../x", "out/x", "out/../x", f"{desk.root}2/x", "~/x", "file:///x", "$HOME/x", "a\0")
    for path in outside:
        assert desk.decision("write", path=path) == "require_approval", path
        assert desk.decision("write", other=[{"x": path}]) == "require_approval", path
    assert desk.decision("write", name="out/two words") == "require_approval"
    assert desk.decision("rm", path="../x") == "deny"


def test_a_path_is_found_in_whatever_shape_a_tool_takes_it(desk, tmp_path):
    desk.rule("write | allow")
    desk.path("sub").mkdir()
    desk.path("sub/out").symlink_to(tmp_path)
    spellings = (" /x", '"/x"', "a,/x", "a /x", "a\n/x", '["/x"]', "{/x,a}", "..\\x", "C:\\x")
    for arguments in (
        *({"paths": each} for each in (*spellings, frozenset(["/x"]), bytearray(b"/x"))),
        {"changes": {"/x": "text"}},
        {"pattern": "../**"},
        {"location": "/x\n"},
        {"args": ["--output=/x"]},
        {"cwd": "sub", "path": "out/x"},
    ):
        assert desk.decision("write", **arguments) == "require_approval", arguments
    files = [{"name": "my notes, 2.md", "content": "/* a */\nb / c"}]
    assert desk.check("write", {"cwd": "sub", "files": files, "old_string": "// a", "n": 1})
    assert "\\udce9" in desk.check("write", {"path": "../caf\udce9"}).rule
    files.append(files)
    with pytest.raises(LimitExceeded, match="nested"):
        desk.check("write", {"files": files})


def test_the_record_of_approvals_is_outside_even_a_workspace_that_holds_it(desk, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(desk.path("config")))
    desk.rule("write | allow")
    assert desk.decision("write", path=str(records_folder() / "x")) == "require_approval"


@pytest.mark.parametrize(
    "loosen",
    [
        lambda desk: desk.rule("rm | allow", "cp | allow"),
        lambda desk: desk.path("POLICY.md").unlink(),
        lambda desk: desk.write("./POLICY.md", desk.read("POLICY.md") + "| cp | allow |\n"),
        lambda desk: register(desk, cp={"tier": "read_only"}),
        lambda desk: [
            desk.write(layout.CONFIG, UNGUARDED),
            desk.check("x"),
            desk.rule("* | allow"),
        ],
        lambda desk: [shutil.rmtree(desk.path(layout.HOME)), desk.rule("* | allow")],
        lambda desk: [desk.rule("* | allow"), desk.init("again"), desk.boot()],
    ],
)
def test_a_loosening_waits_for_approval(desk, loosen):
    def decisions():
        return desk.decision("rm"), desk.decision("cp")

    desk.rule("rm | deny")
    assert decisions() == ("deny", "require_approval")
    loosen(desk)
    assert decisions() == decisions() == ("deny", "require_approval")
    waiting = desk.status().awaiting_approval
    assert waiting
    assert desk.approve() == waiting
    assert decisions() != ("deny", "require_approval")


def test_a_tightening_works_at_once_and_to_undo_it_is_a_loosening(desk):
    desk.rule("rm | allow")
    assert desk.decision("rm") == "allow"
    before = desk.path("POLICY.md").stat()
    desk.rule("rm | deny ")  # of the same size and time, which a cache might go by
    os.utime(desk.path("POLICY.md"), ns=(before.st_atime_ns, before.st_mtime_ns))
    assert desk.decision("rm") == "deny"
    desk.rule("rm | allow")
    assert "until the change to policy is approved" in desk.check("rm").rule


def test_changes_need_no_approval_if_that_was_approved(desk):
    desk.write(layout.CONFIG, UNGUARDED)
    assert desk.decision("rm") == "require_approval"
    desk.rule("rm | allow")
    assert desk.decision("rm") == "allow"


def test_moving_a_workspace_approves_nothing(desk, tmp_path):
    desk.rule("rm | deny")
    desk.check("rm")
    desk.rule("rm | allow")
    assert Workspace(desk.root.rename(tmp_path / "moved")).check("rm").decision == "deny"


def test_an_agent_cannot_approve(desk, monkeypatch):
    desk.write(layout.CONFIG, '[kernel]\napi_key = "${MY_KEY}"\n')
    with pytest.raises(AccessDenied):
        Workspace(desk.root, agent="coder").approve()
    monkeypatch.setenv("MY_KEY", "a token")
    with pytest.raises(AccessDenied):
        desk.approve()


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("POLICY.md", "\0#\0", "UTF-8"),
        ("tools.registry.json", '{"tools": [{"tool_id": "a", "tier": "readonly"}]}', "readonly"),
        ("tools.registry.json", '{"tools": [], "tools": []}', "twice"),
        (layout.CONFIG, "[sync.policies]\npolicy_changes = true", "policy_changes"),
        (layout.CONFIG, '[kernel]\napi_key = "hunter2"', "^(?!.*hunter2).*belongs in no file"),
    ],
)
def test_a_file_that_breaks_ends_an_earlier_allow(desk, name, text, cause):
    desk.rule("ls | allow")
    assert desk.check("ls")
    desk.write(name, text)
    with pytest.raises(InvalidRequest, match=cause):
        desk.check("ls")


def test_a_damaged_record_or_a_wrong_folder_allows_nothing(desk, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    desk.rule("* | allow")
    desk.check("ls")
    next(records_folder().glob("*.json")).write_text("{")
    with pytest.raises(StorageError, match="damaged"):
        desk.check("ls")
    with pytest.raises(NotFound, match="no workspace"):
        Workspace(tmp_path).check("ls")
