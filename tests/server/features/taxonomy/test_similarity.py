import numpy as np

from epigraph.client.chat import LanguageModel
from epigraph.server.features.taxonomy.matching.classifier import Classifier, _invert
from epigraph.shared.settings import Settings
from epigraph.shared.taxonomy import fingerprint

LESSONS = {
    "ops/rotate.credential": [
        "rotate the database password",
        "please change the password of the database",
        "the api key leaked, rotate it",
        "replace the expired api key",
        "rotate our aws keys",
    ],
    "ops/deploy.staging": [
        "deploy to staging",
        "push the build to staging",
        "ship this branch to the staging environment",
    ],
    "social/report.weekly": [
        "write the weekly report",
        "prepare this week's status report",
        "I need the report for last week",
        "draft the weekly summary for the team",
        "send me the weekly report",
    ],
}


def test_paraphrases_are_answered_while_their_examples_stand(start_daemon, web):
    with start_daemon(embedding_model=Settings().embedding_model).connect_sync() as client:
        taxonomy = client.taxonomy()
        taxonomy.init(approval="strict")
        taxonomy.teach([(text, path) for path, texts in LESSONS.items() for text in texts])
        asked = "please write this week's report"
        found = taxonomy.classify(asked)
        assert (found.source, found.path) == ("similar", ["social", "report.weekly"])
        assert taxonomy.classify("rotate our aws keys", sender="dana").confidence == 1
        assert taxonomy.classify("please deploy this to staging").source == "similar"
        assert taxonomy.classify("deploy to production").source == "keywords"
        assert taxonomy.classify("what is the capital of France").source == "keywords"

        taxonomy.propose("book a table for two", "support")
        assert taxonomy.classify("book a table for two", sender="dana").path == []
        taxonomy.propose(asked, found.path)
        taxonomy.reject(fingerprint(asked))
        assert taxonomy.classify(asked).path == []
        taxonomy.remove("rotate.credential")
        assert taxonomy.classify("rotate our aws keys", sender="dana").path == []

        new = {
            "path": ["ops", "examine.incident"],
            "proposedAxes": {"examine.incident": {"name": "x"}},
        }
        web.replies += [new, {"path": ["ops", "investigate.incident"]}]
        asking = client.taxonomy(model=LanguageModel(web.url))
        assert asking.classify("the site is down").path == ["ops", "investigate.incident"]
        assert (
            '"offered": ["ops", "investigate.incident"]'
            in web.requests[1].body["messages"][1]["content"]
        )


def test_paths_that_mean_the_same_give_no_answers_and_spoil_no_others():
    chance = np.random.default_rng(0)
    centres = chance.standard_normal((8, 384))

    def around(places):
        vectors = centres[places] + 0.7 * chance.standard_normal((len(places), 384))
        return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)

    labels = np.repeat(range(8), 12)
    classifier = Classifier(around(np.minimum(labels, 6)), labels, 0.98)  # 6 and 7 are one

    def answers(place):
        return [labels[match[0]] for match in map(classifier.match, around([place] * 50)) if match]

    assert set(answers(0)) == {0}
    assert len(answers(0)) > 15
    assert answers(6) == []
    assert answers(7) == []  # never taught


def test_inverting_by_halves_gives_the_inverse():
    vectors = np.random.default_rng(0).standard_normal((1100, 50))
    matrix = (vectors @ vectors.T / 50 + np.eye(1100)).astype(np.float32)
    assert np.allclose(_invert(matrix.copy()) @ matrix, np.eye(1100), atol=1e-3)
