"""Classifies a message from the caches, and prepares a client's call to a model if they miss.

The client calls the model, not the daemon. It first claims the message, so that several callers
with the same message cause only one call.
"""

import asyncio
import re
from collections import Counter
from collections.abc import Awaitable
from contextlib import suppress
from itertools import chain, islice
from typing import NamedTuple

from ....shared.contracts import taxonomy as ops
from ....shared.contracts.taxonomy_records import (
    MAX_COMPARED_BYTES,
    MAX_MESSAGES_WITH_MODELS,
    Brief,
    Classification,
)
from ....shared.errors import LimitExceeded
from ....shared.names import account_of
from ....shared.taxonomy import fingerprint, keyword_tags
from ...concurrency.waiting import Signal, fire, new_signal
from ...runtime.call import Call, handler
from ...runtime.caller import Caller
from ...runtime.feature import Feature
from ..embedding.embedder import Embedder
from .access import authorize, authorize_again
from .learning import learner_of
from .matching.messages import Comparison
from .stored import TaxonomyIndex
from .tree import id_as_words

_LEAST_WAIT_SECS = 0.5  # time for a trained similarity cache to answer on a busy machine
_NEIGHBOUR_SECS = 2  # enough to load the embedding model, but not to download it
_NEIGHBOURS = 6  # how many similar nodes to find by each of: examples, names and words
_BRIEFED_NODES = 12  # a model is shown at least this many nodes, and at most this many roots
_TWIN_COSINE = 0.8  # a sibling this similar is offered to the model, which may decline it


class _Lock(NamedTuple):
    agent: str
    connection: Caller
    ended: Signal
    expiry: asyncio.TimerHandle


class ModelLocks(Feature):
    """A lock for each message that a model is being asked about.

    The locks only avoid repeated work, so they are kept in memory alone.
    """

    def __init__(self) -> None:
        self._held: dict[tuple[str, str], _Lock] = {}
        self._counts: Counter[str] = Counter()

    def take(self, call: Call, fingerprint: str, seconds: float) -> Signal | None:
        """Takes the lock and returns None, or returns a signal that fires when it is released."""
        key = call.request.graph, fingerprint
        if lock := self._held.get(key):
            if not lock.connection.ending:
                return lock.ended
            self._end(key)
        if self._counts[account_of(call.agent)] >= MAX_MESSAGES_WITH_MODELS:
            raise LimitExceeded(
                f"{call.agent} has {MAX_MESSAGES_WITH_MODELS} messages with models already"
            )
        self._counts[account_of(call.agent)] += 1
        expiry = asyncio.get_running_loop().call_later(seconds, self._end, key)
        self._held[key] = _Lock(call.agent, call.caller, new_signal(), expiry)
        return None

    def release(self, call: Call, fingerprint: str) -> None:
        key = call.request.graph, fingerprint
        if key in self._held and self._held[key].agent == call.agent:
            self._end(key)

    def _end(self, key: tuple[str, str]) -> None:
        lock = self._held.pop(key)
        self._counts[account_of(lock.agent)] -= 1
        lock.expiry.cancel()
        fire(lock.ended)


@handler
def classify(call: Call, request: ops.Classify) -> Classification | Awaitable[Classification]:
    index, key = authorize(call), fingerprint(request.text, request.channel, request.sender)
    if known := _known(index, key):
        return known
    comparable = 0 < len(request.text.strip().encode()) <= MAX_COMPARED_BYTES
    if (
        comparable
        and index.examples
        and index.policy.precision < 1
        and call.feature(Embedder).model
    ):
        return _by_similarity(call, request, key)
    return _by_keywords(request.text, key)


def _known(index: TaxonomyIndex, key: str) -> Classification | None:
    entry = index.latest(key)
    if entry is None or entry.status == "rejected":
        return None
    if entry.status == "approved":
        return Classification(key, entry.path, "cache", "approved", entry.confidence)
    note = index.tree.route(entry.path, entry.axes).problem or "it waits for review"
    return Classification(key, entry.path, "llm", "pending", entry.confidence, note=note)


async def _by_similarity(call: Call, request: ops.Classify, key: str) -> Classification:
    learner = learner_of(call, await authorize_again(call))
    found = await learner.compare(request.text, 0, max(request.wait, _LEAST_WAIT_SECS))
    index = await authorize_again(call)
    if known := _known(index, key):
        return known
    if found and (match := found.match):
        example, own = index.latest(match.fingerprint), index.latest(key)
        stands = example and example.status == "approved" and example.path[-1] == match.id
        # The cache may be out of date, so check that its example is still approved, and that this
        # path has not been rejected for this message.
        if example and stands and not (own and own.path == example.path):
            return Classification(key, example.path, "similar", "approved", match.cosine)
    return _by_keywords(request.text, key)


def _by_keywords(text: str, key: str) -> Classification:
    return Classification(key, [], "keywords", "unclassified", tags=keyword_tags(text))


@handler
def claim_message(call: Call, request: ops.ClaimMessage) -> Awaitable[Brief | None]:
    authorize(call, to_propose=True)
    return _claim(call, request)


async def _claim(call: Call, request: ops.ClaimMessage) -> Brief | None:
    key = fingerprint(request.text, request.channel, request.sender)
    locks = call.feature(ModelLocks)
    if _known(await authorize_again(call), key):
        return None
    if ended := locks.take(call, key, request.seconds):
        with suppress(TimeoutError):
            await asyncio.wait_for(asyncio.shield(ended), request.seconds)
        return None
    try:
        return await _brief(call, request.text[:MAX_COMPARED_BYTES], request.seconds / 4)
    except BaseException:
        locks.release(call, key)
        raise


async def _brief(call: Call, text: str, seconds: float) -> Brief:
    near = await _neighbours(call, text, min(seconds, _NEIGHBOUR_SECS))
    tree = (await authorize_again(call)).tree
    nearest = dict.fromkeys([*near.likely, *near.nodes, *tree.sharing_words(text, _NEIGHBOURS)])
    newest = islice(reversed(tree.nodes), max(_BRIEFED_NODES - len(nearest), 0))
    ids = chain(*map(tree.path_of, chain(nearest, tree.roots(_BRIEFED_NODES), newest)))
    return Brief(tree.schema, [tree.nodes[id] for id in dict.fromkeys(ids)])


async def _neighbours(call: Call, text: str, seconds: float) -> Comparison:
    learner = learner_of(call, await authorize_again(call))
    return await learner.compare(text, _NEIGHBOURS, seconds) or Comparison(None, [], {})


@handler
def release_message(call: Call, request: ops.ReleaseMessage) -> None:
    authorize(call, to_propose=True)
    call.feature(ModelLocks).release(call, request.fingerprint)


@handler
async def offer_sibling(call: Call, request: ops.OfferSibling) -> list[str] | None:
    tree = (await authorize_again(call)).tree
    route = tree.route(request.path, request.axes)
    if (twin := tree.twin(route)) or len(route.new) != 1:
        return twin
    new = route.new[0]
    near = await _neighbours(call, id_as_words(new.id), _NEIGHBOUR_SECS)
    tree = (await authorize_again(call)).tree
    for id, cosine in near.nodes.items():
        sibling = id in tree.nodes and tree.nodes[id].parent_id == new.parent_id
        # The embedding model can hardly tell numbers apart, so they must match exactly.
        if (
            sibling
            and cosine >= _TWIN_COSINE
            and re.findall(r"\d+", id) == re.findall(r"\d+", new.id)
        ):
            return tree.path_of(id)
    return None


@handler
async def await_learning(call: Call, request: ops.AwaitLearning) -> bool:
    return await learner_of(call, await authorize_again(call)).catch_up(request.wait)
