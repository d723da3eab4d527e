"""Opening, ending and listing sessions, and choosing their names."""

from collections.abc import Sequence
from datetime import UTC, datetime
from hashlib import sha256
from itertools import count
from operator import attrgetter
from time import time
from zlib import crc32

from ....shared.contracts import sessions as ops
from ....shared.contracts.events import Mark
from ....shared.contracts.sessions import HAS_SESSIONS, MAX_SESSIONS, Session
from ....shared.errors import InvalidRequest, LimitExceeded
from ....shared.names import OPERATOR, account_of, agent_name, session_id, short_name
from ...graph.model import Graph
from ...runtime.call import Call, handler
from ...runtime.directory import TEAM
from .stored import NOTICED, SESSION, StoredSession, all_sessions, named_session, renewal_changes

_NAMES_USED = "session_names_used"  # a counter, so that no name is given out twice
_NAME_BY_KEY = "session_key/"
_FORGOTTEN_AT_ONCE = 256  # making room reads every session, so it is done seldom

_ANIMALS = """
    otter heron lynx badger falcon koala marten panda raven walrus zebra bison camel dingo egret
    ferret gecko hare ibis jackal kiwi lemur moose newt ocelot puffin quail robin salmon tapir
    urchin vole wombat yak alpaca beaver condor dolphin elk finch gazelle hippo impala jaguar
    kestrel llama magpie narwhal osprey pelican rabbit sparrow toucan turtle wren cobra coyote
    cricket donkey iguana lobster mantis parrot penguin
"""
_NAMES = _ANIMALS.split()


@handler
def open_session(call: Call, request: ops.OpenSession) -> Session:
    graph, now, key_hash = call.graph, time(), _key_hash(call, request.key)
    changes = renewal_changes(graph, now)
    session = _find(graph, key_hash)
    if session is None:
        name, names_used = _next_name(call)
        id = session_id(name, account_of(call.agent), request.graph.removeprefix(TEAM))
        session = StoredSession(id, key_hash, request.host, now, now, now, request.idle_secs)
        changes += [Mark(_NAMES_USED, names_used), Mark(_NAME_BY_KEY + key_hash, name)]
        if names_used % _FORGOTTEN_AT_ONCE < names_used - graph.metadata.get(_NAMES_USED, 0):
            changes += _make_room(graph, now)
    if request.active:
        session = session._replace(active_at=now, was_ended=False)
    if not session.was_ended:
        session = session._replace(alive_until=now + request.lease_secs)
    if HAS_SESSIONS not in graph.metadata:
        call.write([Mark(HAS_SESSIONS, True, indexed=True)], _shown(session, now))
    call.overwrite([*changes, session.as_change()])
    return _shown(session, now)


@handler
def end_session(call: Call, request: ops.EndSession) -> bool:
    now, session = time(), _find(call.graph, _key_hash(call, request.key))
    if session is None or session.alive_until <= now:
        return False
    call.overwrite([session._replace(alive_until=now, was_ended=True).as_change()])
    call.core.watch.notify(request.graph)  # its tasks are free for those who wait for one
    return True


@handler
def list_sessions(call: Call, request: ops.ListSessions) -> list[Session]:
    graph, now = call.graph, time()
    found: Sequence[StoredSession | None]
    if request.key is not None:
        found = [_find(graph, _key_hash(call, request.key))]
    elif request.name is not None:
        found = [named_session(graph, request.name)]
    else:
        found = all_sessions(graph)
    wanted = [it for it in found if it and (request.ended or it.alive_until > now)]
    return [_shown(it, now) for it in sorted(wanted, key=attrgetter("started_at"))]


def _key_hash(call: Call, key: str) -> str:
    """Hash a key with the caller's account, so that nobody can open another account's session."""
    if call.agent == OPERATOR:
        raise InvalidRequest("a session belongs to an agent: connect as one")
    if call.loaded.parent:
        raise InvalidRequest(f"sessions are kept in the team's own graph, {call.loaded.parent}")
    return sha256(f"{account_of(call.agent)}/{key}".encode()).hexdigest()[:24]


def _find(graph: Graph, key_hash: str) -> StoredSession | None:
    return named_session(graph, graph.metadata.get(_NAME_BY_KEY + key_hash, ""))


def _next_name(call: Call) -> tuple[str, int]:
    """Return a name that is new in the project, and how many have been used up with it."""
    directory = call.core.gate.directory()
    first = crc32(call.request.graph.encode())  # so that projects do not all start with one name
    for number in count(call.graph.metadata.get(_NAMES_USED, 0)):
        lap, index = divmod(number, len(_NAMES))
        name = _NAMES[(first + index) % len(_NAMES)] + (str(lap + 1) if lap else "")
        if directory.entry(agent_name(name)) is None:
            break
    return name, number + 1


def _make_room(graph: Graph, now: float) -> list[Mark]:
    """Return the changes that forget enough old sessions for the next batch of new ones."""
    sessions = sorted(all_sessions(graph), key=attrgetter("alive_until"))
    oldest = sessions[: max(len(sessions) + _FORGOTTEN_AT_ONCE - MAX_SESSIONS, 0)]
    if oldest and oldest[-1].alive_until > now:
        raise LimitExceeded(f"a project has at most {MAX_SESSIONS} sessions: end some")
    return [
        Mark(key, None)
        for it in oldest
        for key in (SESSION + short_name(it.id), _NAME_BY_KEY + it.key_hash, NOTICED + it.id)
    ]


def _shown(session: StoredSession, now: float) -> Session:
    return Session(
        id=session.id,
        name=short_name(session.id),
        host=session.host,
        started_at=datetime.fromtimestamp(session.started_at, UTC),
        active_at=datetime.fromtimestamp(session.active_at, UTC),
        alive=session.alive_until > now,
        idle=session.is_idle(now),
    )
