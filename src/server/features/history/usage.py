"""What each graph takes, for `epigraph du`."""

from functools import partial

from ....shared.contracts import history as ops
from ....shared.contracts.records import Listing
from ...concurrency.steps import pause
from ...concurrency.waiting import when_ready
from ...runtime.call import Call, handler
from ...runtime.usage import usage_of


@handler
async def list_usage(call: Call, request: ops.ListUsage) -> Listing[ops.GraphUsage]:
    """List what the caller's graphs take. The cursor never names a graph that it may not read."""
    core = call.core
    names: list[str] = []
    async for page in core.store.all_logged(request.cursor or ""):
        for name in page:
            if await when_ready(partial(core.gate.is_listed, call.agent, name)):
                names.append(name)
                if len(names) == request.limit:
                    return Listing(await usage_of(core, names), name)
            await pause()
    return Listing(await usage_of(core, names), None)
