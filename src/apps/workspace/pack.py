"""Builds the context pack: what an agent reads at the start of a session, within a token budget.

- The pack depends only on the files' text, and not on the time, the path or the order of a listing.
- The governance files are never cut. If they do not fit, building fails.
- The budget applies to the finished JSON file.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import chain, zip_longest
from typing import Any

import msgspec
from msgspec import Struct

from ...client.search.layout import quoted
from ...client.search.tokens import Tokenizer, counter, most_that_fit
from ...shared.errors import InvalidRequest
from . import layout
from .contents import Contents
from .folder import digest, redacted
from .policy.model import public_decision
from .tasks import OPEN

_MAX_MISSES = 1000  # after this many items in a row that do not fit, the pack counts as full
_SECTIONS = ("identity", "tasks", "memories", "skills")

Piece = tuple[str, dict[str, Any]]
"""The name of a section, and one of its items."""


class Pack(Struct):
    """A built context pack."""

    hash: str
    tokens: int
    budget: int
    tokenizer: str
    omitted: dict[str, int]
    """How many items did not fit the budget, by section."""
    text: str
    """The JSON, as it is in the file."""

    @property
    def content(self) -> dict[str, Any]:
        return msgspec.json.decode(self.text, type=dict[str, Any])


def build(contents: Contents, budget: int, tokenizer: Tokenizer) -> Pack:
    counted_by, count = counter(tokenizer)
    pieces = list(_pieces(contents))
    totals = Counter(section for section, _ in pieces)
    summary, governance = _summary(contents), _governance(contents)

    def finished(taken: list[Piece]) -> Pack:
        sections = {name: [item for to, item in taken if to == name] for name in _SECTIONS}
        omitted = {name: totals[name] - len(sections[name]) for name in _SECTIONS}
        body = {"summary": summary, "governance": governance, **sections, "omitted": omitted}
        hash = digest(_json(body))
        text = _json({"hash": hash, **body}) + "\n"
        return Pack(hash, count(text), budget, counted_by, omitted, text)

    least = finished([]).tokens
    if least > budget:
        raise InvalidRequest(
            f"the summary and governance alone take {least} tokens, and governance is never cut:"
            f" raise the budget from {budget}"
        )
    room, taken, misses = budget - least, [], 0
    for piece in pieces:  # one long item must not keep out all the short ones after it
        if (cost := count(_json(piece[1]) + ",")) <= room:
            room, misses = room - cost, 0
            taken.append(piece)
        elif (misses := misses + 1) > _MAX_MISSES:
            break
    if (pack := finished(taken)).tokens <= budget:
        return pack
    fitting = most_that_fit(len(taken), budget, lambda number: finished(taken[:number]).tokens)
    return finished(taken[: fitting or 0])


def _json(value: object) -> str:
    return redacted(quoted(value))


def _summary(contents: Contents) -> dict[str, Any]:
    tasks = _open_tasks(contents)
    focus = next((task["title"] for task in tasks if task["state"] != "blocked"), None)
    return {
        "workspace_id": contents.manifest.workspace_id if contents.manifest else "",
        **dict(sorted(contents.identity.items())),
        "focus": focus and redacted(focus)[:200],
        "open_tasks": len(tasks),
        "skills": len(contents.skills.skills),
    }


def _governance(contents: Contents) -> dict[str, Any]:
    policy = contents.policy
    listed = {row.tool for row in policy.rows + policy.registered}
    return {
        "documents": _documents(
            contents, (layout.CONSTITUTION, layout.POLICY, *layout.GOVERNANCE_FILES)
        ),
        "tools": {tool: public_decision(policy.decide(tool).decision) for tool in sorted(listed)},
    }


def _documents(contents: Contents, names: tuple[str, ...]) -> list[dict[str, Any]]:
    """Returns the documents of these names, with those in the manifest's `boot_order` first."""
    boot_order = contents.manifest.boot_order if contents.manifest else []
    first = [str(entry).rpartition("/")[2] for entry in boot_order]
    ordered = dict.fromkeys(name for name in (*first, *names) if name in names)
    return [{"source": name, "text": text} for name in ordered if (text := contents.text(name))]


def _open_tasks(contents: Contents) -> list[dict[str, Any]]:
    tasks = [task for task in contents.tasks if task.state in OPEN]
    tasks.sort(key=lambda task: OPEN.index(task.state))
    return [{"id": task.id, "title": task.title, "state": task.state} for task in tasks]


def _pieces(contents: Contents) -> Iterator[Piece]:
    """Yields the optional items in order of priority.

    Identity comes first. Tasks, memories and skills then alternate, so that none fills the pack
    alone.
    """
    for document in _documents(contents, layout.IDENTITY_FILES):
        yield "identity", document
    named = map(contents.memories, (layout.LESSONS, layout.MEMORY, layout.REVIEWS))
    queues: list[list[Piece]] = [
        [("tasks", task) for task in _open_tasks(contents)],
        *(
            [("memories", {"source": it.source, **it.labels, "text": it.text}) for it in each]
            for each in (*named, contents.recent)
        ),
        [
            ("skills", {"id": s.contract.skill_id, "intent": s.contract.intent, "path": s.path})
            for s in contents.skills.skills
        ],
    ]
    yield from filter(None, chain.from_iterable(zip_longest(*queues)))
