"""Random writes, and a graph as two dicts to hold a daemon against."""

from epigraph.shared.limits import MAX_EVENT_CHANGES, SLICE_ITEMS

IDS = "abcdefgh"


class Model:
    def __init__(self):
        self.nodes, self.edges = {}, {}

    def add_node(self, id, properties):
        self.nodes[id] = properties

    def update_node(self, id, append):
        node = self.nodes[id]
        self.nodes[id] = node | {key: node.get(key, []) + more for key, more in append.items()}

    def remove_node(self, id):
        self.nodes.pop(id, None)
        self.edges = {ends: edge for ends, edge in self.edges.items() if id not in ends}

    def add_edge(self, source, target, properties):
        assert {source, target} <= self.nodes.keys()
        self.edges[source, target] = properties

    def remove_edge(self, source, target):
        self.edges.pop((source, target), None)


def random_edit(random, stamp):
    id, ends = random.choice(IDS), {"source": random.choice(IDS), "target": random.choice(IDS)}
    edits = [
        ("add_node", {"id": id, "properties": {"stamp": stamp}}),
        ("update_node", {"id": id, "append": {"seen": [stamp]}}),
        ("add_edge", {**ends, "properties": {"stamp": stamp}}),
        ("remove_edge", ends),
        ("remove_node", {"id": id}),
    ]
    return random.choices(edits, weights=[4, 5, 4, 1, 1])[0]


def random_write(random, stamp):
    (size,) = random.choices([1, 4, SLICE_ITEMS + 1, MAX_EVENT_CHANGES + 500], [70, 27, 2, 1])
    bulk = [
        ("add_node", {"id": f"bulk{number % 700}", "properties": {"stamp": stamp, "n": number}})
        for number in range(size - 4)
    ]
    return bulk + [random_edit(random, stamp) for _ in range(min(size, 4))]


async def send(graph, edits, cause):
    if len(edits) == 1:
        ((method, arguments),) = edits
        return await getattr(graph, method)(**arguments, cause=cause)
    async with graph.batch(cause=cause) as batch:
        for method, arguments in edits:
            getattr(batch, method)(**arguments)
    return batch.written
