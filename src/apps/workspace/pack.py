"""The context pack: what an agent is told at the start of a session, within a budget of tokens.

- It depends on the files' text alone: no clock, no path and no order of listing.
- Governance is whole, or there is no pack.
- What is counted is the finished file.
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
from .policy.model import answer_for
from .tasks import OPEN

_MAX_MISSES = 1000  # items in a row that do not fit; then the pack is taken to be full
_SECTIONS = ("identity", "tasks", "memories", "skills")

Piece = tuple[str, dict[str, Any]]
"""An item, with its section."""


class Pack(Struct):
    hash: str
    tokens: int
    budget: int
    tokenizer: str
    omitted: dict[str, int]
    """Items that the budget had no room for, by section."""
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
        "tools": {tool: answer_for(policy.decide(tool).decision) for tool in sorted(listed)},
    }


def _documents(contents: Contents, names: tuple[str, ...]) -> list[dict[str, Any]]:
    """Those that the manifest's `boot_order` names come first, in that order."""
    boot_order = contents.manifest.boot_order if contents.manifest else []
    first = [str(entry).rpartition("/")[2] for entry in boot_order]
    ordered = dict.fromkeys(name for name in (*first, *names) if name in names)
    return [{"source": name, "text": text} for name in ordered if (text := contents.text(name))]


def _open_tasks(contents: Contents) -> list[dict[str, Any]]:
    tasks = [task for task in contents.tasks if task.state in OPEN]
    tasks.sort(key=lambda task: OPEN.index(task.state))
    return [{"id": task.id, "title": task.title, "state": task.state} for task in tasks]


def _pieces(contents: Contents) -> Iterator[Piece]:
    """Identity first. The rest take turns, so that none of them fills the pack alone."""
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
