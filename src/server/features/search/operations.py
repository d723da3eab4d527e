"""Handlers. The index process packs the replies, and they go to the caller as they are."""

from msgspec import Raw

from ....shared.contracts import search as ops
from ...runtime.call import Call, handler
from ..embedding.embedder import Embedder, NoModel
from .feature import Search


@handler
async def search(call: Call, request: ops.Search) -> Raw:
    return await call.feature(Search).answer(call, request)


@handler
async def count_terms(call: Call, request: ops.CountTerms) -> Raw:
    return await call.feature(Search).answer(call, request)


@handler
async def gather(call: Call, request: ops.Gather) -> Raw:
    return await call.feature(Search).answer(call, request)


@handler
async def gather_more(call: Call, request: ops.GatherMore) -> Raw:
    return await call.feature(Search).answer(call, request)


@handler
async def await_vectors(call: Call, request: ops.AwaitVectors) -> bool:
    return await call.feature(Search).await_vectors(call, request)


@handler
async def reembed(call: Call, request: ops.Reembed) -> Raw:
    return await call.feature(Search).reembed(call, request)


@handler
async def embed(call: Call, request: ops.Embed) -> ops.Embedded:
    embedder, texts = call.feature(Embedder), request.texts
    try:
        if len(texts) == 1:  # as a query is, which must not wait behind a backlog
            return ops.Embedded(embedder.model, [await embedder.embed(texts[0])])
        return ops.Embedded(embedder.model, await embedder.embed_in_bulk(texts))
    except NoModel as error:
        return ops.Embedded(None, [], str(error))
