"""Getting a graph's board, and running work on it without stalling the event loop."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, TypeVar

from ....shared.contracts.intent_records import PREFIX
from ....shared.limits import SLICE_ITEMS
from ...concurrency.steps import Steps, finish
from ...concurrency.waiting import NotYet, patiently
from ...graph.adjacency import by_type
from ...graph.model import Graph
from ...runtime.call import Call
from ...store.loaded_graph import Resident
from .board import Board
from .stored import HOLDS_INTENT, decode

if TYPE_CHECKING:
    from ...process.assembly import Shard

T = TypeVar("T")


def board_of(call: Call) -> Board:
    """Raises `NotYet` while it is built, which keeps a graph's writes in their order."""
    derived = call.resident.derived
    if HOLDS_INTENT not in call.graph.marks:
        return Board(call.graph)
    found = derived.get(Board)
    if isinstance(found, Board):
        return found
    if found is not None and found.done():
        derived.pop(Board).result()  # raises what went wrong, if anything did
    if Board not in derived:
        derived[Board] = call.shard.spawn(_freeze_and_build(call.shard, call.resident.name))
    raise NotYet(derived[Board])


def run(call: Call, begin: Callable[[], Steps[T]]) -> T | Awaitable[T]:
    """Finish the work in this step if it is short. If not, begin it again with the graph frozen.
    So `begin` alone may raise `NotYet`, and the work writes only after its last yield."""
    return ended[0] if (ended := _advance(begin())) else _run_frozen(call, begin)


async def _run_frozen(call: Call, begin: Callable[[], Steps[T]]) -> T:
    async with call.frozen():
        await _build(call.resident)
        return await finish(await patiently(begin))


def _advance(steps: Steps[T]) -> tuple[T] | None:
    """By count and not by the clock, so that a small write never loses its place in line."""
    try:
        for _ in range(SLICE_ITEMS):
            next(steps)
    except StopIteration as end:
        return (end.value,)
    return None


async def _freeze_and_build(shard: "Shard", name: str) -> None:
    async with shard.library.frozen(name) as resident:
        await _build(resident)


async def _build(resident: Resident) -> None:
    if HOLDS_INTENT in resident.graph.marks and type(resident.derived.get(Board)) is not Board:
        resident.derived[Board] = await finish(_read_board(resident.graph))


def _read_board(graph: Graph) -> Steps[Board]:
    board = Board(graph)
    for id, packed in zip(graph.ids, graph.packed, strict=True):
        yield
        if id.startswith(PREFIX):
            board.note(id, decode(packed))
    for source in board.entries:
        yield
        slot = graph.slots[source]
        for end, link in zip(graph.edges.targets[slot], graph.edges.links_from(slot), strict=True):
            yield
            target = graph.ids[end]
            for type in by_type(link) if target in board.entries else ():
                if ordered := board.ordering(source, target, type):
                    ordering, first, second = ordered
                    yield from ordering.make_room(first, second)
                board.note_edge(source, target, type, added=True)
    return board
