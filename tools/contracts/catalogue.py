"""Lists the types that the daemon sends and receives, with the package's name for each."""

from collections.abc import Iterator
from functools import cache
from types import UnionType
from typing import Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin

import msgspec
from msgspec import Struct

from epigraph.apps.forms import body_of, form_of
from epigraph.shared.contracts.base import Operation, name_of, result_type
from epigraph.shared.contracts.table import OPERATIONS
from epigraph.shared.errors import EpigraphError

COMMON = "common"


class Error(Struct, forbid_unknown_fields=True):
    """Why a call was refused. It wrote nothing, unless the code is `shard_unavailable`."""

    code: Literal[  # type: ignore[valid-type]
        tuple(
            error.code
            for error in (EpigraphError, *EpigraphError.__subclasses__())
            if error.__module__ == EpigraphError.__module__
        )
    ]
    message: str


class CataloguedType(NamedTuple):
    name: str
    """The contract's name, without its version suffix."""
    family: str
    form: Any
    """The type of its JSON form."""
    struct: type[Struct] | None
    """None for a result that is not an object, which has a schema but is not listed as a contract.
    """


@cache
def catalogue() -> dict[Any, CataloguedType]:
    """Returns each type's entry. If two have one name, the later gets its family as a prefix."""
    entries: dict[Any, CataloguedType] = {}
    roots = tuple(root for each in OPERATIONS.values() for root in (each, result_type(each)))
    for kind in dict.fromkeys([Error, *_structs_in(roots)]):
        struct: Any = get_origin(kind) or kind
        family = _family([struct, *_structs_in(get_args(kind))][-1])
        if issubclass(struct, Operation):
            name = _pascal(name_of(struct)) + "Request"
            entries[kind] = CataloguedType(name, family, body_of(struct, name, {}), struct)
            continue
        name = "".join(_word(argument, entries) for argument in get_args(kind)) + struct.__name__
        if any(entry.name == name for entry in entries.values()):
            name = _pascal(family) + name
        entries[kind] = CataloguedType(name, family, form_of(kind).type, struct)
    for operation in OPERATIONS.values():
        if (kind := result_type(operation)) not in entries:
            name = _pascal(name_of(operation)) + "Result"
            entries[name] = CataloguedType(name, _family(operation), form_of(kind).type, None)
    return entries


def result_of(operation: type[Operation[Any]]) -> CataloguedType:
    entries = catalogue()
    return entries.get(result_type(operation)) or entries[_pascal(name_of(operation)) + "Result"]


def _structs_in(kind: Any) -> Iterator[Any]:
    """Yields the Structs in a type. Each comes after the Structs that its fields use."""
    origin = get_origin(kind) or kind
    if isinstance(kind, tuple):
        for each in kind:
            yield from _structs_in(each)
    elif isinstance(origin, type) and issubclass(origin, Struct):
        yield from _structs_in(tuple(field.type for field in msgspec.structs.fields(kind)))
        yield kind
    elif origin in (Annotated, Union, UnionType, list, tuple, dict):
        yield from _structs_in(get_args(kind))


def _family(struct: type) -> str:
    module = struct.__module__.rpartition(".")[2]
    return COMMON if struct is Error or module == "records" else module.partition("_")[0]


def _word(kind: Any, entries: dict[Any, CataloguedType]) -> str:
    return entries[kind].name if kind in entries else _pascal(kind.__name__)


def _pascal(name: str) -> str:
    return name.replace(".", "_").title().replace("_", "")
