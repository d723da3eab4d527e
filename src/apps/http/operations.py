"""An endpoint for each operation, made from its declaration alone."""

from typing import Any

from ...shared.contracts.base import Request, name_of
from ...shared.contracts.table import OPERATIONS
from ..forms import body_of, form_of
from ..operations import sender_of, why_not_offered
from .composed import COMPOSED_ENDPOINTS, PREFIX
from .endpoints import Endpoint
from .pool import Caller


def operation_endpoints() -> list[Endpoint]:
    composed = {endpoint.path: endpoint for endpoint in COMPOSED_ENDPOINTS}
    return [
        composed.get(PREFIX + name) or _derive(operation)
        for name, operation in OPERATIONS.items()
        if not why_not_offered(name)
    ]


def _derive(operation: type[Request[Any]]) -> Endpoint:
    sender, form = sender_of(operation), form_of(operation)

    async def handler(caller: Caller, body: Any) -> Any:
        return await sender.send(caller.router, form.read(body), getattr(body, "cause", None))

    return Endpoint(
        path=PREFIX + name_of(operation),
        description=sender.description,
        handler=handler,
        body=body_of(operation, operation.__name__, sender.fixed),
        result=form_of(sender.result),
        slow=operation.slow,
    )
