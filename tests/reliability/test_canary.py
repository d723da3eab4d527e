from reliability.canary.__main__ import main


def test_only_the_owner_sees_the_canaries(run_campaign):
    figures = run_campaign(main, "--variants", 0)
    assert figures["violations"] == []
    assert all(each["ways_that_show_the_owner"] for each in figures["interfaces"].values())


def test_a_spy_that_may_read_is_reported(run_campaign):
    figures = run_campaign(main, "--variants", 0, "--only", "langgraph", "--grant")
    assert "langgraph: get shows ['item']" in figures["violations"]
