"""The gateway's limits, each with its unit and its reason."""

from ...shared.limits import KIB, MIB

MAX_BODY_BYTES = 8 * MIB  # decoding a body is one step on the gateway's event loop
MAX_HEAD_BYTES = 64 * KIB  # a request's line and headers: all that a stranger can make it hold
MAX_TOKEN_CHARS = 256  # more than the longest id needs, and less than the daemon's greeting takes
MAX_GATEWAY_CLIENTS = 256  # tokens with a connection to each shard; the longest idle makes room
IDLE_CLIENT_SECS = (
    120  # then it is closed, so that an agent that has gone is not shown as connected
)
MAX_GATEWAY_CONNECTIONS = 4096  # a feed holds one for as long as it is open
KEEP_ALIVE_SECS = 15  # a quiet feed speaks this often, so that no proxy drops it
SHUTDOWN_SECS = 10  # what requests under way get to finish
