"""Works out when each fact holds, from the assertions alone and not from the order they came in.

A fact's *rivals* are the other statements that share a subject and a key with it, and the facts
that `replaces` joins it to. A fact is a run of assertions of one statement with no rival's
assertion between them. It ends at the next rival's, for the subjects that the two share. So a late
arrival can cut a fact in two, and a retraction can join two into one.

A statement that has no key, end, pin or rival is an event. Each date of it is a fact of its own.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from secrets import token_hex

from msgspec.structs import replace

from ....shared.contracts.events import DropNode, Edit, PutNode
from ....shared.properties import pack
from ...graph.model import Graph
from .index import (
    Dated,
    FactIndex,
    Timeline,
    key_timelines,
    named_in,
    position_in,
    statement_timeline,
)
from .stored import PREFIX, Assertion, StoredFact, inherited_edges, link_fact, put_fact


@dataclass
class FactChanges:
    """One operation's changes to facts.

    They are made in the index at once and marked stale there, so a refused write undoes them.
    """

    index: FactIndex
    before: dict[str, StoredFact | None] = field(default_factory=dict)
    """Each fact that has been touched, as it was."""
    heirs: dict[str, str] = field(default_factory=dict)
    """Facts that were joined to another, and that other."""
    _unsettled: deque[str] = field(default_factory=deque)
    _revived: dict[str, bytes] = field(default_factory=dict)

    def remember(self, fact: StoredFact, pinned: bool | None) -> str:
        """Adds a fact of one assertion. Returns the id of the fact that now has that assertion.

        If `pinned` is None, it is pinned if a fact that it repeats or ends is.
        """
        fact = self._with_common_key(fact)
        fact = replace(fact, coexists=self._follows_coexisting(fact))
        self._move_before(fact)
        id = self.index.holder(fact, self._assert(fact).position)
        assert id
        if pinned is None:
            pinned = any(self.index.facts[it].pinned for it in (id, *self.ended_by(id)))
        if pinned != self.index.facts[id].pinned:
            self.put(id, replace(self.index.facts[id], pinned=pinned))
            self.settle()
        return self.heirs.get(id, id)

    def retract(self, id: str) -> None:
        """Removes a fact. If `replaces` put it in a chain, its two neighbours become rivals."""
        facts, fact = self.index.facts, self.index.facts[id]
        rivals, successor = self._named_rivals(id), fact.replaced_by
        if successor and successor in facts:
            ended = [it for it in self._predecessors(id) if facts[it].replaced_by == id]
            chained = [it for it in ended if not rivals.isdisjoint((it, successor))]
            replaces = {*facts[successor].replaces, *chained} - {id}
            self.put(successor, replace(facts[successor], replaces=tuple(sorted(replaces))))
        self.put(id, None)
        for other in rivals:  # put back the dates that `_move_before` moved for this fact
            restored = (
                replace(it, at=it.stated_at, stated_at=None)
                if it.stated_at and it.at == fact.at
                else it
                for it in facts[other].assertions
            )
            self.put(other, facts[other].with_assertions(restored))
        self.settle()

    def revive(self, id: str, fact: StoredFact, packed: bytes) -> None:
        """Gives a fact, which may have been retracted, the properties that it had earlier."""
        self._revived[id] = packed
        self._move_before(fact)
        self.put(id, fact)
        self.settle()

    def reopen(self, id: str, now: datetime) -> None:
        """Makes a fact that has ended hold again, beside the facts that ended it."""
        facts, fact = self.index.facts, self.index.facts[id]
        later = {it for it in self._named_rivals(id) if facts[it].position > fact.position}
        successors = {fact.replaced_by, *fact.ended_by.values()} & facts.keys()
        for other in filter(None, later | successors):
            shares_key = not {*key_timelines(fact)}.isdisjoint(key_timelines(facts[other]))
            replaces = tuple(it for it in facts[other].replaces if it != id)
            coexists = facts[other].coexists or shares_key
            self.put(other, replace(facts[other], replaces=replaces, coexists=coexists))
        reopened = replace(
            fact,
            replaced_by=None,
            expires=fact.expires if fact.expires and fact.expires > now else None,
            replaces=tuple(it for it in fact.replaces if it not in later),
            coexists=fact.coexists or bool(fact.key and successors),
        )
        self.put(id, reopened)
        self.settle()

    def rename(self, id: str, old: str, new: str | None) -> None:
        """Makes a fact name another node in place of `old`, or with None no node."""
        fact = self.index.facts[id]
        about, mentions = (
            tuple(dict.fromkeys(filter(None, (new if node == old else node for node in nodes))))
            for nodes in (fact.about, fact.mentions)
        )
        mentions = tuple(node for node in mentions if node not in about)
        self.put(id, replace(fact, about=about, mentions=mentions))
        self.settle()

    def put(self, id: str, fact: StoredFact | None) -> None:
        """Changes a fact. What it may have ended, or may end now, has to be settled again."""
        self._unsettled.extend(self._predecessors(id))
        self._set(id, fact)
        self._unsettled.extend([*self._predecessors(id), id])

    def settle(self) -> None:
        """Joins, cuts and ends the facts that the changes so far have affected."""
        while self._unsettled:
            if (id := self._unsettled.popleft()) in self.index.facts:
                self._settle(id)

    def ended_by(self, id: str) -> dict[str, str | None]:
        """Returns the facts that one has just ended, each with the subject if only for that."""
        ended: dict[str, str | None] = {}
        for other, old in self.before.items():
            if old and (fact := self.index.facts.get(other)):
                subject = next((it for it, by in fact.ended_by.items() if by == id), None)
                is_successor = subject or fact.replaced_by == id
                if is_successor and fact.end_for(subject) != old.end_for(subject):
                    ended[other] = subject
        return ended

    def edits(self, graph: Graph, added: set[str]) -> Iterator[Edit]:
        """Yields the changes as edits. `added` are nodes that the same write adds first."""
        facts = self.index.facts
        changed = [
            id
            for id, old in self.before.items()
            if id in facts and (facts[id] != old or id in self._revived)
        ]
        gone = [id for id, old in self.before.items() if old and id not in facts]
        for id in changed:
            joined = [other for other, heir in self.heirs.items() if heir == id]
            yield put_fact(lambda it: self._revived.get(it) or graph.get(it), id, facts[id], joined)
        for id in changed:
            yield from link_fact(graph, id, facts[id], added)
        for id in filter(self.heirs.__contains__, gone):
            yield from inherited_edges(graph, id, self.heirs)
        yield from map(DropNode, gone)

    def edits_with_entities(self, graph: Graph, fact: StoredFact) -> list[Edit]:
        """Returns the edits, after an `Entity` for each missing node that `fact` names."""
        missing = [node for node in fact.about + fact.mentions if node not in graph.slots]
        nodes = [PutNode(id, pack({"type": "Entity", "name": id})) for id in missing]
        return [*nodes, *self.edits(graph, {*missing})]

    # Taking in a new assertion

    def _with_common_key(self, fact: StoredFact) -> StoredFact:
        """Returns a new fact, after giving it and its repeats the same key.

        The same words about the same subjects are a repeat, even if only one of the two has a key.
        """
        facts = self.index.facts
        if fact.key:
            keyless = self.index.timelines.get(statement_timeline(replace(fact, key=None)), [])
            ids = sorted({entry[2] for entry in keyless}, key=lambda id: facts[id].position)
            fact = replace(fact, text=facts[ids[0]].text) if ids else fact
            for id in ids:
                self.put(id, replace(facts[id], key=fact.key, text=fact.text))
            return fact
        keyed = self.index.keyed_by_wording.get(hash(fact.loose_statement), [])
        at = position_in(keyed, fact.position)
        # One that has ended gives no key, so that stating it again does not end its successor.
        near = (facts[entry[2]] for entry in keyed[max(at - 2, 0) : at + 1])
        lasting = {it.key: it.text for it in near if it.until is None or fact.at < it.until}
        if len(lasting) != 1:
            return fact
        [(key, text)] = lasting.items()
        return replace(fact, key=key, text=text)

    def _follows_coexisting(self, fact: StoredFact) -> bool:
        """Returns whether a subject is known to have several values for the fact's key."""
        timelines = filter(None, map(self.index.timelines.get, key_timelines(fact)))
        return any(self.index.facts[entries[-1][2]].coexists for entries in timelines)

    def _move_before(self, fact: StoredFact) -> None:
        """Dates what a fact replaces no later than that fact, which would otherwise lose to it."""
        facts = self.index.facts
        ids = {id for id in fact.replaces if id in facts}
        for id in [it for it in ids if not facts[it].key]:  # with its occurrences on other dates
            alike = self.index.timelines[statement_timeline(facts[id])]
            ids.update(it for at, _, it in alike if at > fact.at and not facts[it].until)
        for id, old in [(id, facts[id]) for id in sorted(ids)]:
            if old.told < fact.told and not self._says_the_same(fact, id):
                moved = (
                    replace(it, at=fact.at, stated_at=it.stated_at or it.at)
                    if it.at > fact.at and it.told < fact.told
                    else it
                    for it in old.assertions
                )
                self.put(id, old.with_assertions(moved))

    def _assert(self, fact: StoredFact) -> Assertion:
        """Adds the fact, or its assertion to a fact that has the same words at the same time."""
        new = fact.assertions[0]
        id = self.index.holder(fact, fact.position)
        known = self.index.facts[id] if id else None
        same_time = [it for it in known.assertions if it.at == fact.at] if known else []
        if id and known and same_time:
            # It counts as newer only if it has to outrank a rival from the same time.
            outranks = fact.at in (known.until, *known.ended_for.values())
            outranks |= not {*fact.replaces} <= {id, *self._named_rivals(id)}
            twin = next((it for it in same_time if it.source == new.source), same_time[-1])
            others = [*known.assertions]
            if None in (new.source, twin.source) or new.source == twin.source:
                others.remove(twin)
                told = new.told if outranks else twin.told
                new = Assertion(new.at, told, twin.source or new.source)
            self.put(id, _combined(known, fact, {id}).with_assertions([*others, new]))
        else:
            self._add(fact)
        self.settle()
        return new

    def _add(self, fact: StoredFact) -> None:
        while (id := PREFIX + token_hex(6)) in self.index.facts:
            pass
        self.put(id, fact)

    # Settling

    def _settle(self, id: str) -> None:
        fact = self.index.facts[id]
        # For each subject, the next assertion of a rival or of a repeat that is another fact.
        common = [self._next_in(id, entries) for entries in self._rival_lists(id)]
        repeat = self._next_in(id, self.index.timelines[statement_timeline(fact)])
        common.append(repeat if repeat and self._continues(id, repeat) else None)
        ends = {subject: _earliest(common) for subject in fact.about or [""]}
        for subject, key in [] if fact.coexists else key_timelines(fact):
            rival = self._next_in(id, self.index.timelines[subject, key])
            ends[subject] = _earliest([ends[subject], rival])
        first = _earliest([*ends.values()])

        def is_past_end(it: Assertion) -> bool:
            expired = fact.expires and it.at > fact.expires
            return bool(expired or (first and it.position > first[:2]))

        if first and self._says_the_same(fact, first[2]) and self._continues(id, first):
            self._join(id, first[2])
        elif later := [*filter(is_past_end, fact.repeats)]:
            self._split(id, later)
        else:
            self._set(id, _ended(fact, ends))

    def _continues(self, id: str, repeat: Dated) -> bool:
        """Returns whether a later assertion of the same words is this fact, and not a new one."""
        fact, other = self.index.facts[id], self.index.facts[repeat[2]]
        if fact.expires:
            return repeat[0] <= fact.expires
        is_state = fact.key or fact.pinned or other.pinned
        if is_state or self._named_rivals(id) or self._named_rivals(repeat[2]):
            return True
        return fact.at.astimezone().date() == repeat[0].astimezone().date()

    def _split(self, id: str, later: list[Assertion]) -> None:
        """Makes a fact's last assertions a fact of their own."""
        fact, rivals = self.index.facts[id], tuple(sorted(self._named_rivals(id)))
        expires = fact.expires if fact.expires and fact.expires >= later[0].at else None
        self.put(id, fact.with_assertions(fact.assertions[: -len(later)]))
        rest = replace(fact, replaces=rivals, former_ids=(), expires=expires)
        self._add(rest.with_assertions(later))

    def _join(self, *pair: str) -> None:
        """Makes two facts one, under the id that was given out first."""
        facts = self.index.facts

        def is_new(id: str) -> bool:
            return self.before.get(id, id) is None and id not in self._revived

        kept, gone = sorted(pair, key=lambda id: (is_new(id), facts[id].told))
        other = replace(facts[gone], replaces=tuple(self._named_rivals(gone)))
        one = _combined(facts[kept], other, {*pair})
        if not is_new(gone):
            one = replace(one, former_ids=(*one.former_ids, *other.former_ids, gone))
        self.put(gone, None)
        self.put(kept, one.with_assertions(one.assertions + other.assertions))
        self.heirs = {id: kept if heir == gone else heir for id, heir in self.heirs.items()}
        self.heirs[gone] = kept

    def _next_in(self, id: str, entries: list[Dated]) -> Dated | None:
        """Returns the first entry of another fact that comes after this fact's start."""
        start = (*self.index.facts[id].position, id)
        following = map(entries.__getitem__, range(position_in(entries, start[:2]), len(entries)))
        return next((it for it in following if it > start and it[2] != id), None)

    def _predecessors(self, id: str) -> list[str]:
        """Returns the facts that one of this fact's assertions may end or repeat."""
        if not (fact := self.index.facts.get(id)):
            return []
        names: list[Timeline] = [statement_timeline(fact), *key_timelines(fact)]
        found = {
            entries[at - 1][2]: None
            for entries in [*(self.index.timelines[it] for it in names), *self._rival_lists(id)]
            for assertion in fact.assertions
            if (at := position_in(entries, assertion.position))
        }
        found |= dict.fromkeys(self.index.overlapping(fact))
        return [it for it in found if it != id]

    def _rival_lists(self, id: str) -> Iterator[list[Dated]]:
        """Yields the assertions of each fact that `replaces` joins to this one."""
        for rival in self._named_rivals(id):
            yield [(*it.position, rival) for it in self.index.facts[rival].assertions]

    def _named_rivals(self, id: str) -> set[str]:
        named = {entry[2] for entry in self.index.replacers.get(id, ())}
        return named.union(it for it in named_in(self.index.facts[id]) if it in self.index.facts)

    def _says_the_same(self, fact: StoredFact, id: str) -> bool:
        return statement_timeline(fact) == statement_timeline(self.index.facts[id])

    def _set(self, id: str, fact: StoredFact | None) -> None:
        self.before.setdefault(id, self.index.facts.get(id))
        self.index.stale.add(id)
        self.index.put(id, fact)


def _earliest(entries: list[Dated | None]) -> Dated | None:
    return min(filter(None, entries), default=None)


def _combined(fact: StoredFact, repeat: StoredFact, own_ids: set[str]) -> StoredFact:
    """Returns a fact with all that a repeat of it adds, apart from the assertions."""
    return replace(
        fact,
        replaces=tuple(sorted({*fact.replaces, *repeat.replaces} - own_ids)),
        mentions=tuple(dict.fromkeys(fact.mentions + repeat.mentions)),
        pinned=fact.pinned or repeat.pinned,
        coexists=fact.coexists or repeat.coexists,
        expires=repeat.expires or fact.expires,
    )


def _ended(fact: StoredFact, rivals: dict[str, Dated | None]) -> StoredFact:
    """Returns a fact with its ends, given the next rival for each of its subjects."""
    ends = {
        subject: (rival[0], rival[2])
        for subject, rival in rivals.items()
        if rival and not (fact.expires and fact.expires <= rival[0])
    }
    until, successor = max(ends.values()) if len(ends) == len(rivals) else (fact.expires, None)
    early = {subject: end for subject, end in ends.items() if until is None or end[0] < until}
    return replace(
        fact,
        until=until,
        replaced_by=successor,
        ended_for={subject: end[0] for subject, end in early.items()},
        ended_by={subject: end[1] for subject, end in early.items()},
    )
