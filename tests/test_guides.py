"""The guides' examples run, and the docs name every command and setting."""

import ast
import json
import re
from pathlib import Path

import click
import pytest

from epigraph.apps.cli import cli
from epigraph.shared.settings import Settings, config_file, load_settings
from tests.support.daemons import SECRET

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
GUIDES = DOCS / "guides"


def command_lines(group, path):
    for name in group.list_commands(None):
        command = group.get_command(None, name)
        # The algorithms have a table of their own, by name.
        if isinstance(command, click.Group) and name != "compute":
            yield from command_lines(command, f"{path}{name} ")
        else:
            yield path + name


@pytest.mark.parametrize(
    "page",
    [
        "graphs.md",
        "agents.md",
        "channels.md",
        "sessions.md",
        "security.md",
        "history.md",
        "forgetting.md",
        "algorithms.md",
        "query.md",
        "search.md",
        "memory.md",
        "users.md",
        "documents.md",
        "import-export.md",
        "intent.md",
        "engine.md",
        "migration.md",
        "langgraph.md",
        "workspace.md",
        "taxonomy.md",
        "../../README.md",
    ],
)
async def test_a_guides_examples_run_in_order(page, daemon, monkeypatch):
    """An expression that is followed by `# -> VALUE` must have that value."""
    monkeypatch.setenv("GRAPH_SERVICE_ENDPOINTS", daemon.endpoint)
    monkeypatch.setenv("GRAPH_SERVICE_AUTH_SECRET", SECRET)
    source = "\n".join(re.findall(r"```python\n(.*?)```", (GUIDES / page).read_text(), re.DOTALL))
    source, checks = re.subn(r"(?m)^( *)(\S.*?) +# -> (.*)$", r"\1assert (\2) == \3, (\2)", source)
    assert checks
    if awaitable := eval(compile(source, page, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), {}):
        await awaitable


def test_every_command_is_documented():
    docs = "".join(page.read_text() for page in DOCS.rglob("*.md"))
    lines = command_lines(cli, "")
    assert [line for line in lines if not re.search(rf"(`|epigraph ){line}[` \n]", docs)] == []


def anchors_in(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    broken = []
    for page in (*ROOT.glob("*.md"), *DOCS.rglob("*.md")):
        for path, anchor in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors_in(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


def test_the_example_config_and_the_guide_have_every_setting(tmp_path, monkeypatch):
    example = (ROOT / "config" / "config.json").read_text()
    keys = [f"graph_service_{field}" for field in Settings.__struct_fields__]
    assert sorted(json.loads(example)) == sorted(keys)
    assert [
        key for key in keys if f"`{key}`" not in (DOCS / "reference/settings.md").read_text()
    ] == []
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    config_file().parent.mkdir()
    config_file().write_text(example)
    assert load_settings() == Settings()
