"""What a query has made is let go of, a little at a time."""

import weakref
from functools import partial
from itertools import pairwise

from epigraph.server.features.query.greenlets import Pausable, free


class Thing:
    def __init__(self, *parts):
        self.parts = parts


def test_a_result_goes_with_its_greenlet():
    pausable = Pausable(Thing)
    pausable.take_turn()
    result = weakref.ref(pausable.ended[0])
    del pausable
    assert result() is None


def test_a_greenlet_does_not_keep_its_first_work_alive():
    graphs = [Thing() for _ in range(20)]  # more than are idle, so that most greenlets are new
    alive = weakref.WeakSet(graphs)
    pausables = [Pausable(partial(id, graph)) for graph in graphs]
    del graphs
    for pausable in pausables:
        pausable.take_turn()
    assert not alive


def test_no_step_frees_more_than_one_object_and_what_is_in_use_stays_whole():
    in_use = Thing(Thing())
    garbage = [Thing(*(Thing(Thing(), in_use) for _ in range(50)))]
    alive = weakref.WeakSet(it for part in garbage[0].parts for it in (part, part.parts[0]))
    counts = [100, *(len(alive) for _ in free(garbage))]
    assert {before - after for before, after in pairwise(counts)} == {0, 1}
    assert (len(alive), len(in_use.parts)) == (0, 1)
