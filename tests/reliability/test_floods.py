import pytest

from reliability.floods.__main__ import main


@pytest.mark.parametrize(
    "flood", ["oversized frames on tcp", "nested frames on unix", "silent connections on tcp"]
)
def test_a_flood_is_refused_while_an_honest_agent_is_served(run_campaign, flood):
    figures = run_campaign(main, "--only", flood, "--repeats", 1, "--max-wait", 60)
    assert figures["violations"] == []
    assert figures["floods"][flood]["refused"]
    assert figures["floods"][flood]["honest_rounds"]
