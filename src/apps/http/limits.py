"""The gateway's limits, each with its unit and its reason."""

from ...shared.limits import KIB, MIB

# One request

MAX_BODY_BYTES = 8 * MIB  # decoding a body blocks the gateway's event loop
MAX_HEAD_BYTES = (
    64 * KIB
)  # the request line and headers, which are held before any token is checked
MAX_TOKEN_CHARS = 256  # enough for the longest agent id, and small enough for the handshake
CHUNK_BYTES = 64 * KIB  # a body or reply up to this size does not count against a token's quota

# One connection

MAX_PIPELINED_REQUESTS = 32  # those sent ahead are all parsed and held until their turn
UNREAD_SECS = 30  # a connection whose reader takes nothing for this long is dropped
KEEP_ALIVE_SECS = 15  # a quiet feed sends something this often, so that no proxy drops it

# One token, so that no agent can take what the others need

MAX_TOKEN_REQUESTS = 512  # in progress, open feeds included
MAX_TOKEN_LARGE_BODIES = 4  # held at once; further ones wait, unread
MAX_TOKEN_UNREAD_BYTES = 64 * MIB  # past this, the connection with the oldest reply is dropped

# The whole gateway

MAX_GATEWAY_CLIENTS = 256  # tokens, each with a connection to every shard
IDLE_CLIENT_SECS = 120  # then a token's connections are closed, so its agent shows as gone
MAX_GATEWAY_CONNECTIONS = 4096  # a feed holds one for as long as it is open
SHUTDOWN_SECS = 10  # the time that requests in progress get to finish
