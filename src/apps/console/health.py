"""The shards' health. Unlike `service.status`, it has an answer while some are out of reach."""

import asyncio

from msgspec import Struct

from ...client.net.links import Member
from ...shared.contracts.service import GetStatus, Status
from ...shared.errors import AuthError, EpigraphError, Moved
from ..http.endpoints import endpoint
from ..http.pool import Caller
from .pages import API

PATIENCE_SECS = 3  # a client would go on reconnecting for far longer than a person waits


class Shard(Struct):
    name: str
    status: Status | None = None
    problem: str | None = None


@endpoint("POST", API + "shards")
async def shards(caller: Caller) -> list[Shard]:
    router = caller.router

    async def ask_all() -> list[Shard]:
        found = await asyncio.gather(*map(_ask, router.links))
        refusals = [error for _, error in found if isinstance(error, AuthError)]
        if len(refusals) == len(found):  # then the fault is the token's, not a shard's
            raise refusals[0]
        return [shard for shard, _ in found]

    return await router.whole(ask_all)


async def _ask(member: Member) -> tuple[Shard, Exception | None]:
    name = member.endpoint.name
    try:
        async with asyncio.timeout(PATIENCE_SECS):
            return Shard(name, await member.call(GetStatus())), None
    except Moved:
        raise
    except (EpigraphError, TimeoutError) as error:
        return Shard(name, problem=str(error) or f"no answer in {PATIENCE_SECS} seconds"), error
