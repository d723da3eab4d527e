"""Every bound, with its unit and its reason."""

KIB = 1024
MIB = 1024 * KIB

# Data

MAX_ID_CHARS = 1024  # room for a path or a URL as a node's id
MAX_NAME_CHARS = 255  # graph names, topics and edge types
MAX_CAUSE_CHARS = 1024  # stored in every event that gives one
MAX_PROPERTIES_BYTES = 1 * MIB  # checking them is one step on the event loop
MAX_NESTING_LEVELS = 64  # far below what any language's decoder can take
MAX_VECTOR_DIMENSIONS = 8192

# Batches

MAX_EVENT_CHANGES = 10_000  # a larger batch is several events in one commit
MAX_EVENT_BYTES = 4 * MIB  # an event must fit a follower's frame
MAX_STAGED_BYTES = 1024 * MIB  # parts of unfinished batches, over all callers
STAGED_BATCH_SECS = 300  # then the parts of an abandoned batch are dropped

# Results

DEFAULT_PAGE_ITEMS = 1000
MAX_PAGE_ITEMS = 10_000
MAX_PAGE_BYTES = 2 * MIB  # a page ends with the item that passes this
MAX_WAIT_SECS = 60  # clients wait longer by asking again

# Connections

MAX_CONNECTIONS = 16_384
MAX_GREETING_CONNECTIONS = 1024  # past this, the oldest that has not proved a key is dropped
MAX_GREETING_BYTES = 512  # all that a stranger can make the daemon hold
GREETING_SECS = 10
MAX_REQUEST_FRAME_BYTES = 16 * MIB
MAX_REPLY_FRAME_BYTES = 256 * MIB  # a score for each of several million nodes
MAX_CALLS_PER_FRAME = 256  # a frame is one step on the event loop
MAX_UNANSWERED_BYTES = 32 * MIB  # then the daemon stops reading from that connection
CALL_OVERHEAD_BYTES = 4 * KIB  # what an unanswered call counts for, besides its size
MAX_RUNNING_CALLS = 2048  # waits and computations on one connection
HEARTBEAT_SECS = 2  # the daemon speaks this often while it owes an answer
SILENCE_SECS = 6  # a client gives a connection up after three missed heartbeats

# The directory, channels and the bus

MAX_MANAGER_LEVELS = 64  # the gate walks this chain
MAX_TEAMS_PER_AGENT = 256  # the gate looks for a grant to each
MAX_CHANNEL_PARTICIPANTS = 1024  # a message touches each member's inbox
MAX_SUMMARY_CHARS = 16_384
BUS_RETENTION_MESSAGES = 100_000

# The event loop

SLICE_ITEMS = 2048  # nodes, edges or changes handled between two turns: a few milliseconds
SLICE_BYTES = 1 * MIB
