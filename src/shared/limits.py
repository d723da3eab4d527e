"""The limits that several parts share, each with its unit and its reason.

A limit of one feature stands with that feature's operations, in `contracts/`.
"""

KIB = 1024
MIB = 1024 * KIB

# Data

MAX_ID_CHARS = 1024  # room for a path or a URL as a node's id
MAX_NAME_CHARS = 255  # graph names, topics and edge types
MAX_CAUSE_CHARS = 1024  # stored in every event that gives one
MAX_PROPERTIES_BYTES = 1 * MIB  # checking a node's properties must fit one turn of the event loop
MAX_NESTING_LEVELS = 64  # far below what any language's decoder can take
MAX_VECTOR_DIMENSIONS = 8192

# Batches

MAX_EVENT_CHANGES = 10_000  # a larger batch is several events in one commit
MAX_EVENT_BYTES = 4 * MIB  # an event must fit a follower's frame
STAGED_BATCH_SECS = 300  # then the parts of an abandoned batch are dropped

# A disk that is nearly full

LOW_DISK_ALLOWANCE_BYTES = 4 * MIB  # for each agent: some ten thousand small writes

# Results

DEFAULT_HITS = 10
DEFAULT_BUDGET = 2000  # the tokens of a context
DEFAULT_PAGE_ITEMS = 1000
MAX_PAGE_ITEMS = 10_000
MAX_PAGE_BYTES = 2 * MIB  # a page ends with the item that passes this
MAX_MODEL_SECS = 60  # the longest that a caller waits for a chat model
MAX_WAIT_SECS = 60  # clients wait longer by asking again

# Connections

MAX_CONNECTIONS = 16_384
MAX_GREETING_CONNECTIONS = 1024  # past this, one that has not proved a key is dropped
# The open files that the daemon asks for. With fewer, the limits on connections shrink to match.
DESCRIPTORS = MAX_CONNECTIONS + 3 * MAX_GREETING_CONNECTIONS + 512
MAX_AGENT_CONNECTIONS = 2048  # so that one agent cannot take them all; the operator may
MAX_AGENT_BUFFER_BYTES = 256 * MIB  # buffers on all of an agent's connections but the fullest
MAX_GREETING_BYTES = 512  # all that a stranger can make the daemon hold
GREETING_SECS = 10
MAX_REQUEST_FRAME_BYTES = 16 * MIB
MAX_REPLY_FRAME_BYTES = 256 * MIB  # a score for each of several million nodes
MAX_FRAME_VALUES = 2**20  # decoded, a value of one byte can take seventy
TRICKLE_SECS = 10  # a partial frame must grow by MIN_TRICKLE_BYTES within this time
UNREAD_SECS = 30  # a client that reads none of its waiting replies for this long is disconnected
MIN_TRICKLE_BYTES = 4 * KIB
MAX_CALLS_PER_FRAME = 256  # a frame is one step on the event loop
MAX_UNANSWERED_BYTES = 32 * MIB  # then the daemon stops reading from that connection
CALL_OVERHEAD_BYTES = 4 * KIB  # what an unanswered call counts for, besides its size
MAX_RUNNING_CALLS = 2048  # waits and computations on one connection
MAX_CALLS_AT_WORK = 16  # running at once for one agent and operation; the rest wait
HEARTBEAT_SECS = 2  # the daemon speaks this often while it owes an answer
SILENCE_SECS = 6  # a client gives a connection up after three missed heartbeats

# The bus

BUS_RETENTION_MESSAGES = 100_000

# Reviews and leases

MAX_NOTE_CHARS = 1024  # a criterion or a reviewer's note: all of a task's must fit its attempt
MAX_WAITING_PROPOSALS = 1000  # of one agent in one graph, as mere readers may propose
MAX_LEASE_SECS = 86_400  # a dead worker keeps its task or its files this long at most

# The event loop

SLICE_ITEMS = 2048  # nodes, edges or changes handled between two turns: a few milliseconds
SLICE_BYTES = 1 * MIB
TURN_SECS = 0.002  # the length of a turn, for work that cannot be counted in items
