from itertools import groupby
from random import Random

from epigraph.client.api.modes import run_now
from epigraph.client.api.streams import read_page
from epigraph.shared.contracts.graphs import ScanNodes


def expected(nodes, prefix, delimiter, descending):
    def group(id):
        return id.removeprefix(prefix).partition(delimiter)[:2] if delimiter else id

    ids = sorted((id for id in nodes if id.startswith(prefix)), reverse=descending)
    return [(id := next(members), nodes[id]) for _, members in groupby(ids, group)]


def test_scans_agree_with_a_model_through_writes_removals_and_clears(shared_daemon):
    random, nodes = Random(1), {}

    def text(least, most):
        return "".join(random.choices("ab/\U0010ffff", k=random.randint(least, most)))

    with shared_daemon.connect_sync() as admin:
        graph = admin.graph("model")
        for step in range(200):
            with graph.batch() as batch:
                if step % 70 == 69:
                    batch.clear()
                    nodes.clear()
                for _ in range(8):
                    if random.random() < 0.6:
                        batch.add_node(id := text(1, 4), {"step": step})
                        nodes[id] = {"step": step}
                    else:
                        batch.remove_node(id := text(1, 4))
                        nodes.pop(id, None)
            prefix, delimiter = text(0, 2), random.choice(["", "/", "//"])
            found, cursor, descending = [], None, random.random() < 0.5
            while cursor or not found:
                request = ScanNodes("model", prefix, delimiter, descending=descending)
                found.append(page := run_now(read_page(graph._link, request, 3, cursor)))
                cursor = page.cursor
            listed = [(node.id, node.properties) for page in found for node in page]
            assert listed == expected(nodes, prefix, delimiter, descending)


def test_a_graph_that_takes_several_turns_to_sort(shared_daemon):
    ids = [f"{number % 7}/{number}" for number in range(20_000)]
    with shared_daemon.connect_sync() as admin:
        graph = admin.graph("large")
        with graph.batch() as batch:
            for id in ids:
                batch.add_node(id)
        assert [node.id for node in graph.scan()] == sorted(ids)
        firsts = [min(ids[start::7]) for start in range(7)]
        assert [node.id for node in graph.scan(delimiter="/")] == firsts
