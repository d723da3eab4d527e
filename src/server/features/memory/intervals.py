"""Works out when each fact holds, from the tellings alone and not from the order they came in.

A fact's rivals are the other statements that share a subject and a key with it, and the facts
that `replaces` joins it to. A fact is a run of tellings of one statement with no rival's telling
between them, and it ends at the next rival's. So a late arrival can cut a fact in two, and a
retraction can join two into one.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from secrets import token_hex

from msgspec.structs import replace

from ....shared.contracts.events import DropNode, Edit
from ....shared.contracts.memory import MAX_REPEATS
from ...graph.model import Graph
from .index import Entry, FactIndex, position_in, timelines_of
from .stored import PREFIX, StoredFact, Telling, inherited_edges, link_fact, put_fact


def with_tellings(fact: StoredFact, tellings: Iterable[Telling]) -> StoredFact:
    by_position = {it.position: it for it in tellings}  # a fact may be joined to its own copy
    first, *repeats = (by_position[position] for position in sorted(by_position))
    kept = tuple(repeats[-MAX_REPEATS:])
    return replace(fact, at=first.at, told=first.told, source=first.source, repeats=kept)


def _with_links(fact: StoredFact, repeat: StoredFact, own_ids: set[str]) -> StoredFact:
    replaces = tuple(sorted({*fact.replaces, *repeat.replaces} - own_ids))
    mentions = tuple(dict.fromkeys(fact.mentions + repeat.mentions))
    return replace(fact, replaces=replaces, mentions=mentions)


@dataclass
class Revision:
    """One operation's changes. It makes them in the index, and marks them stale there, so that
    they are undone if the write is refused."""

    index: FactIndex
    before: dict[str, StoredFact | None] = field(default_factory=dict)
    """Each fact that has been touched, as it was."""
    heirs: dict[str, str] = field(default_factory=dict)
    """Facts that became part of another, and that other."""
    _unsettled: deque[str] = field(default_factory=deque)

    def tell(self, fact: StoredFact) -> StoredFact:
        """Returns the telling as it was taken in: its key and `told` may be those of a repeat."""
        fact = self._with_common_key(fact)
        id = self.index.holder(fact, fact.position)
        known = self.index.facts[id] if id else None
        same_time = [it for it in known.tellings if it.at == fact.at] if known else []
        if not (id and known and same_time):
            self._add(fact)
            return fact
        # Telling it again adds nothing, unless a rival from the same time has been told since.
        told = fact.told if known.until == fact.at else same_time[0].told
        telling = Telling(fact.at, told, same_time[0].source or fact.source)
        tellings = [telling if it == same_time[0] else it for it in known.tellings]
        self.put(id, with_tellings(_with_links(known, fact, {id}), tellings))
        return replace(fact, told=told)

    def put(self, id: str, fact: StoredFact | None) -> None:
        """Whatever the fact may have ended, or may end now, has to be settled again."""
        self._unsettled.extend(self._predecessors(id))
        self._set(id, fact)
        self._unsettled.extend([*self._predecessors(id), id])

    def retract(self, id: str) -> None:
        """If `replaces` put it in a chain, the facts on either side of it become rivals."""
        facts, fact = self.index.facts, self.index.facts[id]
        rivals, successor = self._named_rivals(id), fact.replaced_by
        if successor and successor in facts:
            ended = [it for it in self._predecessors(id) if facts[it].replaced_by == id]
            chained = [it for it in ended if not rivals.isdisjoint((it, successor))]
            replaces = {*facts[successor].replaces, *chained} - {id}
            self.put(successor, replace(facts[successor], replaces=tuple(sorted(replaces))))
        self.put(id, None)

    def rename(self, id: str, old: str, new: str) -> None:
        """Make a fact name another node."""
        fact = self.index.facts[id]
        about, mentions = (
            tuple(dict.fromkeys(new if node == old else node for node in nodes))
            for nodes in (fact.about, fact.mentions)
        )
        mentions = tuple(node for node in mentions if node not in about)
        self.put(id, replace(fact, about=about, mentions=mentions))

    def edits(self, graph: Graph, added: set[str]) -> Iterator[Edit]:
        """What it comes to in the graph. `added` are nodes that the same write adds first."""
        facts = self.index.facts
        changed = [id for id, old in self.before.items() if facts.get(id) not in (None, old)]
        gone = [id for id, old in self.before.items() if old and id not in facts]
        for id in changed:
            joined = [other for other, heir in self.heirs.items() if heir == id]
            yield put_fact(graph, id, facts[id], joined)
        for id in changed:
            yield from link_fact(graph, id, facts[id], added)
        for id in filter(self.heirs.__contains__, gone):
            yield from inherited_edges(graph, id, self.heirs)
        yield from map(DropNode, gone)

    def settle(self) -> None:
        while self._unsettled:
            if (id := self._unsettled.popleft()) in self.index.facts:
                self._settle(id)

    def _add(self, fact: StoredFact) -> None:
        while (id := PREFIX + token_hex(6)) in self.index.facts:
            pass
        self.put(id, fact)

    def _with_common_key(self, fact: StoredFact) -> StoredFact:
        """The same words about the same subjects are a repeat, if only one of them has a key."""
        facts, statement = self.index.facts, fact.statement
        if fact.key:
            keyless = self.index.timelines.get(timelines_of(replace(fact, key=None))[0], [])
            for id in {entry[2] for entry in keyless}:
                self.put(id, replace(facts[id], key=fact.key))
            return fact
        near = (facts[id] for id in self.index.sharing_words(fact))
        keys = {it.key for it in near if it.key and it.statement == statement}
        return replace(fact, key=keys.pop()) if len(keys) == 1 else fact

    def _settle(self, id: str) -> None:
        fact = self.index.facts[id]
        following = self._following(id)
        if following is None:
            self._set(id, replace(fact, until=None, replaced_by=None))
            return
        at, told, successor = following
        if self._repeats(fact, successor):
            self._join(id, successor)
        elif later := [it for it in fact.repeats if it.position > (at, told)]:
            rivals = tuple(sorted(self._named_rivals(id)))
            self.put(id, with_tellings(fact, fact.tellings[: -len(later)]))
            self._add(with_tellings(replace(fact, replaces=rivals, former_ids=()), later))
        else:
            self._set(id, replace(fact, until=at, replaced_by=successor))

    def _join(self, *pair: str) -> None:
        """The id that was given out first stays."""
        facts = self.index.facts
        kept, gone = sorted(pair, key=lambda id: (self.before.get(id, id) is None, facts[id].told))
        other = replace(facts[gone], replaces=tuple(self._named_rivals(gone)))
        one = _with_links(facts[kept], other, {*pair})
        if self.before.get(gone, other):
            one = replace(one, former_ids=(*one.former_ids, *other.former_ids, gone))
        self.put(gone, None)
        self.put(kept, with_tellings(one, one.tellings + other.tellings))
        self.heirs = {id: kept if heir == gone else heir for id, heir in self.heirs.items()}
        self.heirs[gone] = kept

    def _following(self, id: str) -> Entry | None:
        """The first telling after its start that is a rival's, or a repeat outside this fact."""
        fact, found = self.index.facts[id], []
        for entries in self._watched(id):
            for place in range(position_in(entries, fact.position), len(entries)):
                if entries[place] > (*fact.position, id) and entries[place][2] != id:
                    found.append(entries[place])
                    break
        return min(found, default=None)

    def _predecessors(self, id: str) -> list[str]:
        """The facts that one of its tellings may end or repeat."""
        if not (fact := self.index.facts.get(id)):
            return []
        found = {
            entries[place - 1][2]: None
            for entries in self._watched(id)
            for telling in fact.tellings
            if (place := position_in(entries, telling.position))
        }
        return [it for it in found if it != id]

    def _watched(self, id: str) -> Iterator[list[Entry]]:
        facts = self.index.facts
        yield from (self.index.timelines[timeline] for timeline in timelines_of(facts[id]))
        for rival in self._named_rivals(id):
            yield [(*telling.position, rival) for telling in facts[rival].tellings]

    def _named_rivals(self, id: str) -> set[str]:
        named = {entry[2] for entry in self.index.replacers.get(id, ())}
        return named.union(it for it in self.index.facts[id].replaces if it in self.index.facts)

    def _repeats(self, fact: StoredFact, id: str) -> bool:
        other = self.index.facts[id]
        return (fact.statement, fact.key) == (other.statement, other.key)

    def _set(self, id: str, fact: StoredFact | None) -> None:
        self.before.setdefault(id, self.index.facts.get(id))
        self.index.stale.add(id)
        self.index.put(id, fact)
