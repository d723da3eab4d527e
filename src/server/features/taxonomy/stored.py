"""How a taxonomy lies in a graph.

    @taxonomy/setup                     the schema and the policy
    @taxonomy/node/<id>                 a node, with a `child_of` edge to its parent
    @taxonomy/gone/<id>                 what became of a node that was merged or removed
    @taxonomy/message/<fingerprint>     a message's text, kept once
    @taxonomy/line/<fingerprint>/<n>    its nth line in the ledger, which is never written again

These ids mean something only in a graph with the mark `HOLDS_TAXONOMY`. A graph gets the mark
only while it has none of them, and from then on only taxonomy operations write them.
"""

import msgspec
from msgspec import Struct

from ....shared.contracts.taxonomy_records import (
    LEDGER_PREFIXES,
    PREFIX,
    LedgerEntry,
    TaxonomyNode,
    TaxonomySetup,
)
from ...graph.model import Graph

HOLDS_TAXONOMY = "taxonomy"

SETUP = f"{PREFIX}setup"
NODE = f"{PREFIX}node/"
GONE = f"{PREFIX}gone/"
MESSAGE, LINE = LEDGER_PREFIXES


class Gone(Struct):
    id: str
    into: str | None


class Message(Struct):
    text: str


decode_setup = msgspec.msgpack.Decoder(TaxonomySetup).decode
decode_node = msgspec.msgpack.Decoder(TaxonomyNode).decode
decode_gone = msgspec.msgpack.Decoder(Gone).decode
decode_line = msgspec.msgpack.Decoder(LedgerEntry).decode
_decode_message = msgspec.msgpack.Decoder(Message).decode


def line_id(fingerprint: str, number: int) -> str:
    return f"{LINE}{fingerprint}/{number}"


def fingerprint_in(line: str) -> str:
    return line.removeprefix(LINE).partition("/")[0]


def text_of(graph: Graph, fingerprint: str) -> str | None:
    packed = graph.get(MESSAGE + fingerprint)
    return None if packed is None else _decode_message(packed).text
