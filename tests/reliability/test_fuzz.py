from random import Random

import pytest

from epigraph import InvalidRequest
from reliability.fuzz.__main__ import main
from reliability.fuzz.mutation import mutate_text
from reliability.fuzz.parsers import Parser, try_one
from reliability.fuzz.results import Results


def test_no_input_breaks_the_daemon_or_a_parser(run_campaign):
    figures = run_campaign(main, "--inputs", 5000)
    assert figures["violations"] == []
    assert figures["inputs"] >= 5000
    assert figures["inputs"] / 5 < figures["accepted"] < figures["inputs"] / 2
    assert len(figures["never_succeeded"]) < (figures["operations"] + figures["methods"]) / 3


def test_a_peers_unreadable_log_is_refused_and_not_taken_for_damage_here(run_campaign):
    figures = run_campaign(main, "--inputs", 100_000, "--only", "mirrored logs")
    assert figures["violations"] == []


@pytest.mark.parametrize(("error", "faults"), [(InvalidRequest, 0), (KeyError, 1)])
def test_only_a_documented_error_is_a_refusal(error, faults):
    def parse(text):
        raise error(text)

    try_one("texts", Parser(parse, ["good"], mutate_text), Random(1), results := Results())
    assert (len(results.faults), results.inputs["texts"], results.accepted["texts"]) == (
        faults,
        1,
        0,
    )
