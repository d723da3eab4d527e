"""Seeded operations on our store and on LangGraph's, which must agree but as the guide says."""

from random import Random

import pytest
from langgraph.store.base import GetOp, ListNamespacesOp, MatchCondition, PutOp, SearchOp
from langgraph.store.memory import InMemoryStore
from langgraph.store.sqlite import SqliteStore

LABELS = ["a", "ab", "a-", "a:b", "a/%_", "*", "é"]
KEYS = ["k", "K", "", ".", "..k", "a.b", "ключ\n"]
SCALARS = [None, True, 0, 1, 2.5, "x", "1", [1, "x"], {"deep": 1}]
ALL = 1000
DIMS = 6


def embed(texts):
    return [[random.gauss(0, 1) for _ in range(DIMS)] for random in map(Random, texts)]


class Operations(Random):
    def namespace(self, least=1):
        return tuple(self.choices(LABELS, [6, 2, 1, 1, 1, 1, 1], k=self.randint(least, 3)))

    def put(self):
        value = {
            "n": self.choice([0, 1, 2.5, -3, "2"]),
            "any": self.choice(SCALARS),
            "inner": {"n": self.randrange(3), "any": self.choice(SCALARS)},
            "notes": [f"note {self.random()}" for _ in range(self.randrange(3))],
            "text": f"text {self.random()}",
        }
        if self.random() < 0.2:
            del value["any"]
        index = self.choice([None, None, False, ["notes[*]"], ["text", "absent"]])
        return PutOp(self.namespace(), self.choice(KEYS), value, index)

    def filter(self):
        order = {self.choice(["$gt", "$gte", "$lt", "$lte"]): self.choice([0, 1, 2.5, "1"])}
        equality = {self.choice(["$eq", "$ne"]): self.choice(SCALARS)}
        return self.choice(
            [
                None,
                {},
                {"any": self.choice(SCALARS)},
                {"any": equality, "n": order},
                {"n": order | {"$ne": 1}},
                {"inner": {"n": order, "any": self.choice(SCALARS)}},
                {"any": [order, "x"]},
            ]
        )

    def listing(self):
        kinds = self.choices(["prefix", "suffix"], k=self.randrange(3))
        conditions = tuple(MatchCondition(kind, self.namespace(0)[:2]) for kind in kinds)
        depth = self.choice([None, 1, 2])
        return ListNamespacesOp(conditions, depth, self.choice([0, 3, ALL]), self.randrange(3))

    def any(self):
        address = self.namespace(), self.choice(KEYS)
        query = self.choice([None, f"query {self.random()}"])
        search = SearchOp(self.namespace(0)[:2], self.filter(), ALL, query=query)
        ops = [self.put(), PutOp(*address, None), GetOp(*address), search, self.listing()]
        return self.choices(ops, [4, 2, 2, 2, 1])[0]


def reference_for(puts, index):
    """Made anew, since LangGraph's keeps emptied namespaces and overwritten items' vectors."""
    reference = InMemoryStore(index=index)
    reference.batch(put for put in puts.values() if put.value is not None)
    return reference


def content(item):
    return item and (item.namespace, item.key, item.value)


@pytest.mark.parametrize("seed", range(4))
async def test_against_the_in_memory_store(open_store, seed):
    index = {"embed": embed, "dims": DIMS, "fields": [None, ["text", "notes[0]"]][seed % 2]}
    store, random, puts, found = open_store(index=index), Operations(seed), {}, 0
    for step in range(60):
        ops = [random.any() for _ in range(random.randint(1, 8))]
        reference = reference_for(puts, index)
        results = store.batch(iter(ops)) if step % 2 else await store.abatch(iter(ops))
        # Gets last, as that store makes a namespace of each one that a get names.
        pairs = zip(ops, results, strict=True)
        for op, ours in sorted(pairs, key=lambda pair: isinstance(pair[0], GetOp)):
            theirs = None if isinstance(op, PutOp) else reference.batch([op])[0]
            if isinstance(op, GetOp):
                assert content(ours) == content(theirs)
            elif not isinstance(op, SearchOp):
                assert ours == theirs, op
            else:
                if op.query:
                    theirs = [hit for hit in theirs if hit.score is not None]
                else:
                    order = [*puts]
                    theirs.sort(key=lambda hit: -order.index((hit.namespace, hit.key)))
                assert [*map(content, ours)] == [*map(content, theirs)], op
                scores = [hit.score for hit in theirs]
                assert [hit.score for hit in ours] == pytest.approx(scores, abs=1e-6)
                found += len(ours)
        for address, put in {op[:2]: op for op in ops if isinstance(op, PutOp)}.items():
            puts.pop(address, None)
            puts[address] = put
    assert found > 50
    for query in (None, "a query"):
        whole = store.search((), query=query, limit=ALL)
        pages = [store.search((), query=query, limit=7, offset=at) for at in range(0, len(puts), 7)]
        assert [content(hit) for page in pages for hit in page] == [*map(content, whole)]


def test_against_the_sqlite_store(store):
    random = Operations(0)
    with SqliteStore.from_conn_string(":memory:") as reference:
        for _ in range(150):
            put = random.put()
            delete = PutOp(random.namespace(), random.choice(KEYS), None)
            listing = random.listing()._replace(limit=ALL, offset=0)
            reads = [listing, SearchOp(random.namespace(0)[:2], limit=ALL)]
            (ours, our_hits, *_), (theirs, their_hits, *_) = (
                each.batch([*reads, put, delete]) for each in (store, reference)
            )
            assert ours == sorted(theirs)
            assert sorted(map(content, our_hits)) == sorted(map(content, their_hits))
