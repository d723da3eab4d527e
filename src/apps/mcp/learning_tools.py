"""Filling the memory from documents and conversations.

A remote caller must not use the gateway's disk or its key to a chat model, so it only sends text.
"""

from pathlib import Path

from ...shared.documents import Ingested
from ...shared.errors import AccessDenied, InvalidRequest
from .agent import Agent
from .memory_tools import Facts, Turn, When, shown_facts
from .tool import Effect, Group, NonEmpty

TOOLS = Group()

_MAX_LISTED = 20  # a repository may have thousands of images, and a model needs only a sample


@TOOLS.tool(Effect.DELETES)
async def ingest(agent: Agent, path: NonEmpty, text: str = "", graph: str = "") -> Ingested:
    """Make a file or folder of this project's documents or code searchable by recall. With `text`,
    that is the document and `path` only names it. A second call updates it."""
    if text:
        report = await agent.memory(graph).ingest({path: text})
    else:
        try:
            file = _project_path(agent.folder, path)
        except OSError as error:  # such as a whole document that was given as its path
            raise InvalidRequest(f"`path`: {error.strerror}. Send a document as `text`") from None
        report = await agent.memory(graph).ingest(file)
    for lines in report.skipped, report.failed, report.broken_links:
        if len(lines) > _MAX_LISTED:
            lines[_MAX_LISTED:] = [f"and {len(lines) - _MAX_LISTED} more"]
    return report


def _project_path(project: Path | None, path: str) -> Path:
    """Return the path to ingest, which must lie in the project.

    A host asks its user before the model reads other files, and this tool must not be a way round
    that.
    """
    from ...client.documents.collection import not_ignored  # slow to import
    from ...client.documents.readers import SUFFIXES

    if project is None:
        problem = "a remote server reads no files"
    elif Path.home().resolve().is_relative_to(project):  # where desktop hosts start their servers
        problem = f"the server runs in {project}, which is no project's folder"
    elif "\0" in path or not (file := (project / path).resolve()).is_relative_to(project):
        problem = f"{path!r} is outside {project}"
    elif file.is_file() and not file.name.lower().endswith(SUFFIXES):
        problem = f"{path!r} does not end in {', '.join(SUFFIXES)}"
    elif file.exists() and file not in not_ignored(project):
        problem = f"{path!r} is hidden, or an ignore file such as .gitignore excludes it"
    else:
        return file
    raise AccessDenied(f"{problem}: send the document as `text`")


@TOOLS.tool(Effect.ADDS)
async def learn(agent: Agent, messages: list[Turn], at: When = "", graph: str = "") -> Facts:
    """Have the configured chat model find the facts in a conversation, and remember them."""
    if agent.folder is None:
        raise AccessDenied("a remote server calls no chat model: remember each fact instead")
    turns = [{"role": turn.role, "content": turn.content} for turn in messages]
    learned = await agent.memory(graph).learn(turns, at=at or None)
    return Facts(shown_facts([it.fact for it in learned if it.fact]))
