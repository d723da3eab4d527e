"""Runs slow local work without blocking an async client's event loop."""

from collections.abc import Callable
from typing import TypeVar, TypeVarTuple

from ..net.router import Router

R = TypeVar("R")
Arguments = TypeVarTuple("Arguments")


async def off_loop(router: Router, work: Callable[[*Arguments], R], *arguments: *Arguments) -> R:
    """Run blocking work: directly for a blocking client, and in a thread for an async one."""
    if router.blocking:
        return work(*arguments)
    import asyncio  # which a blocking program is spared

    return await asyncio.to_thread(work, *arguments)
