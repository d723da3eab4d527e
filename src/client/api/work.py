"""The intent graph's tasks: claiming, reporting and verifying them."""

from collections.abc import Iterable, Mapping
from time import monotonic
from typing import cast

from ...shared.contracts import intent as ops
from ...shared.contracts.intent_records import (
    DEFAULT_LEASE_SECS,
    Attempt,
    AttemptState,
    IntentNode,
    Lease,
    Notice,
    SourceRef,
    Task,
    TaskNote,
    TaskState,
)
from ...shared.errors import InvalidRequest
from ...shared.limits import DEFAULT_PAGE_ITEMS, MAX_WAIT_SECS
from .batch import names
from .elements import GraphHandle
from .modes import Mode, either
from .streams import Page, read_page

Sources = Iterable[SourceRef | Mapping[str, str | None]]


def source_list(sources: Sources) -> list[SourceRef]:
    """Return sources as a list. A mapping is encoded just as a `SourceRef` is, so it needs no
    conversion.
    """
    return list(sources)  # type: ignore[arg-type]


def _claim_of(lease: Lease | str) -> tuple[str, int | None]:
    """Return the task and the fence of a lease. A task's id stands for its current claim."""
    return (lease, None) if isinstance(lease, str) else (lease.node_id, lease.fence)


class Work(GraphHandle[Mode]):
    @either
    async def claim(
        self, node_id: str | None = None, *, lease_secs: float = DEFAULT_LEASE_SECS, wait: float = 0
    ) -> Lease | None:
        """Lease the best ready task, or return None if none is ready within `wait` seconds.

        Given a task, lease that one or raise `Conflict`, which says who or what is in the way.
        """
        if not wait >= 0 or (wait and node_id is not None):
            raise InvalidRequest("`wait` is zero or more seconds, for a claim that names no task")
        deadline = monotonic() + wait
        # The wait is a separate read, so a worker that is cancelled or dies during it has claimed
        # nothing.
        while not (lease := await self._link.call(ops.ClaimTask(self.name, node_id, lease_secs))):
            remaining = deadline - monotonic()
            if remaining <= 0:
                return None
            await self._link.call(ops.AwaitTask(self.name, min(remaining, MAX_WAIT_SECS)))
        return lease

    @either
    async def heartbeat(
        self, lease: Lease | str, *, lease_secs: float = DEFAULT_LEASE_SECS
    ) -> Lease:
        """Make the lease last `lease_secs` from now. Raises `Conflict` if it was reclaimed."""
        return await self._link.call(ops.ExtendLease(self.name, *_claim_of(lease), lease_secs))

    @either
    async def release(self, lease: Lease | str, *, cause: str | None = None) -> AttemptState:
        """Give the task back, for anyone to claim."""
        return await self._link.call(ops.ReleaseTask(self.name, *_claim_of(lease)), cause)

    @either
    async def take_back(
        self, node_id: Lease | str, *, fence: int | None = None, cause: str | None = None
    ) -> AttemptState:
        """End another's claim of a task. It takes authority, unless the holder is an idle session.

        Give the attempt that you saw, or its `fence`, and the call is refused if the task has
        changed hands since. An id alone ends the claim of whoever holds the task by then.
        """
        task, seen = _claim_of(node_id)
        request = ops.TakeBackTask(self.name, task, seen if fence is None else fence)
        return await self._link.call(request, cause)

    @either
    async def hand_over(self, old: str, new: str, *, cause: str | None = None) -> int:
        """Put `new` in the place of `old` as the owner, assignee and verifier of open nodes, and
        assign it the tasks that `old` holds. Returns how many changed. It takes authority."""
        total = 0
        while count := await self._link.call(ops.HandOverTasks(self.name, old, new), cause):
            total += count
        return total

    @either
    async def report(
        self, lease: Lease | str, evidence: Sources = (), *, cause: str | None = None
    ) -> AttemptState:
        """Report a task as done. Returns "completed", or "reported" if verifiers must decide."""
        request = ops.ReportTask(self.name, *_claim_of(lease), source_list(evidence))
        return await self._link.call(request, cause)

    @either
    async def verify(
        self,
        attempt: Lease | str,
        criterion: str | bool | None = None,
        passed: bool | None = None,
        *,
        note: str = "",
    ) -> AttemptState:
        """Judge a report, as in `verify(task_id, True)`, on one criterion or on all that remain.

        The last pass completes the task, and one failure makes it ready again. Give the attempt
        that you read in place of the id, and the call is refused if a later one has replaced it.
        """
        if isinstance(criterion, bool):
            criterion, passed = None, criterion
        request = ops.VerifyTask(self.name, *_claim_of(attempt), criterion, passed, note)
        return await self._link.call(request)

    @either
    async def notices(
        self, *, wait: float = 0, seen: Iterable[str] = (), include_read: bool = False
    ) -> list[Notice]:
        """Return what the board has to tell the caller, waiting up to `wait` seconds for any.

        A notice is returned until it is acknowledged or out of date. `seen` has ids to leave out.
        """
        deadline = monotonic() + wait
        request = ops.ListNotices(self.name, 0, [*names(seen)], include_read)
        while True:
            request.wait = min(max(deadline - monotonic(), 0), MAX_WAIT_SECS)
            notices = await self._link.call(request)
            if notices or monotonic() >= deadline:
                return notices

    @either
    async def acknowledge(self, notices: Iterable[Notice]) -> None:
        """Mark notices as read."""
        if ids := [notice.id for notice in notices]:
            await self._link.call(ops.AcknowledgeNotices(self.name, ids))

    @either
    async def ready(self, *, limit: int = DEFAULT_PAGE_ITEMS) -> list[IntentNode]:
        """Return the first tasks that the caller could claim, in the order in which it would get
        them.
        """
        return await self._link.call(ops.ListReadyTasks(self.name, limit))

    @either
    async def tasks(
        self,
        states: Iterable[TaskState] | None = None,
        *,
        agent: str | None = None,
        goal: str | None = None,
        no_goal: bool = False,
        text: str | None = None,
        label: str | None = None,
        newest_first: bool = False,
        limit: int | None = None,
        cursor: str | None = None,
    ) -> Page[Task]:
        """Return the tasks that match all the given filters, by priority and then age.

        `agent` is a holder or an assignee, `goal` is a node above them, and `text` has words that
        must all occur. With `newest_first`, they are sorted by their last change instead.
        """
        wanted = None if states is None else cast("list[TaskState]", list(names(states)))
        request = ops.ListTasks(
            self.name,
            wanted,
            agent,
            goal,
            no_goal,
            text=text,
            label=label,
            newest_first=newest_first,
        )
        return await read_page(self._link, request, limit, cursor)

    @either
    async def task(self, node_id: str) -> Task:
        """Return one task with its state, its holder and what blocks it."""
        return await self._link.call(ops.GetTask(self.name, node_id))

    @either
    async def add_note(self, node_id: str, text: str) -> int:
        """Add a note to a task, and return its number. It needs no approval."""
        return await self._link.call(ops.AddTaskNote(self.name, node_id, text))

    @either
    async def notes(
        self, node_id: str, *, limit: int | None = None, cursor: str | None = None
    ) -> Page[TaskNote]:
        """Return a node's notes, oldest first."""
        return await read_page(self._link, ops.ListTaskNotes(self.name, node_id), limit, cursor)

    @either
    async def attempt(self, node_id: str) -> Attempt | None:
        """Return a task's latest claim, with its evidence and verdicts."""
        return await self._link.call(ops.GetAttempt(self.name, node_id))

    @either
    async def reports(
        self, *, limit: int | None = None, cursor: str | None = None
    ) -> Page[Attempt]:
        """Return the attempts that await verifiers."""
        return await read_page(self._link, ops.ListReports(self.name), limit, cursor)
