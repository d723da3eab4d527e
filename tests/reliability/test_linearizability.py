from itertools import combinations, permutations
from math import inf
from random import Random

import pytest

from reliability.linearizability import reservations
from reliability.linearizability.__main__ import main
from reliability.linearizability.checker import Call
from reliability.linearizability.model import CONFLICT, State, apply, check, settle

STATE = State(1, nodes=((0, 1),), fences=(0,))
READ, WRITE, CLAIM = ("read", 0), ("write", 0, 7), ("claim",)
OLD, NEW = (0, 1), (7, 2)

GOOD = {
    "a read during a write sees either": [
        Call(WRITE, 0, 9, 2),
        Call(READ, 1, 2, OLD),
        Call(READ, 3, 4, NEW),
    ],
    "a write in doubt never happens": [Call(WRITE, 0), Call(READ, 5, 6, OLD)],
    "a write in doubt happens late": [Call(WRITE, 0), Call(READ, 5, 6, OLD), Call(READ, 7, 8, NEW)],
    "a claim in doubt takes the task": [Call(CLAIM, 0), Call(CLAIM, 1, 2, None)],
}
BAD = {
    "a stale read": [Call(WRITE, 0, 1, 2), Call(READ, 2, 3, OLD)],
    "a read of the future": [Call(READ, 0, 1, NEW), Call(WRITE, 2)],
    "a write in doubt is undone": [Call(WRITE, 0), Call(READ, 1, 2, NEW), Call(READ, 3, 4, OLD)],
    "a write in doubt happens twice": [Call(WRITE, 0), Call(("version",), 1, 2, 3)],
    "two swaps win": [Call(("swap", 0, 7, 1), 0, 9, 2), Call(("swap", 0, 8, 1), 0, 9, 3)],
    "a swap loses to nobody": [Call(("swap", 0, 7, 1), 0, 1, CONFLICT)],
    "two claims win": [Call(CLAIM, 0, 9, (0, 2)), Call(CLAIM, 0, 9, (0, 3))],
}


def test_histories_under_each_fault_are_linearizable(run_campaign):
    figures = run_campaign(main, "--rounds", 7)
    assert (figures["violations"], figures["histories"], len(figures["faults"])) == ([], 14, 7)
    assert figures["calls"] > figures["conflicts"] > 0


@pytest.mark.parametrize("name", GOOD | BAD)
def test_the_checker_tells_good_from_bad(name):
    assert (check((GOOD | BAD)[name], STATE) is None) == (name in GOOD)


def test_the_checker_agrees_with_trying_every_order():
    random, verdicts = Random(1), []
    for _ in range(400):
        history = random_history(random)
        verdicts.append(any(map(explains, orders(history))))
        assert (check(history, STATE) is None) == verdicts[-1], history
    assert min(verdicts.count(True), verdicts.count(False)) > 50


def test_writes_in_doubt_are_held_to_the_log():
    unanswered = [Call(("write", 0, value), 0) for value in range(1, 61)]
    logged = {value: 62 - value for value in range(21, 61)}

    def fault(*reads):
        calls = [Call(READ, at, at + 0.5, result) for at, result in enumerate(reads, 1)]
        return check(settle(unanswered + calls, logged, 9), STATE)

    assert fault((50, 12), (30, 32)) is None
    assert fault((50, 12), (30, 32), (50, 12)).startswith("no order")
    assert fault((50, 13)).startswith("no order")
    assert fault((9, 2)).startswith("no order")


def random_history(random):
    """The results of one order, with times that may contradict it."""
    state, history = STATE, []
    for value in range(1, 6):
        swap, release = (
            ("swap", 0, value, random.randint(1, 3)),
            ("release", 0, random.randint(2, 4)),
        )
        request = random.choice([READ, ("write", 0, value), swap, CLAIM, release, ("lease", 0)])
        state, result = apply(state, request)
        start = value + random.uniform(-3, 3)
        history.append(Call(request, start, start + random.choice([0.5, 1, 2, inf]), result))
    return history


def orders(history):
    for size in range(len(history) + 1):
        for some in combinations(history, size):
            if all(call in some or call.end == inf for call in history):
                yield from permutations(some)


def explains(order, state=STATE, apply=apply):
    for call in order:
        state, result = apply(state, call.request)
        if call.end < inf and result != call.result:
            return False
    return all(first.start <= second.end for first, second in combinations(order, 2))


def reserve(agent, pattern, start, end=inf, result=None, shared=False):
    return Call(("reserve", agent, (pattern,), shared), start, end, result)


def test_two_exclusive_holders_of_one_file_are_a_violation():
    first = reserve("a", "src/**", 0, 9, "reserved")
    assert reservations.check([first, reserve("b", "*/b.*", 0, 9, "reserved")])
    assert reservations.check([first, reserve("b", "docs/**", 0, 9, CONFLICT)])
    assert not reservations.check([first, reserve("b", "*/b.*", 0, 9, CONFLICT)])
    assert not reservations.check(
        [reserve("a", "src/**", 0), reserve("b", "*/b.*", 1, 2, CONFLICT)]
    )


def test_a_renewal_may_come_after_a_release_that_it_overlaps():
    history = [
        reserve("a", "src/**", 0, 1, "reserved"),
        reserve("a", "src/**", 2, 9, "reserved"),
        Call(("release", "a"), 3, 4, 1),
        reserve("b", "src/**", 10, 11, CONFLICT),
    ]
    assert not reservations.check(history)


def test_many_reservations_in_doubt_do_not_defeat_the_search():
    """The first order that it tries of the two overlapping calls is the wrong one."""
    patterns = "src/**", "src/a.py", "*/b.*", "docs/**"
    unanswered = [
        reserve(agent, pattern, 0, shared=shared)
        for agent in "ab"
        for pattern in patterns
        for shared in (False, True)
    ] + [Call(("release", agent), 0) for agent in "ab"]
    history = [
        *unanswered * 2,
        reserve("c", "docs/**", 1, 9, "reserved", shared=True),
        reserve("c", "docs/**", 2, 9, "reserved"),
        *(reserve("c", "src/a.py", at, at + 0.5, "reserved") for at in range(10, 20)),
        Call(("list",), 21, 22, {("c", "docs/**", False), ("c", "src/a.py", False)}),
    ]
    assert reservations.check(history) is None


def test_the_checker_of_reservations_agrees_with_trying_every_order():
    random, verdicts = Random(1), []
    for _ in range(300):
        state, history = reservations.State(), []
        for moment in range(5):
            agent, pattern = random.choice("ab"), random.choice(["src/**", "*/b.*", "docs/**"])
            taking = "reserve", agent, (pattern,), random.random() < 0.3
            request = random.choice([taking, taking, ("release", agent), ("list",)])
            state, result = reservations.apply(state, request)
            start = moment + random.uniform(-3, 3)
            history.append(Call(request, start, start + random.choice([0.5, 2, inf]), result))
        empty = reservations.State()
        verdicts.append(any(explains(it, empty, reservations.apply) for it in orders(history)))
        assert (reservations.check(history) is None) == verdicts[-1], history
    assert min(verdicts.count(True), verdicts.count(False)) > 50
