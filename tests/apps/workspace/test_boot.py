import json
import os
import re
from pathlib import Path

import pytest

from epigraph import Conflict, InvalidRequest, NotFound
from epigraph.apps.workspace import AgentState, TaskState, layout, locks
from epigraph.client.search.tokens import count_tokens
from tests.support.daemons import wait_until


def skill(desk, path, **contract):
    desk.write(f"{path}/contract.json", json.dumps({"skill_id": Path(path).name, **contract}))


def details(boot):
    return {step.name: f"{step.status}: {step.detail}" for step in boot.steps}


def test_init_overwrites_nothing_and_shadows_nothing(desk):
    desk.write("./SOUL.md", "Mine\n")
    assert layout.USUAL_PATHS["SOUL.md"] not in desk.init("a | **b**", "Code assistant")
    desk.write("USER.md", "Also mine\n")
    before = desk.files()
    assert desk.init("other") == []
    assert desk.files() == before
    assert desk.boot().name == "a | **b**"


def test_every_file_is_optional(desk):
    boot = desk.boot()
    assert boot.ok
    assert [step.number for step in boot.steps] == [*range(1, 22)]
    assert len({step.phase for step in boot.steps}) == 6
    assert boot.sync.startswith("offline")


def test_what_each_step_loads_from_the_root_reaches_the_pack(desk):
    names = ["AGENTS", "SOUL", "USER", "TOOLS", "SYSTEM", "CHANNELS", "MEMORY"]
    names += ["memory/2026-01-02", "memory/lessons", "memory/self-review"]
    for name in names:
        desk.write(f"./{name}.md", f"<!-- a hint -->\n\nAbout {name}.\n")
    desk.write("./IDENTITY.md", "Name|Value\n-|-\n**name:**|Ada\n`Vibe` | dry\n")
    desk.write("memory/active-tasks.md", "* [X] Old\n1. [ ] Ship\n\n```\n- [ ] No task\n```\n")
    desk.write(layout.CONFIG, '[providers.model]\napi_key = "${UNSET_KEY}"\nmodel = "m"\n')
    skill(desk, "skills/review")
    boot = desk.boot()
    assert (boot.ok, boot.name, boot.focus) == (True, "Ada", "Ship")
    assert details(boot)["providers"].endswith("model needs $UNSET_KEY")
    pack = desk.read(layout.PACK)
    assert [name for name in names if f"About {name}." not in pack] == []
    assert not re.search("a hint|No task", pack)
    assert json.loads(pack)["hash"] == boot.pack_hash
    assert json.loads(desk.read(layout.SKILL_INDEX))["skills"][0]["skill_id"] == "review"


def test_a_failed_step_is_reported_and_leaves_no_old_pack(desk):
    desk.boot()
    desk.rule("rm | maybe")
    boot = desk.boot()
    assert [step.number for step in boot.steps if step.status == "failed"] == [11, 20]
    assert not boot.ok
    assert not desk.path(layout.PACK).exists()


def test_nothing_is_read_from_outside_or_from_a_pipe(desk, tmp_path):
    (tmp_path / "private").write_text("private")
    desk.path("./SOUL.md").symlink_to(tmp_path / "private")
    os.mkfifo(desk.path("./USER.md"))
    found = details(desk.boot())
    assert "leads out of the workspace" in found["SOUL.md"]
    assert "not a regular file" in found["USER.md"]


def test_a_session_keeps_others_from_booting(desk):
    with desk.session(offline=True):
        assert desk.status().session == os.getpid()
        with pytest.raises(Conflict, match=f"process {os.getpid()} holds"):
            desk.boot()
    assert details(desk.boot())["recovery"].startswith("ok")


def test_a_session_syncs_at_its_start_on_the_interval_and_at_its_end(space):
    space.write(layout.CONFIG, "[sync]\ninterval = 0.01\n")
    space.graph.intent.create("task", {"title": "Ship"})
    with space.session() as boot:
        assert boot.focus == "Ship"
        space.write("lessons.md", "- One\n")
        wait_until(lambda: space.graph.find("Lesson"), "a sync")
    space.write(layout.CONFIG, "[sync]\nauto = false\n")
    with space.session():
        space.add("lessons.md", "- Two\n")
    assert len(space.graph.find("Lesson")) == 2


def test_a_boot_goes_on_without_the_daemon(space):
    space.init("coder")
    space._connecting["endpoints"] = f"unix://{space.root}/none"
    boot = space.boot()
    assert boot.ok
    assert boot.sync.startswith("offline: ")


@pytest.mark.parametrize("tokenizer", [None, lambda text: len(text) ** 2 // 20_000])
def test_the_pack_keeps_to_its_budget_and_governance_is_never_cut(desk, tokenizer):
    desk.init("coder")
    desk.add("lessons.md", "".join(f"- Lesson {n} é\n" for n in range(300)) + "- " + "x" * 90_000)
    skill(desk, ".allternit/skills/review")
    whole = desk.build_pack(10**7, tokenizer=tokenizer)
    assert not any(whole.omitted.values())
    for budget in (2000, 2001, 5000):
        pack = desk.build_pack(budget, tokenizer=tokenizer)
        count = tokenizer or count_tokens
        assert count(desk.read(layout.PACK)) == pack.tokens <= budget
        assert pack.content["governance"] == whole.content["governance"]
        assert len(pack.content["memories"]) + pack.omitted["memories"] == 301
        assert "Lesson 299" in pack.text
        assert pack.content["skills"]
        assert desk.build_pack(budget, tokenizer=tokenizer).hash == pack.hash != whole.hash
    with pytest.raises(InvalidRequest, match="governance is never cut"):
        desk.build_pack(40, tokenizer=tokenizer)


def test_skills_are_ranked_and_broken_ones_reported(desk):
    routing = {"positive_triggers": ["pull request"], "negative_triggers": ["draft"]}
    skill(desk, "skills/review", intent="Review code", routing=routing)
    skill(desk, "skills/fetch", intent="Send a request, or pull a file")
    skill(desk, "skills/cook")
    desk.write("skills/cook/SKILL.md", "Boil the pasta.")
    skill(desk, "skills/_template")
    skill(desk, "skills/twin", skill_id="cook")
    skill(desk, "skills/tiers", permissions={"tool_tiers_allowed": ["root"]})
    desk.write("skills/torn/contract.json", "{")
    desk.write("skills/bare/README.md", "No skill")

    def ids(query=None):
        return [found.contract.skill_id for found in desk.skills(query).skills]

    assert ids() == ["cook", "fetch", "review"]
    assert ids("look at my Pull Requests") == ["review", "fetch"]
    assert ids("a draft pull request") == ["fetch"]
    assert ids("boiling") == ["cook"]
    broken = [re.match(r"skills/(\w+)", problem)[1] for problem in desk.skills().broken]
    assert broken == ["bare", "tiers", "torn", "twin"]


def test_a_boot_resumes_from_the_last_checkpoint_even_after_a_torn_write(desk):
    pack = desk.build_pack()
    first = desk.checkpoint("s", AgentState("First"), TaskState(progress_percent=40))
    second = desk.checkpoint("s", AgentState("Second"))
    assert first.id != second.id
    assert first.context_hash == pack.hash
    desk.add(layout.CHECKPOINTS, '{"id": "chk-torn')
    boot = desk.boot()
    assert (boot.checkpoint, boot.focus) == (second, "Second")
    assert "chk-torn" in desk.aside()
    assert desk.restore(first.id).restored_from == first.id
    assert desk.boot().checkpoint.task_state.progress_percent == 40
    with pytest.raises(NotFound):
        desk.restore("chk-none")
    with pytest.raises(InvalidRequest, match="progress_percent"):
        desk.checkpoint("s", None, TaskState(progress_percent=101))
    assert len(desk.checkpoints()) == 3


def test_a_skill_that_is_not_unicode_is_reported_as_broken(desk):
    desk.write("skills/half/contract.json", '{"skill_id": "half", "intent": "\\ud83d"}')
    desk.write("skills/caf\udce9/contract.json", '{"skill_id": "latin"}')
    assert desk.boot(offline=True).ok
    latin, half = desk.skills().broken
    assert "rename it" in latin
    assert "skills/half/contract.json" in half


def test_the_first_step_tells_of_a_lock_that_was_never_released(desk):
    assert desk.boot().steps[0].status == "ok"
    desk.write(locks.SESSION, "4242")
    lock = desk.boot().steps[0]
    assert (lock.name, lock.status, "4242" in lock.detail) == ("lock", "warning", True)
