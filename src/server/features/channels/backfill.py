"""Gives a vector to each record that was closed with no model at hand."""

import asyncio
import logging
from functools import partial
from itertools import count

from ....shared.contracts.events import Change, Mark, PutNode
from ....shared.errors import EpigraphError
from ....shared.properties import pack, unpack
from ...concurrency.steps import pause
from ...concurrency.waiting import when_ready
from ...runtime.core import Core
from ...store.loaded_graph import Author, LoadedGraph
from ..embedding.embedder import RETRY_SECS, Embedder, NoModel
from . import state

logger = logging.getLogger(__name__)

_AUTHOR = Author.daemon("embedded a record's summary")


async def fill_missing_embeddings(core: Core, embedder: Embedder) -> None:
    """Embed the summaries of records that have no vector, for as long as the daemon runs.

    It returns at once if the daemon is configured to have no model.
    """
    while embedder.model:
        with core.watch.listen(state.UNEMBEDDED, RETRY_SECS) as another:
            try:
                await _fill_all(core, embedder)
            except EpigraphError as error:
                if not isinstance(error, NoModel):  # the embedder has logged that
                    logger.error("cannot look for records that lack a vector: %s", error)
                # Without this pause, each conversation that is closed would repeat the failed
                # attempt.
                await asyncio.sleep(RETRY_SECS)
            await another


async def _fill_all(core: Core, embedder: Embedder) -> None:
    for channel in await core.store.graphs_with(state.UNEMBEDDED):
        try:
            await _fill(core, embedder, channel)
        except NoModel:
            raise
        except EpigraphError as error:
            logger.error("cannot embed the records of %r: %s", channel, error)


async def _fill(core: Core, embedder: Embedder, channel: str) -> None:
    """Embed a channel's records, one event for each. The channel is not frozen while the model
    runs.
    """
    takes_writes = partial(core.gate.placement.is_plain, channel)
    for conversation in count(1):
        node = state.record_node(conversation)
        async with core.graphs.frozen(channel) as loaded:
            if not await when_ready(takes_writes):
                return
            if conversation > state.closed_count(loaded.graph):
                _write(core, loaded, Mark(state.UNEMBEDDED, None, True))
                return
            packed = loaded.graph.get(node)
        if packed and (record := unpack(packed))["summary"] and record["embedding"] is None:
            record["embedding"] = await embedder.embed(record["summary"])
            record["model"] = embedder.model
            async with core.graphs.frozen(channel) as loaded:
                if loaded.graph.get(node) != packed or not await when_ready(takes_writes):
                    return  # it was removed or moved meanwhile, and the next round starts afresh
                _write(core, loaded, PutNode(node, pack(record)))
        await pause()


def _write(core: Core, loaded: LoadedGraph, change: Change) -> None:
    if loaded.write(_AUTHOR, [change]):
        core.journal.enlist(loaded)
