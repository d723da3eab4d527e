import pytest

from epigraph.shared.taxonomy import fingerprint, keyword_tags, repair_path

MIXED = (
    "\ufeff\u00c9t\u00c9\u00a0\u039f\u0394\u039f\u03a3 \u0130 \u0645\u0631\u062d\u0628\u0627"
    " \ud83d\ude80\u0085x\u001fy"
)


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (
            ("  Restart the   BILLING worker\n\tnow ", "telegram", "Dana"),
            "7082d1bffe0ca1ff9113fdaeed4ebb1a",
        ),
        (("ping",), "5ccddcdfb1856fa6dd95281db822c5e2"),
        ((MIXED, "slack", "u42"), "bbfc3d689c4a9f16fba30fbf2c1236e6"),
        (("cut \ud83d", "http"), "30ae5cf3ef06cf996bea014d29c04610"),
    ],
)
def test_fingerprints_are_those_of_agentx(message, expected):
    assert fingerprint(*message) == expected


def test_ids_are_repaired_or_dropped():
    given = ["Fix  Bug!", "\u0645\u0631\u062d\u0628\u0627", ".deploy.v2", "", "a_b-"]
    assert repair_path(given) == ["fix-bug", "deploy.v2", "a_b-"]


def test_a_keyword_must_begin_a_word():
    assert keyword_tags("Look  at the optimiser's issue") == [
        "review",
        "bugfix",
        "performance",
        "gitlab",
    ]
    assert keyword_tags("membership prefix") == []
