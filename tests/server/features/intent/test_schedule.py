import random
from itertools import pairwise

import networkx as nx
import pytest

from epigraph.server.features.intent.schedule import Schedule, end, start

NODES = range(20)


def run(steps):
    """The result, and how many steps it took."""
    count = 0
    try:
        while True:
            next(steps)
            count += 1
    except StopIteration as ended:
        return ended.value, count


def add(schedule, first, second):
    path, steps = run(schedule.find_cycle([(first, second)]))
    if path is None:
        schedule.add(first, second)
    return path, steps


def random_constraint(chance):
    one, other = chance.sample(NODES, 2)
    first, second = chance.choice([(end, start), (start, start), (end, end)])
    return first(one), second(other)


def blockers(model, open_nodes, shelved, node):
    """By the definition: open nodes whose end comes before this one's start or end, and shelved
    nodes whose start does."""

    def before(point):
        for earlier in model.predecessors(point):
            if earlier // 2 in shelved - {point // 2} and not earlier % 2:
                yield earlier // 2
            elif earlier // 2 in open_nodes - {point // 2}:
                yield from [earlier // 2] if earlier % 2 else before(earlier)

    return {*before(start(node)), *before(end(node))}


@pytest.mark.parametrize("seed", range(4))
def test_cycles_and_blockers_are_those_that_networkx_finds(seed):
    chance, schedule = random.Random(seed), Schedule()
    model, added = nx.DiGraph((start(node), end(node)) for node in NODES), []
    schedule.open.update(NODES)
    for turn in range(1, 500):
        first, second = constraint = random_constraint(chance)
        if constraint not in added:
            path, _ = add(schedule, first, second)
            assert bool(path) == nx.has_path(model, second, first)
            if path:
                assert (path[0], path[-1], nx.is_path(model, path)) == (second, first, True)
            else:
                model.add_edge(first, second)
                added.append(constraint)
        if len(added) > 30:
            constraint = added.pop(chance.randrange(len(added)))
            model.remove_edge(*constraint)
            schedule.remove(*constraint)
        if turn % 15 == 0:
            schedule.set_state(
                chance.choice(NODES),
                is_open=chance.random() < 0.6,
                is_shelved=chance.random() < 0.3,
            )
        if turn % 100 == 0:
            before, schedule = schedule, Schedule()
            schedule.open, schedule.shelved = before.open, before.shelved
            run(schedule.load([added]))
        for node in schedule.open:
            expected = blockers(model, schedule.open, schedule.shelved, node)
            assert {*run(schedule.blockers(node, len(NODES)))[0]} == expected
            assert schedule.is_blocked(node) == bool(expected)


def test_a_stored_deadlock_is_broken_in_favour_of_the_dependencies():
    whole, between, part = range(3)
    dependencies = [(end(between), start(whole)), (end(part), start(between))]
    schedule = Schedule()
    schedule.open.update(range(3))
    run(schedule.load([[(start(whole), start(part)), (end(part), end(whole)), *dependencies]]))
    assert schedule.ignored == [(start(whole), start(part))]
    assert [*map(schedule.is_blocked, (whole, between, part))] == [True, True, False]


@pytest.mark.parametrize("direction", [1, -1])
def test_an_edge_between_two_long_chains_searches_neither(direction):
    schedule = Schedule()
    pairs = [pair for chain in (range(2000), range(2000, 4000)) for pair in pairwise(chain)]
    pairs = [*pairs[::direction], (1000, 3000)]
    assert max(add(schedule, end(one), start(other))[1] for one, other in pairs) < 9
