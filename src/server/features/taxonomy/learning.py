"""Trains a taxonomy's similarity cache on its approved examples.

- Training runs in the background, and the previous model answers meanwhile. An answer may therefore
  be out of date or rest on an uncommitted write, so callers check it against the graph.
- Nothing here is stored. After a restart, the vectors are computed again from a bounded sample.
"""

import asyncio
import logging
import weakref
from contextlib import suppress
from itertools import chain, count, islice
from time import monotonic
from typing import Any

from ....shared.contracts.taxonomy_records import (
    MAX_LEARNED_EXAMPLES,
    MAX_LEARNED_EXAMPLES_PER_PATH,
)
from ....shared.errors import EpigraphError
from ....shared.taxonomy import normalise
from ...concurrency.steps import Steps, finish
from ...concurrency.tasks import Tasks
from ...runtime.call import Call
from ...runtime.feature import Feature
from ...runtime.memory import MemoryBudget
from ...store.cache import LONG_IDLE_SECS
from ...store.loaded_graph import Derived
from ..embedding.embedder import Embedder, NoModel
from .matching.messages import Compare, Comparison, Fit, IsFitted, Keep, Question
from .stored import TaxonomyIndex, text_of
from .tree import id_as_words

logger = logging.getLogger(__name__)

_TEXTS_PER_ROUND = 128
_POLL_SECS = 0.02
_REST_FACTOR = 3  # resting this many times as long as a fit took limits the load to 1/4 core
_MAX_REST_SECS = 10
_ENTRY_BYTES = 400  # the overhead of a text, besides its two forms and its vector


class Matcher(Feature):
    """The daemon's side of the similarity worker, which all of a shard's taxonomies share."""

    def __init__(self, tasks: Tasks, memory: MemoryBudget) -> None:
        self.spaces = count()
        self.dropped: list[int] = []
        self._worker = memory.worker(f"{__package__}.matching", keep_secs=LONG_IDLE_SECS)
        self.start = tasks.background

    async def ask(self, question: Question, result_type: Any) -> Any:
        """Sends a request to the worker and returns its reply.

        The call is shielded, because cancelling it would kill the worker and lose every trained
        model.
        """
        dropped, self.dropped[:] = self.dropped.copy(), []
        return await asyncio.shield(self.start(self._worker.call((dropped, question), result_type)))

    async def close(self) -> None:
        await self._worker.close()


class Learner(Derived):
    """One taxonomy's similarity cache. The worker knows it by a number, its `space`."""

    def __init__(self, embedder: Embedder, matcher: Matcher, index: TaxonomyIndex) -> None:
        self._embedder, self._matcher, self._index = embedder, matcher, index
        self._space = next(matcher.spaces)
        self._numbers = count()
        self._vectors: dict[str, tuple[int, bytes]] = {}  # by text: its number and its vector
        self._by_words: dict[str, bytes] = {}  # the vectors by normalised text
        self._bytes = 0
        self._sent: set[int] = set()
        self._learned = 0  # the index revision that the worker has learned, or 0 for none
        self._task: asyncio.Task[None] | None = None
        self._rested_at = 0.0
        self._wanted = asyncio.Event()
        weakref.finalize(self, matcher.dropped.append, self._space)

    @property
    def estimated_bytes(self) -> int:
        return self._bytes

    def follow(self, index: TaxonomyIndex) -> None:
        """Starts training in the background if the index has changed."""
        self._index = index
        idle = self._task is None or self._task.done()
        if idle and self._learned != index.revision and self._embedder.model:
            self._task = self._matcher.start(self._learn())

    async def catch_up(self, seconds: float) -> bool:
        """Waits until all that was approved so far is learned. Returns False if time runs out.

        It returns True at once if there is no embedding model to learn with.
        """
        revision = self._index.revision
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while self._learned < revision and self._task and not self._task.done():
                    self._wanted.set()
                    await asyncio.wait([self._task], timeout=_POLL_SECS)
                return True
        return False

    async def compare(self, text: str, neighbours: int, seconds: float) -> Comparison | None:
        """Returns the text's match, or its `neighbours` nearest nodes, or None if time runs out."""
        with suppress(EpigraphError, TimeoutError):
            async with asyncio.timeout(seconds):
                # A text that differs from an example only in case or spacing gets that example's
                # vector.
                known = self._by_words.get(normalise(text))
                vector = known or await self._embedder.embed(text)
                question = Compare(self._space, vector, neighbours)
                # The worker may have stopped while idle, and must then learn again.
                for _ in range(2):
                    if not self._learned:
                        await self.catch_up(seconds)
                    found: Comparison | None = await self._matcher.ask(question, Comparison | None)
                    if found:
                        return found
                    self._learned = 0
                    self.follow(self._index)
        return None

    async def _learn(self) -> None:
        try:
            while self._learned != self._index.revision:
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._wanted.wait(), self._rested_at - monotonic())
                self._wanted.clear()
                revision, began = self._index.revision, monotonic()
                if await self._fit(self._index):
                    self._learned = revision
                rest = min(_REST_FACTOR * (monotonic() - began), _MAX_REST_SECS)
                self._rested_at = monotonic() + rest
        except NoModel:
            pass  # the embedder has logged why
        except EpigraphError as error:
            logger.error("a taxonomy's similarity cache could not learn: %s", error)

    async def _fit(self, index: TaxonomyIndex) -> bool:
        names = {id: id_as_words(id) for id in index.tree.nodes}
        examples = await finish(_distinct_examples(index))
        numbers = await self._send({*names.values(), *(text for _, text in examples.values())})
        fit = Fit(
            self._space,
            [(id, fingerprint, numbers[text]) for (id, _), (fingerprint, text) in examples.items()],
            [(id, numbers[name]) for id, name in names.items()],
            {node.parent_id for node in index.tree.nodes.values() if node.parent_id},
            index.policy.precision,
        )
        if not await self._matcher.ask(fit, bool):
            self._sent.clear()  # the worker has restarted, and has none of the vectors
            return False
        while not await self._matcher.ask(IsFitted(self._space), bool):
            await asyncio.sleep(_POLL_SECS)
        return True

    async def _send(self, texts: set[str]) -> dict[str, int]:
        """Makes sure that the worker has these texts' vectors, and returns each text's number."""
        vectors = self._vectors = {text: it for text, it in self._vectors.items() if text in texts}
        unsent = (
            text for text in texts if text not in vectors or vectors[text][0] not in self._sent
        )
        waiting = iter(sorted(unsent, key=len))  # texts of similar length need less padding
        while batch := [*islice(waiting, _TEXTS_PER_ROUND)]:
            new = [text for text in batch if text not in vectors]
            for text, vector in zip(new, await self._embedder.embed_in_bulk(new), strict=True):
                vectors[text] = next(self._numbers), vector
            await self._matcher.ask(Keep(self._space, dict(map(vectors.__getitem__, batch))), bool)
        self._by_words = {normalise(text): vector for text, (_, vector) in vectors.items()}
        self._bytes = sum(_ENTRY_BYTES + 2 * len(text) + len(it[1]) for text, it in vectors.items())
        numbers = {text: number for text, (number, _) in vectors.items()}
        self._sent = {*numbers.values()}
        return numbers


def learner_of(call: Call, index: TaxonomyIndex) -> Learner:
    """Returns the graph's learner, after starting it on anything that it has not yet learned."""
    learner = call.loaded.derived.get(Learner)
    if not isinstance(learner, Learner):
        learner = Learner(call.feature(Embedder), call.feature(Matcher), index)
        call.loaded.derived[Learner] = learner
    learner.follow(index)
    call.core.graphs.recount(call.loaded)  # its memory grows in the background
    return learner


def _distinct_examples(index: TaxonomyIndex) -> Steps[dict[tuple[str, str], tuple[str, str]]]:
    """Returns the examples to learn, as (fingerprint, text) by (node id, normalised text).

    Duplicates are dropped, because each would predict the other perfectly and distort the
    calibration.
    """
    examples: dict[tuple[str, str], tuple[str, str]] = {}
    for id, fingerprint in _sample(index):
        if text := text_of(index.graph, fingerprint):
            examples.setdefault((id, normalise(text)), (fingerprint, text))
        yield
    return examples


def _sample(index: TaxonomyIndex) -> list[tuple[str, str]]:
    """Returns a bounded sample of examples, as (node id, fingerprint).

    It takes one from each path in turn. Taught examples come before a model's, and newer before
    older.
    """
    if index.policy.precision == 1:
        return []
    queues = {
        id: chain(*map(reversed, examples)) for id, examples in reversed(index.examples.items())
    }
    sample: list[tuple[str, str]] = []
    for _ in range(MAX_LEARNED_EXAMPLES_PER_PATH):
        turn = [
            (id, fingerprint) for id, queue in queues.items() if (fingerprint := next(queue, None))
        ]
        sample += turn
        queues = {id: queues[id] for id, _ in turn}
        if not turn or len(sample) >= MAX_LEARNED_EXAMPLES:
            break
    return sample[:MAX_LEARNED_EXAMPLES]
