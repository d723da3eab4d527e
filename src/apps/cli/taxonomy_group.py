"""What the commands of `epigraph taxonomy` share."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click
from msgspec.structs import replace

from ...client.api.modes import Blocking
from ...client.chat import LanguageModel
from ...client.taxonomy.handle import Taxonomy
from ...shared.contracts.taxonomy_records import DEFAULT_GRAPH
from ...shared.settings import load_settings
from .common import BlockingClient, command, common_options

Handle = Taxonomy[Blocking]
Function = Callable[..., object]


@click.group(epilog="Example: epigraph taxonomy classify 'ship it to staging'")
@common_options
def taxonomy() -> None:
    """Sort messages into a tree of intents, with few model calls."""


def taxonomy_command(example: str, name: str | None = None) -> Callable[[Function], click.Command]:
    """As `command`, for a function that takes the taxonomy of --graph."""

    def decorate(function: Function) -> click.Command:
        @wraps(function)
        def run(client: BlockingClient, /, graph: str, **arguments: Any) -> object:
            return function(client.taxonomy(graph), **arguments)

        option = click.option(
            "--graph", default=DEFAULT_GRAPH, show_default=True, help="The graph that holds it."
        )
        return command(taxonomy, f"taxonomy {example}", name)(option(run))

    return decorate


def all_of(*options: Callable[[Function], Function]) -> Callable[[Function], Function]:
    def decorate(function: Function) -> Function:
        for option in reversed(options):
            function = option(function)
        return function

    return decorate


model_options = all_of(
    click.option("--model-url", metavar="URL", help="An OpenAI-compatible endpoint."),
    click.option("--model", metavar="NAME", help="The model to ask there."),
    click.option("--model-command", metavar="COMMAND", help="A program to ask instead."),
    click.option("--timeout", type=float, metavar="SECONDS", help="For the model; 60 at most."),
)


def with_model(
    handle: Handle,
    model_url: str | None,
    model: str | None,
    model_command: str | None,
    timeout: float | None,
) -> Handle:
    settings = load_settings(taxonomy_model=model, taxonomy_model_secs=timeout)
    if model_url or model_command:
        settings = replace(
            settings, taxonomy_model_url=model_url, taxonomy_model_command=model_command
        )
    handle.model = LanguageModel.from_settings(settings)
    return handle


def given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}
