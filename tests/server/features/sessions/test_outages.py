from epigraph.server.features.sessions import outages


def test_a_machines_sleep_counts_as_an_outage(monkeypatch):
    clocks = {"wall": 1000, "monotonic": 10}
    monkeypatch.setattr(outages, "time", lambda: clocks["wall"])
    monkeypatch.setattr(outages, "monotonic", lambda: clocks["monotonic"])
    monkeypatch.setattr(outages, "UPTIME", outages._Uptime())
    clocks.update(wall=1100, monotonic=110)
    assert outages.extended_expiry(1075, last_renewal=1050) == 1075
    clocks.update(wall=2000)
    assert outages.extended_expiry(1125, last_renewal=1100) == 2015
    assert outages.extended_expiry(1075, last_renewal=1100) == 1075
