from epigraph.server.net.newcomers import Newcomers


def test_a_flood_pushes_out_only_its_own_connections():
    newcomers = Newcomers(8)
    newcomers.add("from elsewhere", "10.0.0.2", "silent")
    newcomers.add("further along", "10.0.0.1", "silent")
    newcomers.advance("further along", "encrypting")
    evicted = [newcomers.add(number, "10.0.0.1", "silent") for number in range(100)]
    assert evicted == [None] * 6 + [(number, "silent") for number in range(94)]
    assert "from elsewhere" in newcomers
    assert "further along" in newcomers
