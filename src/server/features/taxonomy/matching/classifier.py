"""The similarity worker: decides which path a message belongs to, if the examples leave no doubt.

Kernel ridge regression gives each path a score, which is near 1 among its examples and falls to 0
away from them. An answer needs two things: the best score must lead the next by a margin, and the
message must be close to that path's examples.

Both thresholds are calibrated on the examples. One matrix inverse gives exactly how each example
would score if it were left out, and if its whole path were. The first shows how often paths are
confused. The second shows how often a message with an untaught intent would be taken for a known
one.
"""

from collections import defaultdict
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, assert_never

import numpy as np
from numpy.typing import NDArray

from .messages import Compare, Comparison, Exchange, Fit, IsFitted, Keep, Match

Array = NDArray[Any]

_SHARPNESS = 2.0  # of the kernel: unrelated texts then weigh a seventh of identical ones
_RIDGE_PER_EXAMPLE = 0.02
_INVERTED_WHOLE = 512  # a matrix with more rows than this is inverted block by block
_IDENTICAL = 0.9999  # the cosine of two texts that the embedding cannot tell apart

_UNTAUGHT_PATHS = 2  # how many untaught intents the calibration assumes in real traffic
_UNCALIBRATED_MARGIN = 0.7  # the margin without calibration: only a rewording reaches it
_MUDDLED_SHARE = 0.25  # a path with this share of wrong answers is turned off
_DISTINCT_SHARE = 0.75  # a path is distinct if this share of its examples is classified rightly
_POOLED_EXAMPLES = 5  # the weight, in examples, of the overall mean in a path's closeness
_LEAST_CLOSENESS = 0.53  # below this cosine, two texts share a topic at most

# With few paths, most messages belong to none of them and no rival path lowers their margin, so the
# limits must be stricter. Each pair below is the value for very many paths, and for very few. They
# are halfway at `_FEW_PATHS`.
_FEW_PATHS = 6
_LEAST_MARGIN = 0.14, 0.45
_FAR_SHARE = 0.03, 0.6  # the share of a path's own messages that we accept to miss

_NAMING_COSINE = 0.5  # a message less similar than this to a node's name is not about it


class Classifier:
    def __init__(self, vectors: Array, labels: Array, precision: float) -> None:
        """Trains on unit-length `vectors`. `labels` are sorted, start at 0 and have no gaps."""
        self._vectors, self._labels = vectors, labels
        self._starts = np.flatnonzero(np.diff(labels, prepend=-1))
        self._sums = np.add.reduceat(vectors, self._starts)
        self._sizes = np.bincount(labels)
        self._centres = _unit(self._sums)
        kernel = _kernel(vectors @ vectors.T)
        # The examples of a large path are regularised more, or that path would absorb small ones.
        kernel[np.diag_indices_from(kernel)] += _RIDGE_PER_EXAMPLE * self._sizes[labels]
        inverse = _invert(kernel)
        self._weights = np.add.reduceat(inverse, self._starts, axis=1)
        self._least_closeness = self._calibrate_closeness()
        known, untaught = self._scores_left_out(inverse)
        self._least_closeness[self._muddled(known)] = np.inf
        self._least_margin = self._calibrate_margin(known, untaught, precision)

    def match(self, vector: Array) -> tuple[int, float] | None:
        """Returns the index and cosine of the best path's nearest example, or None if in doubt."""
        cosines = self._vectors @ vector
        twins = np.flatnonzero(cosines >= _IDENTICAL)
        if len(twins):
            return (int(twins[0]), 1.0) if np.ptp(self._labels[twins]) == 0 else None
        (label,), (margin,) = _leaders(self._scores(cosines)[None])
        far = self._centres[label] @ vector < self._least_closeness[label]
        if far or margin < self._least_margin:
            return None
        nearest = int(np.where(self._labels == label, cosines, -1).argmax())
        return nearest, float(cosines[nearest])

    def likeliest(self, vector: Array, count: int) -> list[int]:
        """Returns the index of one example from each of the `count` best paths."""
        best = np.argsort(-self._scores(self._vectors @ vector))[:count]
        return list(map(int, self._starts[best]))

    def _scores(self, cosines: Array) -> Array:
        scores: Array = _kernel(cosines.copy()) @ self._weights
        return scores

    def _by_paths(self, many: float, few: float) -> float:
        return many + (few - many) / (1 + len(self._sizes) / _FEW_PATHS)

    def _closeness_left_out(self, guesses: Array) -> Array:
        """Returns each example's cosine with the centre of its guessed path, computed without
        it."""
        own = (guesses == self._labels)[:, None]
        centres = _unit(self._sums[guesses] - own * self._vectors)
        closeness: Array = (centres * self._vectors).sum(axis=1)
        return closeness

    def _calibrate_closeness(self) -> Array:
        """Returns, for each path, the least cosine with its centre that a match must have."""
        accompanied = self._sizes[self._labels] > 1
        if not accompanied.any():
            return np.full(len(self._sizes), _LEAST_CLOSENESS)
        labels = self._labels[accompanied]
        closeness = self._closeness_left_out(self._labels)[accompanied]
        totals, counts = (np.bincount(labels, w, len(self._sizes)) for w in (closeness, None))
        typical = (totals + _POOLED_EXAMPLES * closeness.mean()) / (counts + _POOLED_EXAMPLES)
        share = self._by_paths(*_FAR_SHARE)
        least: Array = typical + np.quantile(closeness - typical[labels], share)
        return least.clip(None, np.quantile(closeness, share)).clip(_LEAST_CLOSENESS)

    def _calibrate_margin(self, known: Array, untaught: Array, precision: float) -> float:
        """Returns the least margin at which the expected share of right answers is `precision`."""
        if self._sizes.max() == 1:
            return _UNCALIBRATED_MARGIN
        guesses, margins = self._judged(known)
        right = guesses == self._labels
        # Paths are weighted equally, because teaching says little about how often each occurs.
        weights = 1 / self._sizes[self._labels]
        # A path with a near-duplicate cannot stand in for an untaught intent: when it is left out,
        # the duplicate rightly takes its examples.
        confused = np.bincount(self._labels, right) < _DISTINCT_SHARE * self._sizes
        twinned = (confused & (self._sizes > _POOLED_EXAMPLES))[self._labels]
        stray_weights = weights * ~twinned * min(_UNTAUGHT_PATHS / len(self._sizes), 1)
        candidates = np.unique(np.append(margins, 0).clip(self._by_paths(*_LEAST_MARGIN)))
        hits = _at_least(candidates, margins, weights * right)
        misses = _at_least(candidates, margins, weights * ~right)
        misses += _at_least(candidates, self._judged(untaught)[1], stray_weights)
        enough = candidates[(hits > 0) & (hits >= precision * (hits + misses))]
        return float(enough[0] if len(enough) else max(_UNCALIBRATED_MARGIN, margins.max()))

    def _scores_left_out(self, inverse: Array) -> tuple[Array, Array]:
        """Returns each example's scores with itself left out, and with its whole path left out."""
        known = -self._weights / inverse.diagonal()[:, None]
        known[np.arange(len(known)), self._labels] += 1
        untaught = np.empty_like(known)
        for label, own in enumerate(map(slice, self._starts, self._starts + self._sizes)):
            untaught[own] = -np.linalg.solve(inverse[own, own], self._weights[own])
            untaught[own, label] = 0
        return known, untaught

    def _muddled(self, known: Array) -> Array:
        """Returns a mask of the paths that are often confused with others.

        They never match, so that they do not raise the margin that every path needs.
        """
        guesses, margins = self._judged(known)
        sure = margins >= self._by_paths(*_LEAST_MARGIN)
        wrong = sure & (guesses != self._labels) & (self._sizes[self._labels] > 1)
        paths = len(self._sizes)
        errors = np.bincount(guesses, wrong, paths)
        muddled: Array = (errors > 1) & (
            errors >= _MUDDLED_SHARE * np.bincount(guesses, sure, paths)
        )
        return muddled

    def _judged(self, scores: Array) -> tuple[Array, Array]:
        """Returns each example's best path and its margin, which is 0 if it is too far from it."""
        guesses, margins = _leaders(scores)
        close = self._closeness_left_out(guesses) >= self._least_closeness[guesses]
        return guesses, margins * close


def _kernel(cosines: Array) -> Array:
    """Turns cosines into kernel values, in place."""
    cosines -= 1
    cosines *= _SHARPNESS
    return np.exp(cosines, out=cosines)


def _invert(matrix: Array) -> Array:
    """Inverts a positive definite matrix in place, by recursive blocks.

    SciPy's inverse would hold the GIL for over a second, which blocks every request. NumPy's takes
    several times the time and memory.
    """
    half = len(matrix) // 2
    if half < _INVERTED_WHOLE // 2:
        matrix[:] = np.linalg.inv(matrix)
        return matrix
    top, side, bottom = matrix[:half, :half], matrix[:half, half:], matrix[half:, half:]
    solved = _invert(top) @ side
    bottom -= side.T @ solved
    side[:] = -solved @ _invert(bottom)
    top -= side @ solved.T
    matrix[half:, :half] = side.T
    return matrix


def _unit(vectors: Array) -> Array:
    unit: Array = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-6)
    return unit


def _leaders(scores: Array) -> tuple[Array, Array]:
    """Returns each row's best column, and its lead over the second best or over zero."""
    second, first = np.partition(np.pad(scores, ((0, 0), (0, 1))), -2, axis=1)[:, -2:].T
    return scores.argmax(axis=1), first - second


def _at_least(thresholds: Array, values: Array, weights: Array) -> Array:
    """Returns, for each threshold, the total weight of the values that reach it."""
    order = values.argsort()
    from_the_top = np.append(weights[order][::-1].cumsum()[::-1], 0)
    reaching: Array = from_the_top[values[order].searchsorted(thresholds)]
    return reaching


class _Fitted:
    def __init__(self, fit: Fit, vectors: dict[int, bytes]) -> None:
        def matrix(numbers: list[int]) -> Array:
            return np.array([np.frombuffer(vectors[number], "<f4") for number in numbers])

        self._examples = sorted(fit.examples)
        self._ids = [id for id, _ in fit.nodes]
        self._names = matrix([number for _, number in fit.nodes])
        self._positions = {id: at for at, id in enumerate(self._ids)}
        spoken_for = fit.parents | {id for id, _, _ in fit.examples}
        self._untaught = self._names[
            [self._positions[id] for id in self._ids if id not in spoken_for]
        ]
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
        """Returns whether the message is closer to the name of a leaf that has no examples.

        This keeps "deploy to production" from matching deploy.staging merely because
        deploy.production has not been taught.
        """
        if not len(self._untaught) or id not in self._positions:
            return False
        own = self._names[self._positions[id]] @ vector
        return bool((self._untaught @ vector).max() > max(own, _NAMING_COSINE))


class _Space:
    def __init__(self) -> None:
        self.vectors: dict[int, bytes] = {}
        self.fitted: _Fitted | None = None
        self.fitting: Future[_Fitted] | None = None


class Spaces:
    """The trained models of all taxonomies.

    Training runs in a thread, in library code that releases the GIL, so requests are still
    answered.
    """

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
