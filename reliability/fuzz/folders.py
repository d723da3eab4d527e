"""The readers of whole folders: a workspace, a taxonomy and a contract package.

An input is a good folder with one file mutated.
"""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from random import Random

from epigraph.apps.contracts.differences import compare
from epigraph.apps.contracts.package import Package
from epigraph.apps.contracts.verification import verify
from epigraph.apps.workspace import layout
from epigraph.apps.workspace.api import Workspace
from epigraph.apps.workspace.contents import Contents
from epigraph.apps.workspace.folder import Folder
from epigraph.apps.workspace.pack import build
from epigraph.client.chat import ModelFailed, answer_in
from epigraph.client.taxonomy import consulting, exchange
from epigraph.client.taxonomy.examples import read_examples
from epigraph.shared.contracts.taxonomy_records import Example
from epigraph.shared.errors import InvalidRequest
from tests.apps.contracts.conftest import Foreign

from .file_formats import mutate_json, written
from .parsers import Parser

Sample = tuple[str, bytes]
"""A file's path within its folder, and its content."""

_SLOW = 0.1
_TYPED = {
    layout.USUAL_PATHS[layout.TASK_LIST]: "# Now\n- [ ] Fix it\n  - [x] Find it\n- [!] Ship it\n",
    layout.USUAL_PATHS[layout.LESSONS]: "# Lessons\n- Test *first*\n\nA paragraph.\n<!-- c -->\n",
    f"{layout.HOME}/memory/2026-01-02.md": "- Met the team\n```\ncode\n```\n",
    "skills/lint/SKILL.md": "# Lint\nChecks code.\n",
    "skills/rain/SKILL.md": "---\nname: rain\ndescription: >\n  Tells: when\n---\nBody.\n",
    "IDENTITY.md": "# Me\n- **Name:** Ada\n\n## Vibe\nDry\n",
    "lessons.md": "## 2026-01-02 - Pin\n\nUse a lock.\n\n### [2026-01-03] Ask\n",
    "skills/lint/contract.json": '{"skill_id": "lint", "routing": {"keywords": ["lint"]}}',
}
_LINE = {
    "msgHash": "a" * 16,
    "ts": "2026-01-02T03:04:05Z",
    "path": ["code"],
    "source": "llm",
    "status": "approved",
    "confidence": 0.5,
}
_TAXONOMY = {
    exchange.SCHEMA: {"levels": [{"id": "area", "axes": [{"name": "k", "type": "free"}]}]},
    exchange.NODES: {"nodes": [{"id": "code", "level": "area", "parentId": None, "axes": {}}]},
    exchange.LEDGER: _LINE,
    exchange.INDEX: {"entries": {"b" * 16: _LINE | {"msgHash": "b" * 16}}},
}
_EXAMPLES = [
    ("examples.csv", b'Labelled\ntext;path\n"fix; it";code/fix\n'),
    (
        "examples.json",
        b'[{"text": "fix it", "path": ["code", "fix"], "axes": {"fix": {"k": "v"}}}]',
    ),
    ("examples.jsonl", b'{"message": "fix it", "label": "code > fix"}\n["a", "b"]\n'),
]
_REPLIES = [
    ("path", b'{"path": ["code", "fix"], "proposedAxes": {"fix": {"k": "v"}}, "confidence": 0.9}'),
    ("path", b'<think>{</think>Here:\n```json\n{"path": ["code"]}\n```'),
    ("decision", b'{"decision": "approve", "reason": "It fits."}'),
]


def folder_parsers(root: Path) -> dict[str, Parser]:
    workspace, taxonomy, package = (root / name for name in ("workspace", "taxonomy", "package"))
    Workspace(workspace).init("Ada")
    Workspace(workspace).checkpoint("a session")
    _fill(workspace, _TYPED)
    _fill(taxonomy, {name: json.dumps(content) for name, content in _TAXONOMY.items()})
    original = Package.load(Foreign(package).save())
    return {
        "workspace files": _of_folder(workspace, _read_workspace, _SLOW),
        "taxonomy folders": _of_folder(taxonomy, lambda at: exchange.read_folder(at).node_groups()),
        "contract packages": _of_folder(package, lambda at: _read_package(at, original), _SLOW),
        "taxonomy examples": Parser(
            lambda sample: read_examples(written(root / sample[0], sample[1])), _EXAMPLES, _mutate
        ),
        "model replies": Parser(_read_reply, _REPLIES, _mutate),
    }


def _fill(folder: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def _of_folder(folder: Path, read: Callable[[Path], object], weight: float = 1) -> Parser:
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    contents = {str(path.relative_to(folder)): path.read_bytes() for path in files}

    def parse(sample: Sample) -> None:
        name, content = sample
        written(folder / name, content)
        try:
            read(folder)
        finally:
            written(folder / name, contents[name])

    return Parser(parse, [sample for sample in contents.items() if sample[1]], _mutate, weight)


def _mutate(random: Random, sample: Sample) -> Sample:
    return sample[0], mutate_json(random, sample[1])


def _read_workspace(root: Path) -> None:
    workspace = Workspace(root)
    workspace.config(), workspace.checkpoints()
    build(Contents(Folder(root)), 2000, None)


def _read_package(folder: Path, original: Package) -> None:
    """One counts as accepted if all of its files parse."""
    package = Package.load(folder)
    verify(package)
    with suppress(InvalidRequest):
        compare(original, package)
    package.require(package.unreadable)


def _read_reply(sample: Sample) -> None:
    try:
        answer = answer_in(sample[1].decode(errors="replace"), sample[0])
    except ValueError as error:
        raise InvalidRequest(error) from None
    try:
        if sample[0] == "decision":
            consulting.read_verdict(answer)
        else:
            consulting.read_proposal(answer, Example("fix it", []))
    except ModelFailed as error:
        raise InvalidRequest(error) from None
