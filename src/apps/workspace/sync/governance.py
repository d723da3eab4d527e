"""Syncs the policy files, by storing each version as a decision in the agent's intent graph.

- The first version is recorded as it is. Each later one is a proposal for the agent's manager.
- Only an approved version replaces a workspace's files, or lets a looser rule take effect.
- A rebuilt workspace gets the latest files, with the last approved version still in force.
- Versions are read from the graph's log, where the agent cannot alter what was approved.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec

from ....shared.contracts.intent_records import IntentEvent, SourceRef
from ....shared.errors import InvalidRequest
from .. import layout
from ..folder import normalised, redacted
from ..policy.approvals import Approvals, kernel_of, policy_files
from ..policy.model import Policy
from ..policy.reading import read_policy
from .run import CAUSE, Run

_FILES = "workspace_policy"

Files = dict[str, str]


class Version(NamedTuple):
    id: str
    files: Files
    is_approved: bool
    is_original: bool


def sync_policy(run: Run) -> None:
    with run.attempt(layout.POLICY):
        versions = list(_versions(run))
        files = policy_files(run.folder)
        # The files may be a subset of the latest version if an earlier rebuild was interrupted.
        if versions and run.state.policy is None and files.items() < versions[-1].files.items():
            _rebuild(run, versions)
        elif versions and versions[-1].is_approved:
            _take_approval(run, versions[-1])
        _propose(run, versions)


def _rebuild(run: Run, versions: list[Version]) -> None:
    trusted = [version for version in versions if version.is_approved or version.is_original]
    policy, grant = (read_policy(trusted[-1].files), trusted[-1].id) if trusted else (Policy(), "")
    Approvals(run.folder).begin_with(policy, grant)
    _write(run, versions[-1].files)


def _take_approval(run: Run, version: Version) -> None:
    approvals = Approvals(run.folder)
    in_force, files = approvals.in_force(), policy_files(run.folder)
    if in_force.grant == version.id or files not in (version.files, run.state.policy):
        return
    if in_force.kernel != kernel_of(run.folder):
        run.report.notes.append(
            "[kernel] has changed, so this daemon's approvals count only after"
            " `epigraph workspace approve`"
        )
        return
    _write(run, version.files)
    approvals.approve(version.files, version.id)
    run.report.notes.append(f"policy {version.id} is approved, and in force")


def _propose(run: Run, versions: list[Version]) -> None:
    files, waiting = policy_files(run.folder), Approvals(run.folder).in_force().waiting()
    if any(redacted(text) != text for text in files.values()):
        raise InvalidRequest("policy holds a token, and is not sent: remove it, and rotate it")
    latest = versions[-1].files if versions else {}
    if files != latest and (files != run.state.policy or not (versions or waiting)):
        outcome = run.graph.intent.create(
            "decision",
            {"title": "Workspace policy", "loosens": waiting, _FILES: files},
            source_refs=[SourceRef(_FILES, path) for path in files or [layout.POLICY]],
            propose=bool(versions or waiting),
            cause=CAUSE,
        )
        run.report.sent += files
        if outcome.proposal_id:
            run.report.notes.append(
                f"policy is proposed: epigraph intent approve {run.graph.name} {outcome.id}"
            )
    run.state.policy = files


def _write(run: Run, files: Files) -> None:
    read_policy(files)  # raises on a bad policy, which would make every check fail
    for path, text in (dict.fromkeys(policy_files(run.folder), "") | files).items():
        file = run.open(path)
        if file.text not in ("", text):
            run.set_aside(path, file.text)
        run.write(file, text)
    run.state.policy = files
    run.rescan()


def _versions(run: Run) -> Iterator[Version]:
    """Yields the policy's versions, oldest first, except those that were denied."""
    is_first = True
    for node in run.graph.intent.find("decision"):
        # A node's sources cannot be removed, so this test cannot be evaded.
        if not any(source.kind == _FILES for source in node.source_refs):
            continue
        events = run.graph.intent.events(node.node_id)
        # Only the approval of its creation counts, not that of a later edit such as a new priority.
        approval = next(filter(_approves_creation, events), None)
        creation = next((event for event in events[:1] if event.before_state is None), None)
        record = approval or creation
        # After the log is compacted only the node is left, which the agent may have altered.
        files = _files_in(record.after_state if record else {"attributes": node.attributes})
        is_denied = any(event.action == "deny" for event in events)
        if (
            files is not None
            and (approval or not is_denied)
            and (record or node.status == "active")
        ):
            is_original = is_first and creation is not None and creation.policy_decision == "allow"
            yield Version(node.node_id, files, approval is not None, is_original)
        is_first = False


def _approves_creation(event: IntentEvent) -> bool:
    statuses = [(state or {}).get("status") for state in (event.before_state, event.after_state)]
    return event.action == "approve" and statuses == ["proposed", "active"]


def _files_in(state: Any) -> Files | None:
    try:
        files = msgspec.convert(state["attributes"][_FILES], Files)
    except (TypeError, KeyError, ValueError):
        return None
    if not all(map(layout.is_policy, files)):
        return None
    return {path: normalised(redacted(text)) for path, text in files.items()}
