import pytest

from epigraph.shared.words import content_terms, query_terms, terms_of


@pytest.mark.parametrize(
    ("typed", "stored"),
    [
        ("lodz tromso", "Łódź Tromsø"),
        ("diyarbakir istanbul", "D\u0130YARBAKIR \u0130stanbul"),
        ("coeur strasse aeble", "cœur Straße Æble"),
        ("كتاب احمد", "كِتَاب أحمـد"),
        ("שלום", "שָׁלוֹם"),
        ("cooperation", "co\xadoper\u200dation"),
        ("http server javascript", "HTTPServer JavaScript"),
        ("sign fingerprint", "signInWithFingerprint"),
        ("c++ 17", "C++17"),
        ("1500000", "1,500,000"),
        ("1,500,000", "1.500.000"),
        ("👍 🇵🇱 ❤", "ok👍🏽🇵🇱❤\ufe0f"),
    ],
)
def test_words_are_folded_and_split_as_people_type(typed, stored):
    assert {*terms_of(stored)} >= {*terms_of(typed)} != set()


def test_numbers_that_are_not_grouped_stay_apart():
    assert "192.168.100.200" in terms_of("192.168.100.200")
    assert terms_of("1,2,30") == ["1", "2", "30"]


def test_function_words_count_only_in_a_query_that_has_no_others():
    assert content_terms("The cafés of Málaga") == {*terms_of("cafe malaga")}
    assert content_terms("to be") == set()
    assert query_terms("to be") == ["to", "be"]
