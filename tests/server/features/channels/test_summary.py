from hypothesis import given
from hypothesis import strategies as st

from epigraph.server.features.channels.summary import SUMMARY_CHARS, summarize


def test_a_short_conversation_is_its_own_summary_without_repeats():
    assert summarize(["Ping.  Are you\tthere?", "Ping.", " "]) == "Ping. Are you there?"


def test_the_subject_wins_over_chatter():
    subject = ["The billing database migration failed.", "Retry the billing migration tonight."]
    chatter = [f"Ok, {number} it is." for number in range(200)]
    summary = summarize([*chatter[:100], *subject, *chatter[100:]])
    assert subject[0] in summary


@given(st.lists(st.text(max_size=700), max_size=30))
def test_a_summary_is_short_and_empty_only_for_no_words(texts):
    summary = summarize(texts)
    assert len(summary) <= SUMMARY_CHARS
    assert bool(summary) == any(text.strip() for text in texts)
