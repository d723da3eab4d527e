"""Documents, both ways. The file is written before the daemon is, so a save that comes between the
read and the write stops both."""

from ....shared.errors import InvalidRequest
from .. import generated, layout
from ..config import Resolution
from ..entries import entries_in
from ..folder import digest, lines_of, redacted, text_of
from ..skills import skill_folders
from .merge import LineConflict, Merged, merge
from .run import Disagreement, Run
from .stored import StoredDocuments


def sync_documents(run: Run) -> None:
    documents = StoredDocuments(run.graph)
    in_skills = (
        f"{skill}/{name}"
        for skill in skill_folders(run.folder)
        for name in run.folder.names_in(skill)
    )
    here = filter(layout.is_document, {*run.folder.paths, *in_skills})
    paths = {*here, *filter(layout.is_document, documents.files)}
    for path in documents.files.keys() - paths:
        run.report.notes.append(f"the daemon's {path[:200]!r} is no workspace file, and is ignored")
    lessons = min(
        (path for path in paths if layout.name_of(path) == layout.LESSONS),
        default=layout.USUAL_PATHS[layout.LESSONS],
    )
    for path in sorted({*paths, lessons}):
        with run.attempt(path):
            _sync(run, documents, path, documents.new_lessons() if path == lessons else [])


def _sync(run: Run, documents: StoredDocuments, path: str, new_lessons: list[str]) -> None:
    state, file, stored = run.state, run.open(path), documents.read(path, new_lessons)
    local, generated_lines = generated.split(file.text)
    if redacted(local) != local:
        raise InvalidRequest(f"{path} holds a token, and is not sent: remove it, and rotate it")
    if new_lessons and not _can_take_an_entry(local):
        raise InvalidRequest(f"{path} ends in an open code fence or comment: close it")
    if (unfinished := state.merging.pop(path, None)) and unfinished[0] == digest(local):
        state.documents[path] = unfinished[1]
    # A graph that lacks the file has been emptied or replaced: that deletes nothing here.
    base = state.documents.get(path) if stored.node else ""
    text = _reconcile(run, path, base, local, stored.text)
    if text is None:
        return
    if text not in (local, stored.text):
        state.merging[path] = digest(text), stored.text
        run.save()
    if local and not text:
        run.set_aside(path, local)
    elif forgotten := "".join(map(documents.as_typed, stored.removed)):
        run.set_aside(path, forgotten)
    run.write(file, str(generated.Parts(text, generated_lines)))
    state.merging.pop(path, None)
    if text or stored.node:
        state.documents[path] = stored.text
        # Lessons are compared even so: their nodes may lack the titles and dates of their headings.
        differs = text != stored.text or not stored.is_as_typed
        if (differs or layout.name_of(path) == layout.LESSONS) and documents.write(
            path, stored, text
        ):
            run.report.sent.append(path)
        state.documents[path] = text


def _reconcile(run: Run, path: str, base: str | None, local: str, remote: str) -> str | None:
    """None while a conflict is open."""
    if local == remote or remote == (base or ""):
        return local
    if local == (base or ""):
        return remote
    resolution: Resolution = run.resolution
    if path.endswith(".json") and resolution == "merge":
        resolution = "ask"  # to keep both lines would break it
    if path.endswith(".json") or (base is None and resolution != "merge" and not _is_notes(path)):
        chosen = remote if resolution == "remote" else local
        merged = Merged(lines_of(chosen), [(0, LineConflict("", local, remote))])
    else:
        merged = merge(lines_of(base or ""), lines_of(local), lines_of(remote), resolution)
    for place, conflict in merged.conflicts:
        run.disagree(Disagreement(path, place + 1, conflict.local, conflict.remote, resolution))
    return None if merged.conflicts and resolution == "ask" else text_of(merged.lines)


def _can_take_an_entry(text: str) -> bool:
    return any(entry.start == text.count("\n") for entry in entries_in(f"{text}- new\n"))


def _is_notes(path: str) -> bool:
    """Two of these that never met can simply be joined."""
    return bool(layout.day_of(path)) or layout.name_of(path) in (layout.LESSONS, layout.REVIEWS)
