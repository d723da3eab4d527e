"""The manual's examples run, and its links lead somewhere."""

import ast
import json
import re
import sys
import tomllib
from pathlib import Path

import pytest

from epigraph.shared.model_files import DEFAULT_MODEL, fetch, weights_files
from epigraph.shared.settings import Settings, config_file, load_settings
from tests.support.daemons import SECRET
from tests.support.machines import new_machine

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
DETAILS = DOCS / "reference/details"
PAGES = sorted(DOCS.rglob("*.md"))
GUIDES_WITH_COMMANDS = [
    DOCS / f"guides/{name}.md"
    for name in ("cli", "contracts", "import-export", "taxonomy", "workspace")
]

# Ids, times and columns' widths differ from one run to the next.
VARYING = re.compile(r"fact:\w{12}|\bt-\w{7}|shop-\w{8}|\d{4}-\d\d-\d\dT[\d:+]+")


def python_in(page):
    """Returns a page's Python examples. A guide's go on in its page of details."""
    details = DETAILS / page.name
    pages = [page, details] if page.parent.name == "guides" and details.exists() else [page]
    text = "".join(it.read_text() for it in pages)
    return "\n".join(re.findall(r"(?s)```python\n(.*?)```", text))


@pytest.mark.parametrize(
    "page",
    [it for it in [ROOT / "README.md", *PAGES] if it.parent != DETAILS and "# ->" in python_in(it)],
    ids=lambda page: page.name,
)
async def test_a_pages_examples_run_in_order(page, daemon, monkeypatch):
    """An expression that is followed by `# -> VALUE` must have that value."""
    monkeypatch.setenv("GRAPH_SERVICE_ENDPOINTS", daemon.endpoint)
    monkeypatch.setenv("GRAPH_SERVICE_AUTH_SECRET", SECRET)
    source, checks = re.subn(
        r"(?m)^( *)(\S.*?) +# -> (.*)$", r"\1assert (\2) == \3, (\2)", python_in(page)
    )
    assert checks
    if awaitable := eval(compile(source, page.name, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), {}):
        await awaitable


@pytest.mark.parametrize(
    "page",
    [*sorted(DOCS.glob("getting-started/*.md")), *GUIDES_WITH_COMMANDS],
    ids=lambda page: page.name,
)
def test_a_pages_commands_print_what_it_shows(page, tmp_path):
    """Saves each example that has a title as that file, and runs the `console` blocks."""
    text = page.read_text()
    transcript = "".join(re.findall(r"(?s)```console\n(.*?)```", text))
    commands = re.findall(r"(?m)^\$ (.*)", transcript)
    assert commands
    with new_machine() as machine:
        machine.environment["PATH"] = f"{Path(sys.executable).parent}:/usr/bin:/bin"
        if page.name == "assistant.md":  # it searches by meaning
            (tmp_path / "model.onnx").symlink_to(
                fetch(DEFAULT_MODEL, *weights_files(DEFAULT_MODEL))
            )
            (tmp_path / "tokenizer.json").symlink_to(fetch(DEFAULT_MODEL, "tokenizer.json"))
            machine.environment["GRAPH_SERVICE_EMBEDDING_MODEL"] = str(tmp_path)
        for name, source in re.findall(r'(?s)```python title="(.*?)"\n(.*?)```', text):
            (machine.home / name).write_text(source)
        printed = machine.run(f"exec 2>&1; {'; '.join(commands)}", machine.home, check=False).stdout
    shown = re.sub(r"(?m)^\$ .*", "", transcript).replace("/home/you", str(machine.home))
    assert VARYING.sub("*", printed).split() == VARYING.sub("*", shown).split(), printed


def anchors_in(page):
    headings = re.findall(r"(?m)^#+ (.*)", re.sub(r"(?s)```.*?```", "", page.read_text()))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere_in_plain_markdown():
    """`make docs` checks the site's links. This checks them as GitHub resolves them."""
    anchors = {page: anchors_in(page) for page in (*ROOT.glob("*.md"), *PAGES)}
    broken = []
    for page in anchors:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = (page.parent / path).resolve() if path else page
            if not target.exists() or (anchor and anchor not in anchors[target]):
                broken.append(f"{page.relative_to(ROOT)}: {path}#{anchor}")
    assert broken == []


def test_every_page_is_in_the_navigation():
    navigation = tomllib.loads((ROOT / "zensical.toml").read_text())["project"]["nav"]
    listed = re.findall(r'"([^"]+\.md)"', json.dumps(navigation))
    assert sorted(DOCS / path for path in listed) == PAGES


def test_the_example_config_has_every_setting_at_its_default(tmp_path, monkeypatch):
    example = (ROOT / "config" / "config.json").read_text()
    keys = [f"graph_service_{field}" for field in Settings.__struct_fields__]
    assert sorted(json.loads(example)) == sorted(keys)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    config_file().parent.mkdir()
    config_file().write_text(example)
    assert load_settings() == Settings()
