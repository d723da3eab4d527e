"""Serves the removal of secrets. It is here because its library is too large for a thin client."""

import asyncio
from importlib import import_module

from ....shared.contracts.sessions import RemoveSecrets
from ...concurrency.steps import finish
from ...runtime.call import Call, handler


@handler
async def remove_secrets(call: Call, request: RemoveSecrets) -> list[str]:
    # The first import takes a fifth of a second, which must not stall the event loop.
    await asyncio.to_thread(import_module, f"{__package__}.secrets")
    from .secrets import without_secrets

    return [await finish(without_secrets(text)) for text in request.texts]
