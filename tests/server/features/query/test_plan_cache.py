from types import SimpleNamespace

from epigraph.server.features.query.feature import Queries
from epigraph.shared.settings import Settings


def test_plans_are_kept_within_a_share_of_the_memory_budget():
    small, large = (Queries(Settings(memory_mb=size)).plans for size in (16, 512))
    for number in range(1000):
        text = f"MATCH (n:Note) WHERE n.number = {number} RETURN n"
        small[text] = large[text] = SimpleNamespace(text=text)
    assert len(small) < 200
    assert len(large) == 1000
    small["long"] = SimpleNamespace(text="x" * 100_000)
    assert list(small) == ["long"]
