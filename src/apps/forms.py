"""The JSON form of each type of the contracts.

On the wire, requests and changes are arrays, and properties and vectors are bytes. For JSON, each
such type gets a twin type with named fields, objects and lists of numbers. msgspec both validates
the twin and writes its schema, so what is accepted is always what is documented. The gateway, the
command line and the contract package all take their types from here.
"""

import re
from collections.abc import Callable, Sequence
from datetime import datetime
from functools import cache, partial
from types import UnionType
from typing import Annotated, Any, ClassVar, NamedTuple, Union, cast, get_args, get_origin

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import FieldInfo

from ..shared.contracts.base import Cause, ExtensionKey, Operation, Packed, Time
from ..shared.contracts.descriptions import field_descriptions
from ..shared.limits import MAX_VECTOR_DIMENSIONS
from ..shared.properties import Properties, pack, unpack
from ..shared.times import parse_time
from ..shared.vectors import pack_vector, unpack_vector

Convert = Callable[[Any], Any]
Schema = dict[str, Any]

Vector = Annotated[list[float], Meta(max_length=MAX_VECTOR_DIMENSIONS)]
Extensions = dict[ExtensionKey, Any] | None


class Body(Struct, kw_only=True, forbid_unknown_fields=True):
    """The JSON body of a request."""

    readers: ClassVar[dict[str, Convert]] = {}
    """By field, the function that converts its JSON form to the type that the contract has."""

    extensions: Extensions = None

    def arguments(self) -> dict[str, Any]:
        """Returns the fields as keyword arguments for a client method with the same names."""
        fields = msgspec.structs.asdict(self)
        del fields["extensions"]
        return {name: self.readers.get(name, _same)(value) for name, value in fields.items()}


def _same(value: Any) -> Any:
    return value


class Form(NamedTuple):
    """How one type of the contracts looks in JSON, and how to convert between the two."""

    type: Any
    """The type that JSON is decoded as."""
    read: Convert = _same
    """Converts a value of `type` to the contract's type."""
    write: Convert = _same
    """Converts a value of the contract's type to one that encodes as `type` does."""


@cache
def form_of(kind: Any) -> Form:
    """Returns the JSON form of a type."""
    if kind == Packed:
        return Form(Properties, pack, unpack)
    if kind is msgspec.Raw:
        return Form(Any, write=msgspec.msgpack.decode)
    if kind is datetime:  # every time that the daemon gives has a zone
        return Form(Annotated[datetime, Meta(extra_json_schema={"format": "date-time"})])
    if kind == Time:  # a request may also give a day, a month or a year, or leave out the zone
        return Form(Annotated[str, Meta(extra_json_schema={"format": "date-time"})], parse_time)
    origin, arguments = get_origin(kind) or kind, get_args(kind)
    if isinstance(origin, type) and issubclass(origin, Struct):
        return _struct(kind, origin)
    if origin is Annotated:
        inner = form_of(arguments[0])
        return inner._replace(type=Annotated[inner.type, *arguments[1:]])
    if origin not in (Union, UnionType, list, tuple, dict):
        return Form(kind)
    parts = [form_of(argument) for argument in arguments]
    types = tuple(part.type for part in parts)
    reads, writes = [part.read for part in parts], [part.write for part in parts]
    if origin in (Union, UnionType):
        return Form(
            Union[types],  # noqa: UP007
            _if_needed(partial(_by_class, types), reads),
            _if_needed(partial(_by_class, arguments), writes),
        )
    each = _each_value if origin is dict else _each_item
    if origin is tuple and arguments[-1] is not Ellipsis:
        each = _each_position
    return Form(origin[types], _if_needed(each, reads), _if_needed(each, writes))


def body_of(operation: type[Operation[Any]], name: str, fixed: dict[str, Any]) -> type[Body]:
    """Returns the type of a JSON body with an operation's fields, and `cause` for a write.

    The fields in `fixed` are left out of the body, and read as the values given there.
    """
    fields: dict[str, tuple[Any, Any]] = {
        field.name: (
            field.type,
            msgspec.field(default=field.default, default_factory=field.default_factory),  # type: ignore[call-overload]
        )
        for field in msgspec.structs.fields(form_of(operation).type)
        if field.name not in fixed
    }
    if operation.writes and "cause" not in fixed:
        fields.setdefault("cause", (Cause | None, None))
    readers = {field.name: field_form(field).read for field in msgspec.structs.fields(operation)}
    return cast(
        type[Body],
        msgspec.defstruct(
            name,
            [(field, *details) for field, details in fields.items()],
            bases=(Body,),
            module=operation.__module__,
            namespace={"readers": readers, "declaration": operation, **fixed},
            kw_only=True,
        ),
    )


def described_schemas(
    types: Sequence[Any], ref_template: str = "{name}"
) -> tuple[Sequence[Schema], dict[str, Schema]]:
    """Returns what `msgspec.json.schema_components` does, with a description on each field."""
    structs = list(_structs_in(msgspec.inspect.multi_type_info(types), {}))
    schemas, components = msgspec.json.schema_components(
        [*types, *structs], ref_template=ref_template
    )
    by_reference = {ref_template.format(name=name): each for name, each in components.items()}
    for struct, schema in zip(structs, schemas[len(types) :], strict=True):
        descriptions = field_descriptions(get_origin(struct) or struct)
        properties = by_reference[schema["$ref"]].get("properties", {})
        for field in msgspec.structs.fields(struct):
            if field.name in descriptions:
                properties[field.encode_name]["description"] = descriptions[field.name]
    return schemas[: len(types)], components


def _structs_in(info: Any, found: dict[Any, None]) -> dict[Any, None]:
    """Adds to `found` each Struct that a result of `msgspec.inspect` mentions, and returns it."""
    if isinstance(info, msgspec.inspect.StructType):
        if info.cls in found:
            return found
        found[info.cls] = None
    if isinstance(info, msgspec.inspect.Type | msgspec.inspect.Field):
        info = msgspec.structs.astuple(info)
    if isinstance(info, tuple):
        for part in info:
            _structs_in(part, found)
    return found


def _if_needed(combine: Callable[[list[Convert]], Convert], converts: list[Convert]) -> Convert:
    """Combines converters, unless none changes anything. A long result is then not copied."""
    return _same if all(convert is _same for convert in converts) else combine(converts)


def _each_item(converts: list[Convert]) -> Convert:
    return lambda items: [*map(converts[0], items)]


def _each_value(converts: list[Convert]) -> Convert:
    return lambda items: {key: converts[1](item) for key, item in items.items()}


def _each_position(converts: list[Convert]) -> Convert:
    return lambda items: tuple(convert(item) for convert, item in zip(converts, items, strict=True))


def _by_class(members: tuple[Any, ...], converts: list[Convert]) -> Convert:
    table = dict(zip(map(_class_of, members), converts, strict=True))
    return lambda value: table.get(type(value), _same)(value)


def _class_of(kind: Any) -> Any:
    origin = get_origin(kind)
    return _class_of(get_args(kind)[0]) if origin is Annotated else origin or kind


def _struct(kind: Any, cls: type[Struct]) -> Form:
    """Returns the form of a Struct. `kind` is `cls` with its type arguments, if it has any."""
    config, fields = cls.__struct_config__, msgspec.structs.fields(kind)
    forms = {field.name: field_form(field) for field in fields}
    # A change stores its properties as bytes under `packed`. In JSON they are plain `properties`.
    names = {field.name: field.encode_name for field in fields} | {"packed": "properties"}
    # A request needs no tag, because the operation's name is in the URL.
    tag = None if issubclass(cls, Operation) else config.tag
    label = {} if tag is None else {config.tag_field: tag}
    declared = [
        (field.name, forms[field.name].type, _default(field, forms[field.name])) for field in fields
    ]
    # An object that refuses unknown fields takes `extensions`. None is defined, so `read` drops it.
    if config.forbid_unknown_fields and not issubclass(cls, Operation):
        declared.append(("extensions", Extensions, None))
    twin = msgspec.defstruct(
        "_".join([cls.__name__, *(_word(argument) for argument in get_args(kind))]),
        declared,
        module=cls.__module__,
        namespace={"__doc__": vars(cls).get("__doc__"), "declaration": cls},
        rename=names,
        tag=tag,
        tag_field=None if tag is None else config.tag_field,
        kw_only=True,
        forbid_unknown_fields=True,
    )

    def read(given: Struct) -> Struct:
        return cls(**{name: form.read(getattr(given, name)) for name, form in forms.items()})

    def write(value: Struct) -> dict[Any, Any]:
        return label | {
            names[name]: form.write(getattr(value, name)) for name, form in forms.items()
        }

    encodes_alike = not config.array_like and all(form.write is _same for form in forms.values())
    return Form(twin, read, _same if encodes_alike else write)


def field_form(field: FieldInfo) -> Form:
    """Returns the JSON form of a field, which is that of its type except for a vector."""
    if field.name == "vector" and field.type is bytes:
        return Form(Vector, pack_vector, unpack_vector)
    return form_of(field.type)


def _default(field: FieldInfo, form: Form) -> Any:
    if field.required:
        return msgspec.NODEFAULT
    default = field.default_factory() if callable(field.default_factory) else field.default
    if default is None or (form.read is _same and not callable(field.default_factory)):
        return default
    plain = msgspec.to_builtins(form.write(default))
    return msgspec.field(default_factory=lambda: msgspec.convert(plain, form.type))


def _word(kind: Any) -> str:
    return re.sub(r"\W", "", getattr(kind, "__name__", ""))
