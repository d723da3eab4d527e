"""Answers the daemon. Fitting runs in a thread, in library code that lets the GIL go."""

from collections import defaultdict
from concurrent.futures import Future, ThreadPoolExecutor
from typing import assert_never

import numpy as np

from .classifier import Array, Classifier
from .messages import Compare, Comparison, Exchange, Fit, IsFitted, Keep, Match

_NAMING_COSINE = 0.5  # a message that is further from a name does not speak of it


class _Fitted:
    def __init__(self, fit: Fit, vectors: dict[int, bytes]) -> None:
        def matrix(numbers: list[int]) -> Array:
            return np.array([np.frombuffer(vectors[number], "<f4") for number in numbers])

        self._examples = sorted(fit.examples)
        self._ids = [id for id, _ in fit.nodes]
        self._names = matrix([number for _, number in fit.nodes])
        self._places = {id: place for place, id in enumerate(self._ids)}
        spoken_for = fit.parents | {id for id, _, _ in fit.examples}
        self._untaught = self._names[[self._places[id] for id in self._ids if id not in spoken_for]]
        self._classifier = None
        if self._examples:
            _, labels = np.unique([id for id, _, _ in self._examples], return_inverse=True)
            numbers = [number for _, _, number in self._examples]
            self._classifier = Classifier(matrix(numbers), labels, fit.precision)

    def compare(self, vector: Array, neighbours: int) -> Comparison:
        found = Comparison(None, [], {})
        if neighbours and self._ids:
            cosines = self._names @ vector
            found.nodes = {
                self._ids[at]: float(cosines[at]) for at in (-cosines).argsort()[:neighbours]
            }
        if self._classifier and neighbours:
            likeliest = self._classifier.likeliest(vector, neighbours)
            found.likely = [self._examples[at][0] for at in likeliest]
        elif self._classifier and (match := self._classifier.match(vector)):
            id, fingerprint, _ = self._examples[match[0]]
            if not self._names_another(vector, id):
                found.match = Match(id, fingerprint, match[1])
        return found

    def _names_another(self, vector: Array, id: str) -> bool:
        """A leaf with no examples still has a name. So "deploy to production" is not taken for
        deploy.staging only because deploy.production has not been taught."""
        if not len(self._untaught) or id not in self._places:
            return False
        own = self._names[self._places[id]] @ vector
        return bool((self._untaught @ vector).max() > max(own, _NAMING_COSINE))


class _Space:
    def __init__(self) -> None:
        self.vectors: dict[int, bytes] = {}
        self.fitted: _Fitted | None = None
        self.fitting: Future[_Fitted] | None = None


class Spaces:
    def __init__(self) -> None:
        self._spaces: defaultdict[int, _Space] = defaultdict(_Space)
        self._fitter = ThreadPoolExecutor(1)

    def exchange(self, exchange: Exchange) -> object:
        dropped, question = exchange
        for number in dropped:
            self._spaces.pop(number, None)
        space = self._spaces[question.space]
        match question:
            case Keep():
                space.vectors |= question.vectors
                return True
            case Fit():
                numbers = {it[2] for it in question.examples} | {it[1] for it in question.nodes}
                if not numbers <= space.vectors.keys():
                    return False
                space.vectors = {number: space.vectors[number] for number in numbers}
                space.fitting = self._fitter.submit(_Fitted, question, space.vectors.copy())
                return True
            case IsFitted():
                if (fitting := space.fitting) and fitting.done():
                    space.fitting = None
                    space.fitted = fitting.result()
                return space.fitting is None
            case Compare():
                vector = np.frombuffer(question.vector, "<f4")
                return space.fitted and space.fitted.compare(vector, question.neighbours)
            case _:
                assert_never(question)
