"""Workspaces in the forms that agents and people write them."""

import pytest

from epigraph.apps.workspace import layout


@pytest.mark.parametrize(
    "text",
    [
        "# Who am I?\n\n- **Name:** Ada\n- **Creature:** Owl\n\n## My user\n\n- **Name:** Bo\n",
        "* **Name**: Ada\n* **Nature**: Owl\n* **Role**: Reviewer\n",
        "Name: Ada  \nRole: `Owl`\n",
        "- **Name:**\n  Ada\n- **Creature:** Owl\n- **Vibe:**\n  _(calm? sharp?)_\n",
        "- \N{OWL} **Name\uff1a** Ada\n- __Nature:__ **Owl**\n",
        "---\nname: 'Ada'\nnature: Owl\n---\nHello.\n",
        "# Identity\n\n## Name\n\nAda\n\n## Nature\nOwl\n",
        "| Name | Value |\n|-|-|\n| **Name** | Ada |\n| Creature | Owl |\n",
    ],
)
def test_an_identity_is_read_in_any_form(desk, text):
    desk.write("IDENTITY.md", text)
    summary = desk.build_pack().content["summary"]
    assert [summary.get(key) for key in ("name", "nature", "vibe")] == ["Ada", "Owl", None]


SKILLS = {
    "plain/SKILL.md": "---\nname: weather\ndescription: Use when: asked about rain\n---\n# W\n",
    "folded/SKILL.md": "---\r\ndescription: >-\r\n  Send\r\n  mail\r\nx:\r\n  name: x\r\n---\r\n",
    "quoted/skill.md": '\ufeff---\nname: "notes"\ndescription: "Say \\"hi\\""\n---\n',
    "bare/SKILL.md": "# Cooking\n\nBoil the\npasta.\n",
    "vendor/tools/deep/SKILL.md": "---\nname: weather\n---\nA second one.\n",
}


def test_a_skill_needs_only_its_instructions(space, make_space):
    for path, text in SKILLS.items():
        space.write(f"skills/{path}", text)
    space.write("skills/plain/scripts/run.sh", "true")
    expected = {
        "bare": "Boil the pasta.",
        "folded": "Send mail",
        "notes": 'Say "hi"',
        "vendor/tools/deep": "A second one.",
        "weather": "Use when: asked about rain",
    }
    assert space.settle().ok
    rebuilt = make_space(like=space)
    rebuilt.sync()
    for found in (space.skills(), rebuilt.skills()):
        assert {it.contract.skill_id: it.contract.intent for it in found.skills} == expected
        assert found.broken == []
    assert space.skills("will it rain").skills[0].path == "skills/plain"


LESSONS = """\
# Lessons

## Builds

- Cache the wheels

## 2026-02-01

### Locks (staging)
Take the lock first.

### [2026/02/03] Never force-push

### 2026-02-10 - Pin versions
**Fix:** use a lock file.

```sh
pip freeze
```
"""


def test_a_lesson_keeps_the_date_and_title_of_its_heading(space):
    space.write("lessons.md", LESSONS)
    expected = [
        (None, "Builds", "Cache the wheels"),
        ("2026-02-01", "Locks (staging)", "Take the lock first."),
        ("2026-02-01", None, "[2026/02/03] Never force-push"),
        ("2026-02-10", "Pin versions", "**Fix:** use a lock file."),
        ("2026-02-10", "Pin versions", "```sh\npip freeze\n```"),
    ]

    def labelled(records):
        return [(it.get("date"), it.get("title"), it["text"]) for it in records]

    assert labelled(space.build_pack().content["memories"][::-1]) == expected
    space.settle()
    assert labelled(it.properties for it in space.graph.find("Lesson")) == expected
    assert space.read("lessons.md") == LESSONS
    space.edit("lessons.md", "## Builds\n", "")
    space.graph.add_node("new", {"type": "Lesson", "text": "Ask first", "title": "Mine"})
    space.settle()
    lessons = labelled(it.properties for it in space.graph.find("Lesson"))
    assert (lessons[0], lessons[-1]) == ((None, None, expected[0][2]), (None, "Mine", "Ask first"))


def test_a_log_may_have_a_topic_in_its_name(desk):
    desk.write("memory/2026-02-01-standup.md", "| Who | What |\n|-|-|\n| Bo | Billing |\n")
    assert "Billing" in desk.build_pack().text


@pytest.mark.parametrize(
    "heading",
    [
        "## Blocked",
        "## \N{NO ENTRY} Blocked / waiting\n### Billing",
        "**On hold:**",
        "## Done (May)",
    ],
)
def test_the_focus_is_the_first_task_that_can_be_worked_on(desk, heading):
    desk.write(layout.TASK_LIST, f"# Tasks\n\n{heading}\n- [ ] Await the keys\n")
    assert desk.boot(offline=True).focus is None
    desk.add(layout.TASK_LIST, "\n## Done when\n- [ ] Write the guide\n- [ ] Check the links\n")
    assert desk.boot(offline=True).focus == "Write the guide"
    desk.add(layout.TASK_LIST, "\n## In Progress\n- [ ] Ship\n")
    assert desk.boot(offline=True).focus == "Ship"


def test_a_section_blocks_its_own_tasks_and_closes_none(space):
    space.write(layout.TASK_LIST, "## Done\n- [ ] Unticked\n\n## Blocked\n- [ ] Await the keys\n")
    space.graph.intent.create("task", {"title": "Ship"})
    space.settle()
    assert "- [ ] Unticked" in space.read(layout.TASK_LIST)
    assert "- [!] Await the keys" in space.read(layout.TASK_LIST)
    assert space.boot(offline=True).focus == "Ship"


def test_skills_are_found_where_claude_code_keeps_them(space):
    for path in ("skills/shared", ".claude/skills/shared", ".claude/skills/own"):
        space.write(f"{path}/SKILL.md", f"---\nname: {path.split('/')[-1]}-skill\n---\nDo it.\n")
    found = space.skills()
    assert [it.path for it in found.skills] == [".claude/skills/own", "skills/shared"]
    assert not found.broken
    assert not any(path.startswith(".claude") for path in space.sync().sent)
