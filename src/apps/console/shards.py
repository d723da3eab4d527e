"""Asks every shard, and answers promptly even while some are down or paused."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

from msgspec import Struct

from ...client.net.links import Member
from ...shared.contracts.service import GetStatus, Status
from ...shared.errors import AuthError, EpigraphError, Moved
from ..http.endpoints import endpoint
from ..http.pool import Caller
from .pages import API

T = TypeVar("T")

TIMEOUT_SECS = 3  # a client would go on reconnecting for far longer than a person waits


class ShardReply(Struct, Generic[T]):
    shard: str
    result: T | None = None
    problem: str | None = None


@endpoint("POST", API + "shards")
async def shards(caller: Caller) -> list[ShardReply[Status]]:
    return await ask_each_shard(caller, lambda shard: shard.call(GetStatus()))


async def ask_each_shard(
    caller: Caller, ask: Callable[[Member], Awaitable[T]]
) -> list[ShardReply[T]]:
    router = caller.router

    async def ask_all() -> list[ShardReply[T]]:
        refusals: list[AuthError] = []
        answers = await asyncio.gather(*(ask_one(member, refusals) for member in router.links))
        if len(refusals) == len(answers):  # then the fault is the token's, not a shard's
            raise refusals[0]
        return answers

    async def ask_one(member: Member, refusals: list[AuthError]) -> ShardReply[T]:
        name = member.endpoint.name
        try:
            async with asyncio.timeout(TIMEOUT_SECS):
                return ShardReply(name, await ask(member))
        except Moved:
            raise
        except (EpigraphError, TimeoutError) as error:
            if isinstance(error, AuthError):
                refusals.append(error)
            return ShardReply(name, problem=str(error) or f"no answer in {TIMEOUT_SECS} seconds")

    return await router.whole(ask_all)
