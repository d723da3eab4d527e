"""Gives a vector to each record that was closed with no model at hand."""

import asyncio
import logging
from functools import partial
from itertools import count
from typing import TYPE_CHECKING

from ....shared.contracts.events import Change, Mark, PutNode
from ....shared.errors import EpigraphError
from ....shared.properties import pack, unpack
from ...concurrency.waiting import patiently
from ...store.loaded_graph import Author, Resident
from ..embedding.embedder import RETRY_SECS, NoModel
from . import state
from .records import closed_conversations

if TYPE_CHECKING:
    from ...process.assembly import Shard

logger = logging.getLogger(__name__)

_AUTHOR = Author.daemon("embedded a record's summary")


async def fill_missing_embeddings(shard: "Shard") -> None:
    """Runs for as long as the daemon does, unless its model is set to none."""
    while shard.embedder.model:
        with shard.watch.listen(state.UNEMBEDDED, RETRY_SECS) as another:
            try:
                await _fill_all(shard)
            except EpigraphError as error:
                if not isinstance(error, NoModel):  # the embedder has logged that
                    logger.error("cannot look for records that lack a vector: %s", error)
                await asyncio.sleep(RETRY_SECS)  # or each further close would repeat the search
            await another


async def _fill_all(shard: "Shard") -> None:
    for channel in await shard.store.marked(state.UNEMBEDDED):
        try:
            await _fill(shard, channel)
        except NoModel:
            raise
        except EpigraphError as error:
            logger.error("cannot embed the records of %r: %s", channel, error)


async def _fill(shard: "Shard", channel: str) -> None:
    """An event for each record, which bounds its size. The channel is free while the model runs."""
    takes_writes = partial(shard.shards.takes_writes, channel)
    for conversation in count(1):
        node = state.record_node(conversation)
        async with shard.library.frozen(channel) as resident:
            if not await patiently(takes_writes):
                return
            if conversation not in closed_conversations(resident.graph):
                _write(shard, resident, Mark(state.UNEMBEDDED, None, True))
                return
            packed = resident.graph.get(node)
        if packed and (record := unpack(packed))["summary"] and record["embedding"] is None:
            record["embedding"] = await shard.embedder.embed(record["summary"])
            record["model"] = shard.embedder.model
            async with shard.library.frozen(channel) as resident:
                if resident.graph.get(node) != packed or not await patiently(takes_writes):
                    return  # it was removed or moved meanwhile, and the next round starts afresh
                _write(shard, resident, PutNode(node, pack(record)))
        await asyncio.sleep(0)


def _write(shard: "Shard", resident: Resident, change: Change) -> None:
    if resident.write(_AUTHOR, [change]):
        shard.journal.enlist(resident)
