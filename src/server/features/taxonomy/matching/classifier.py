"""Which path a message belongs to, if the examples leave no doubt.

Kernel ridge regression gives each path a score: near 1 among its examples, and falling to 0 away
from them. Two things must hold for an answer: the best score leads the next by a margin, and the
message is close to that path's examples.

Both thresholds come from the examples. One matrix inverse gives, exactly, how each would be judged
if it had not been taught, and if its whole path had not. The first shows how often paths are
confused, and the second how often a message of an untaught intent would be taken for a known one.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

_SHARPNESS = 2.0  # of the kernel: unrelated texts weigh about a seventh of identical ones
_RIDGE_PER_EXAMPLE = 0.02
_INVERTED_WHOLE = 512  # rows
_IDENTICAL = 0.9999  # the cosine of two texts that the embedding cannot tell apart

_UNTAUGHT_PATHS = 2  # how many more intents than were taught are taken to be in the traffic
_UNCALIBRATED_MARGIN = 0.7  # little but a rewording of one example has this
_MUDDLED_SHARE = 0.25  # of a path's answers that are wrong
_DISTINCT_SHARE = 0.75  # of a path's examples that are judged rightly
_POOLED_EXAMPLES = 5  # how much all paths' typical closeness counts in that of one
_LEAST_CLOSENESS = 0.53  # below this, texts share a topic at most

# With few paths, most traffic is none of theirs, and no rival holds it off. So these go from their
# first value, for very many paths, towards their second, and are halfway at `_FEW_PATHS`.
_FEW_PATHS = 6
_LEAST_MARGIN = 0.14, 0.45
_FAR_SHARE = 0.03, 0.6  # of a path's own messages, given up to keep others out


class Classifier:
    def __init__(self, vectors: Array, labels: Array, precision: float) -> None:
        """`vectors` have length 1. `labels` count from 0 in ascending order, and skip none."""
        self._vectors, self._labels = vectors, labels
        self._starts = np.flatnonzero(np.diff(labels, prepend=-1))
        self._sums = np.add.reduceat(vectors, self._starts)
        self._sizes = np.bincount(labels)
        self._centres = _unit(self._sums)
        kernel = _kernel(vectors @ vectors.T)
        # Each example of a large path counts for less, or that path would swallow small ones.
        kernel[np.diag_indices_from(kernel)] += _RIDGE_PER_EXAMPLE * self._sizes[labels]
        inverse = _invert(kernel)
        self._weights = np.add.reduceat(inverse, self._starts, axis=1)
        self._least_closeness = self._calibrate_closeness()
        known, untaught = self._scores_left_out(inverse)
        self._least_closeness[self._muddled(known)] = np.inf
        self._least_margin = self._calibrate_margin(known, untaught, precision)

    def match(self, vector: Array) -> tuple[int, float] | None:
        """The nearest example of the message's path, and its cosine; or None if in doubt."""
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
        """An example of each of the `count` best paths, however doubtful."""
        best = np.argsort(-self._scores(self._vectors @ vector))[:count]
        return list(map(int, self._starts[best]))

    def _scores(self, cosines: Array) -> Array:
        scores: Array = _kernel(cosines.copy()) @ self._weights
        return scores

    def _by_paths(self, many: float, few: float) -> float:
        return many + (few - many) / (1 + len(self._sizes) / _FEW_PATHS)

    def _closeness_left_out(self, guesses: Array) -> Array:
        """Each example's cosine with the centre of a path, of which it is then no part."""
        own = (guesses == self._labels)[:, None]
        centres = _unit(self._sums[guesses] - own * self._vectors)
        closeness: Array = (centres * self._vectors).sum(axis=1)
        return closeness

    def _calibrate_closeness(self) -> Array:
        """By path. With few paths most traffic is none of theirs, and no rival holds it off."""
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
        """The least margin at which the expected share of right answers is `precision`."""
        if self._sizes.max() == 1:
            return _UNCALIBRATED_MARGIN
        guesses, margins = self._judged(known)
        right = guesses == self._labels
        # How often a path was taught says little of how often it is asked for.
        weights = 1 / self._sizes[self._labels]
        # A path that has a twin is no model of an untaught intent: its twin would rightly take it.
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
        """Each example's scores had it not been taught, and had its whole path not."""
        known = -self._weights / inverse.diagonal()[:, None]
        known[np.arange(len(known)), self._labels] += 1
        untaught = np.empty_like(known)
        for label, own in enumerate(map(slice, self._starts, self._starts + self._sizes)):
            untaught[own] = -np.linalg.solve(inverse[own, own], self._weights[own])
            untaught[own, label] = 0
        return known, untaught

    def _muddled(self, known: Array) -> Array:
        """The paths that their examples do not tell from others, such as two that mean the same.
        They give no answers, so that they do not raise the margin for all."""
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
        """Each example's best path and margin, which is 0 if it is not close to that path."""
        guesses, margins = _leaders(scores)
        close = self._closeness_left_out(guesses) >= self._least_closeness[guesses]
        return guesses, margins * close


def _kernel(cosines: Array) -> Array:
    """In place."""
    cosines -= 1
    cosines *= _SHARPNESS
    return np.exp(cosines, out=cosines)


def _invert(matrix: Array) -> Array:
    """In place, by halves, for one that is positive definite. SciPy's inverse would hold the GIL,
    and so every caller, for over a second; NumPy's takes several times the time and memory."""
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
    """Each row's best column, and its lead over the next, or over zero."""
    second, first = np.partition(np.pad(scores, ((0, 0), (0, 1))), -2, axis=1)[:, -2:].T
    return scores.argmax(axis=1), first - second


def _at_least(thresholds: Array, values: Array, weights: Array) -> Array:
    """For each threshold, the weight of the values that reach it."""
    order = values.argsort()
    from_the_top = np.append(weights[order][::-1].cumsum()[::-1], 0)
    reaching: Array = from_the_top[values[order].searchsorted(thresholds)]
    return reaching
