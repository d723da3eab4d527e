"""The shards' health. Unlike `service.status`, it has an answer while some are out of reach."""

from msgspec import Struct

from ...shared.contracts.service import GetStatus, Status
from ..http.endpoints import endpoint
from ..http.pool import Caller
from .pages import API
from .shards import ask_each_shard


class Shard(Struct):
    name: str
    status: Status | None
    problem: str | None


@endpoint("POST", API + "shards")
async def shards(caller: Caller) -> list[Shard]:
    answers = await ask_each_shard(caller, lambda shard: shard.call(GetStatus()))
    return [Shard(it.shard, it.result, it.problem) for it in answers]
