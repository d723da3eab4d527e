import msgspec
import pytest

from epigraph.server.epistemic.shapes import pairs_of


@pytest.mark.parametrize("count", [0, 15, 16, 70_000])
async def test_a_map_of_scores_becomes_pairs(count):
    numbers = [0.25, 0, 127, 128, 256, 2**16, 2**32]
    lengths = {1: 15, 2: 16, 3: 128, 4: 40_000}
    scores = {"é" * lengths.get(n, 0) + str(n): numbers[n % len(numbers)] for n in range(count)}
    pairs = await pairs_of(msgspec.msgpack.encode(scores))
    assert msgspec.msgpack.decode(pairs, type=list[tuple]) == list(scores.items())
