"""Following the sessions that hold or are assigned tasks, so that the board's queues match them."""

from collections.abc import Callable, Iterator

from ....shared.names import is_session
from ...graph.model import Graph
from ..sessions.stored import is_away, session_of


class SessionTasks:
    def __init__(self, graph: Graph) -> None:
        self.away: set[str] = set()
        """The sessions that have ended or are idle."""
        self._graph = graph
        self._tasks: dict[str, set[str]] = {}
        self._states: dict[str, tuple[float | None, bool]] = {}  # as `changes` last reported them

    def add(self, agent: str, task: str) -> None:
        if is_session(agent):
            self._tasks.setdefault(agent, set()).add(task)
            self._states.pop(agent, None)

    def changes(
        self, now: float, is_task_of: Callable[[str, str], bool]
    ) -> Iterator[tuple[str, float | None, set[str]]]:
        """Yield each session that was renewed, went away or came back, with its expiry and tasks.

        The expiry is None if this graph does not have the session. One that has no task left is no
        longer followed.
        """
        for agent, tasks in [*self._tasks.items()]:
            session = session_of(self._graph, agent)
            state = session and session.alive_until, is_away(self._graph, agent, now)
            if state != self._states.get(agent):
                self._states[agent] = state
                (self.away.add if state[1] else self.away.discard)(agent)
                tasks.intersection_update([id for id in tasks if is_task_of(agent, id)])
                yield agent, state[0], tasks
            if not any(is_task_of(agent, id) for id in tasks):
                del self._tasks[agent], self._states[agent]
                self.away.discard(agent)
