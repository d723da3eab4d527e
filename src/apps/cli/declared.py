"""Builds a command's arguments and options from the declaration of its operation.

A required field becomes an argument, and any other field becomes an option of the same name.
`ClientCommand` adds each field's description when help is shown.
"""

from collections.abc import Callable, Collection, Mapping
from datetime import datetime
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import click
import msgspec
from msgspec.structs import FieldInfo

from ...shared.contracts.base import Packed, Request, name_of
from ...shared.errors import InvalidRequest
from ...shared.validation import explain
from .common import BlockingClient, cause_option, command, parse_json, properties_argument
from .options import Command

_SCALARS: dict[Any, tuple["click.ParamType[Any]", str | None]] = {
    str: (click.STRING, None),
    int: (click.INT, None),
    float: (click.FLOAT, "NUMBER"),
    bool: (click.BOOL, None),
    datetime: (click.STRING, "TIME"),  # the client reads the text
}


def arguments_of(
    operation: type[Request[Any]],
    *,
    positional: Collection[str] = (),
    omit: Collection[str] = (),
    flags: Mapping[str, str] = {},
) -> Callable[[Command], Command]:
    """Gives a command's function one parameter for each field of an operation.

    `positional` names optional fields that are arguments all the same, `omit` names fields that
    the command does not take, and `flags` renames options, as in `{"teams": "--team"}`. A write
    also gets `--cause`, unless that is omitted.
    """

    def decorate(function: Command) -> Command:
        fields = [field for field in msgspec.structs.fields(operation) if field.name not in omit]
        if operation.writes and "cause" not in (*omit, *operation.__struct_fields__):
            function = cause_option(function)
        for field in reversed(fields):
            is_argument = field.required or field.name in positional
            function = _parameter(field, is_argument, flags.get(field.name))(function)
        vars(function)["operation"] = operation
        return function

    return decorate


def operation_command(
    group: click.Group | None,
    operation: type[Request[Any]],
    example: str = "",
    *,
    name: str | None = None,
    positional: Collection[str] = (),
    omit: Collection[str] = (),
    project_default: bool = False,
) -> click.Command:
    """Makes a command that sends one operation and shows its result.

    The command's name is by default the last part of the operation's name.
    """
    from ...client.api.modes import run_now
    from ..forms import field_form
    from ..operations import sender_of

    sender = sender_of(operation)

    def run(client: BlockingClient, **given: Any) -> object:
        cause = given.get("cause")
        values = {
            field.name: field_form(field).read(given[field.name])
            for field in msgspec.structs.fields(operation)
            if field.name in given and (field.required or given[field.name] is not None)
        }
        return run_now(sender.send(client.router, operation(**values | sender.fixed), cause))

    run.__doc__ = sender.description
    described = arguments_of(operation, positional=positional, omit=(*omit, *sender.fixed))(run)
    name = name or name_of(operation).rpartition(".")[2]
    return command(group, example, name, project_default=project_default)(described)


def _parameter(field: FieldInfo, is_argument: bool, flag: str | None) -> Callable[[Any], Any]:
    """Returns the click decorator for one field. Its value is in the field's JSON form."""
    if field.type == Packed and field.name == "properties":
        return properties_argument
    kinds = _alternatives(field.type)
    # A field that takes one value or a list becomes an option that may be repeated.
    lists = [kind for kind in kinds if get_origin(kind) is list]
    kind = next((kind for kind in (*lists, *kinds) if kind is not NoneType), NoneType)
    items = get_args(kind)
    repeats = get_origin(kind) is list or (get_origin(kind) is tuple and items[-1] is Ellipsis)
    parsed, metavar = _click_type(_alternatives(items[0])[0] if repeats else kind)
    details: dict[str, Any] = {"type": parsed}
    default = None if field.default is msgspec.NODEFAULT else field.default
    if parsed is None:
        repeats, details = False, {"callback": _json_reader(field)}
    elif repeats:
        # An empty list would mean "none of them" to a field whose default means "all of them".
        details["callback"] = lambda _, __, words: [*words] if words else default or _empty(kinds)
    elif default is not None:
        details["default"] = default
    if is_argument:
        required = field.required and NoneType not in kinds
        return click.argument(field.name, nargs=-1 if repeats else 1, required=required, **details)
    flag = flag or "--" + field.name.replace("_", "-")
    if kind is bool and default is False:
        return click.option(flag, field.name, is_flag=True)
    if kind is bool:
        return click.option(f"{flag}/--no-{flag[2:]}", field.name, default=default)
    shows_default = bool(details.get("default"))
    return click.option(
        flag, field.name, multiple=repeats, metavar=metavar, show_default=shows_default, **details
    )


def _empty(kinds: list[Any]) -> list[Any] | None:
    return None if NoneType in kinds else []


def _alternatives(kind: Any) -> list[Any]:
    """Returns the types that a value may have, without their constraints."""
    if get_origin(kind) is Annotated:
        return _alternatives(get_args(kind)[0])
    if get_origin(kind) in (Union, UnionType):
        return [each for member in get_args(kind) for each in _alternatives(member)]
    return [kind]


def _click_type(kind: Any) -> tuple["click.ParamType[Any] | None", str | None]:
    """Returns how click parses and names a value. The first is None for one given as JSON."""
    if get_origin(kind) is Literal:
        return click.Choice(get_args(kind), case_sensitive=False), None
    return _SCALARS.get(kind, (None, "JSON"))


def _json_reader(field: FieldInfo) -> Callable[[click.Context, click.Parameter, Any], Any]:
    def read(_: click.Context, __: click.Parameter, text: str | None) -> Any:
        from ..forms import field_form

        if text is None:
            return None
        try:
            value = parse_json(text, advice=f"{field.name} takes JSON, with text in double quotes")
            return msgspec.convert(value, field_form(field).type)
        except msgspec.ValidationError as error:
            raise InvalidRequest(f"bad {field.name}: {explain(error)}") from None

    return read
