from types import SimpleNamespace

import pytest

from epigraph import LimitExceeded
from epigraph.server.features.taxonomy.classifying import ModelLocks
from epigraph.shared.contracts.taxonomy_records import MAX_MESSAGES_WITH_MODELS


def call_by(agent):
    request, caller = SimpleNamespace(graph="taxonomy"), SimpleNamespace(ending=False)
    return SimpleNamespace(agent=agent, request=request, caller=caller)


async def test_one_agent_cannot_keep_the_others_from_their_models():
    locks, greedy = ModelLocks(), call_by("greedy")
    for number in range(MAX_MESSAGES_WITH_MODELS):
        locks.take(greedy, str(number), 60)
    with pytest.raises(LimitExceeded, match="greedy has"):
        locks.take(greedy, "one more", 60)
    assert locks.take(call_by("other"), "another", 60) is None
    locks.release(greedy, "0")
    assert locks.take(greedy, "one more", 60) is None
