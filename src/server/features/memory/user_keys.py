"""The keys from which clients derive the names of their users' graphs.

Each agent has a random key, so nobody else can test a guess of a user's id against a graph's name.
The keys are metadata of one internal graph. They therefore do not depend on the secret, and are
backed up and moved between shards like any other graph's data.
"""

from secrets import token_hex

from ....shared.contracts.events import Mark
from ....shared.contracts.memory import GetUserKey, PassUserKey
from ....shared.names import account_of
from ...runtime.call import Call, handler

_PREFIX = "user key/"


@handler
def get_user_key(call: Call, request: GetUserKey) -> str:
    name = _PREFIX + account_of(call.agent)
    key: str | None = call.graph.metadata.get(name)
    if key is None:
        key = token_hex(32)
        call.write([Mark(name, key)], key)
    return key


@handler
def pass_user_key(call: Call, request: PassUserKey) -> bool:
    old, new = (call.graph.metadata.get(_PREFIX + it) for it in (request.old, request.new))
    if old and not new:
        call.write([Mark(_PREFIX + request.new, old)], True)
    return bool(old) and new in (None, old)
