"""A valid request for any operation, built from the types of its required fields."""

from datetime import UTC, datetime

import msgspec
from msgspec import inspect

from epigraph.shared.contracts.base import GraphOperation
from epigraph.shared.contracts.query import ReadQuery, WriteQuery
from epigraph.shared.properties import EMPTY

TEXT = "x"


def sample_request(operation, graph):
    request = _sample(inspect.type_info(operation))
    if isinstance(request, GraphOperation):
        request.graph = graph
    if isinstance(request, ReadQuery | WriteQuery):
        request.query = "MERGE (n {id: 'x'}) RETURN n" if request.writes else "MATCH (n) RETURN n"
    return msgspec.msgpack.decode(msgspec.msgpack.encode(request), type=operation)


def _sample(kind):
    match kind:
        case inspect.Metadata():
            return _sample(kind.type)
        case inspect.StructType():
            # A query needs no text, but would then match nothing.
            given = [field for field in kind.fields if field.required or field.name == "text"]
            return kind.cls(**{field.name: _sample(field.type) for field in given})
        case inspect.UnionType():
            return None if kind.includes_none else _sample(kind.types[0])
        case inspect.LiteralType():
            return kind.values[0]
        case inspect.StrType():
            return TEXT
        case inspect.BytesType():
            return EMPTY
        case inspect.DateTimeType():
            return datetime.now(UTC)
        case inspect.BoolType():
            return False
        case inspect.IntType() | inspect.FloatType():
            return max(kind.ge or 0, 1)
        case inspect.CollectionType():
            return [_sample(kind.item_type)] * (kind.min_length or 0)
        case inspect.TupleType():
            return list(map(_sample, kind.item_types))
        case inspect.DictType():
            return {}
    raise NotImplementedError(f"teach {__name__} to make a sample of {kind}")
