"""The pages of the Python API, made from its signatures and docstrings."""

import ast
import inspect
import textwrap
from collections.abc import Iterator
from dataclasses import is_dataclass
from functools import cached_property
from typing import Any

import msgspec

import epigraph
from epigraph.apps.langgraph import EpigraphSaver, EpigraphStore
from epigraph.client.api.client import Options, unopened_client
from epigraph.client.api.modes import Handle
from epigraph.shared.contracts.descriptions import field_descriptions

from .markdown import code, fenced, page, prose, table

_LINE_LENGTH = 88

CLIENT = """
`connect_sync()` returns a blocking client, and `connect()` returns one for asyncio. Both have the
same methods. A method that is shown as `async def` must be awaited on an asyncio client, and is an
ordinary call on a blocking one.

The other pages have the methods of [graphs, memories and task boards](python-graph.md), the
[results and errors](python-types.md), and the [adapters](python-adapters.md).
"""
GRAPH = """
`client.graph(name)` returns a `Graph`, and `client.memory(user)` returns a `UserMemory`, which has
every method of a graph too. A method that is shown as `async def` must be awaited on an asyncio
client, and is an ordinary call on a blocking one.
"""
TYPES = """
These are the results that calls return and the errors that they raise. Import them from `epigraph`.
"""
ADAPTERS = """
These classes offer Epigraph through other libraries' interfaces. See the guides to
[LangGraph](../guides/langgraph.md) and [GraphComputeEngine](../guides/engine.md).
"""


def render() -> dict[str, str]:
    """Returns the text of each page by its file's name."""
    client = unopened_client(endpoints="unix:///unused", secret="unused", autostart=False)
    handles = {
        # A blocking handle is a subclass of the one written.
        f"client.{name}": type(getattr(client, name)).__base__
        for name, member in vars(epigraph.Client).items()
        if isinstance(member, cached_property)
    }
    on_client = {"client": epigraph.Client, **handles, "channel": epigraph.Channel}
    on_graph = {
        "graph": epigraph.Graph,
        "memory": epigraph.UserMemory,
        "graph.intent": epigraph.Intent,
        "batch": epigraph.Batch,
        "past": epigraph.PastGraph,
        "taxonomy": epigraph.Taxonomy,
    }
    adapters = {
        "store": EpigraphStore,
        "saver": EpigraphSaver,
        "engine": epigraph.GraphComputeEngine,
    }
    public = [getattr(epigraph, name) for name in sorted(epigraph.__all__)]
    listed = [*on_client.values(), *on_graph.values(), *adapters.values()]
    types = [it for it in public if inspect.isclass(it) and it not in listed]
    functions = [
        block
        for function in filter(inspect.isfunction, public)
        for block in _function(f"### epigraph.{function.__name__}", function)
    ]
    connecting = ["## Functions", *functions, "### Options", _docstring(Options), _fields(Options)]
    return {
        "python.md": page("Python: the client", [CLIENT, *connecting, *_classes(on_client)]),
        "python-graph.md": page("Python: graphs and memories", [GRAPH, *_classes(on_graph)]),
        "python-types.md": page(
            "Python: results and errors", [TYPES, *_classes({it.__name__: it for it in types})]
        ),
        "python-adapters.md": page("Python: adapters", [ADAPTERS, *_classes(adapters)]),
    }


def _classes(classes: dict[str, Any]) -> Iterator[str]:
    """Yields each class's entry. Its key is what an instance is called in the methods' headings."""
    documented: dict[object, str] = {}
    for instance, cls in classes.items():
        yield f"## {cls.__name__}"
        yield _docstring(cls)
        if issubclass(cls, epigraph.EpigraphError):
            yield f"Its `code` is `{cls.code}`."
        if issubclass(cls, msgspec.Struct) or is_dataclass(cls):
            yield _fields(cls)
        elif "__init__" in vars(cls) and not _is_made_by_a_call(cls):
            yield fenced(_signature(cls.__init__, cls.__name__), "python")
        inherited = []
        entries: list[str] = []
        for name, member in _members(cls):
            if member in documented:
                inherited.append(code(name))
                continue
            documented[member] = name
            entries += _function(f"### {instance}.{name}", member)
        if inherited:
            yield f"It also has these, which are described above: {', '.join(inherited)}."
        yield from entries


def _is_made_by_a_call(cls: type) -> bool:
    """Returns whether users get the class's instances from a method, and never construct one."""
    return issubclass(cls, Handle | epigraph.Batch | epigraph.Stream | list)


def _members(cls: type) -> list[tuple[str, Any]]:
    """Returns a class's public methods and properties, except those from other libraries."""
    members: dict[str, Any] = {}
    for ancestor in cls.__mro__:
        if ancestor.__module__.startswith("epigraph."):
            for name, member in vars(ancestor).items():
                if not name.startswith("_") and (function := _function_of(member)):
                    members.setdefault(name, function)
    return sorted(members.items())


def _function_of(member: Any) -> Any:
    match member:
        case property():
            return member.fget
        case cached_property():
            return member.func
        case classmethod() | staticmethod():
            return member.__func__
    return inspect.unwrap(member) if inspect.isfunction(member) else None


def _function(heading: str, function: Any) -> list[str]:
    return [heading, fenced(_signature(function), "python"), _docstring(function)]


def _signature(function: Any, class_name: str | None = None) -> str:
    """Returns a signature as the source has it, where type aliases still have their names."""
    node = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]
    assert isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
    returns = ast.unparse(node.returns).strip("'") if node.returns else "None"
    if any("property" in ast.unparse(decorator) for decorator in node.decorator_list):
        return f"{node.name}: {returns}"
    keyword = "async def" if isinstance(node, ast.AsyncFunctionDef) else "def"
    start, end = (class_name, "") if class_name else (f"{keyword} {node.name}", f" -> {returns}")
    parameters = list(_parameters(node.args, inspect.signature(function)))
    line = f"{start}({', '.join(parameters)}){end}"
    if len(line) <= _LINE_LENGTH:
        return line
    return "\n".join([f"{start}(", *(f"    {it}," for it in parameters), f"){end}"])


def _parameters(arguments: ast.arguments, signature: inspect.Signature) -> Iterator[str]:
    def written(argument: ast.arg, default: ast.expr | None = None) -> str:
        declared = ast.unparse(argument).replace(": '", ": ").removesuffix("'")
        if default is None:
            return declared
        value = signature.parameters[argument.arg].default
        # A constant's value tells a reader more than its name.
        shown = repr(value) if isinstance(value, str | int | float) else ast.unparse(default)
        return f"{declared} = {shown}"

    positional = [*arguments.posonlyargs, *arguments.args]
    defaults = [None] * (len(positional) - len(arguments.defaults)) + arguments.defaults
    for argument, default in zip(positional, defaults, strict=True):
        if argument.arg not in ("self", "cls"):
            yield written(argument, default)
    if arguments.vararg or arguments.kwonlyargs:
        yield "*" + (written(arguments.vararg) if arguments.vararg else "")
    yield from map(written, arguments.kwonlyargs, arguments.kw_defaults)
    if arguments.kwarg:
        yield "**" + written(arguments.kwarg)


def _docstring(declared: Any) -> str:
    """Returns a docstring as Markdown. An indented paragraph is code, and stays as it is."""
    paragraphs = inspect.cleandoc(declared.__doc__ or "").split("\n\n")
    return "\n\n".join(it if it.startswith("    ") else prose(it) for it in paragraphs)


def _fields(cls: Any) -> str:
    descriptions = field_descriptions(cls)
    names = getattr(cls, "__struct_fields__", None) or cls.__annotations__
    rows = [(code(name), prose(descriptions.get(name))) for name in names]
    return table(["Field", "Description"], rows)
