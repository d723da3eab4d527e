"""Serves the contract package that came with this installation, for browsing."""

import asyncio
from functools import cache
from pathlib import PurePosixPath

import msgspec
from msgspec import Struct

from ...shared.contracts.base import Name
from ...shared.errors import NotFound
from ..contracts.package import INVALID, SCHEMAS, VALID, Json, Package, own_folder
from ..forms import Body, described_schemas
from ..http.composed import PREFIX
from ..http.endpoints import Endpoint, endpoint
from ..http.operations import operation_endpoints
from ..http.pool import Caller
from ..operations import COMPOSED, why_not_offered
from .pages import API

# The fields that the gateway's examples need, where its body differs from the contract.
_GATEWAY_FIELDS: dict[str, Json] = {
    "context.gather": {"roots": [], "budget": 500},
    "history.as_of": {"operation": "node.count", "request": {}},
}


class Contents(Struct):
    version: str
    status: str
    primitives: list[Json]
    contracts: list[str]


class ReadDefinition(Body, kw_only=True):
    name: Name


class Definition(Struct):
    file: str
    schema: Json
    examples: Json
    """The examples by file name, each with valid/ or invalid/ in front."""


@cache
def _package() -> Package:
    return Package.load(own_folder())


@endpoint("POST", API + "contracts")
async def contracts(caller: Caller) -> Contents:
    package = await asyncio.to_thread(_package)
    return Contents(
        package.manifest["package_version"],
        package.manifest["status"],
        [*package.primitives.values()],
        sorted(package.contracts),
    )


@endpoint("POST", API + "contract")
async def contract(caller: Caller, body: ReadDefinition) -> Definition:
    """Returns a contract, or any other definition that a contract refers to."""
    package = await asyncio.to_thread(_package)
    for file, document in package.matching(f"{SCHEMAS}*").items():
        if body.name in document["$defs"]:
            examples = {
                "/".join(PurePosixPath(path).parts[-2:]): example
                for folder in (VALID, INVALID)
                for path, example in package.matching(f"{folder}{body.name}.*").items()
            }
            return Definition(file, document["$defs"][body.name], examples)
    raise NotFound(f"the contract package defines nothing named {body.name!r}")


class OverHttp(Struct):
    """How the gateway departs from an operation's contract."""

    not_offered: str | None = None
    description: str | None = None
    """Set if the gateway merges the answers of several calls, and so has a form of its own."""
    request: Json | None = None
    """The schema of the gateway's body, if it is not the contract's."""
    example: Json | None = None
    """An example for the gateway, if it would refuse the contract's."""


@endpoint("POST", API + "operation")
async def operation(caller: Caller, body: ReadDefinition) -> OverHttp:
    package = await asyncio.to_thread(_package)
    if body.name not in package.primitives:
        raise NotFound(f"the contract package has no operation named {body.name!r}")
    if reason := why_not_offered(body.name):
        return OverHttp(not_offered=reason)
    served = (await asyncio.to_thread(_endpoints))[PREFIX + body.name]
    found = OverHttp(description=served.description if body.name in COMPOSED else None)
    example = package.documents[f"{VALID}{package.primitives[body.name]['request']}.json"]
    try:
        msgspec.convert(example, served.body)
    except msgspec.ValidationError:
        fields = served.body.__struct_encode_fields__
        found.example = {name: it for name, it in example.items() if name in fields}
        found.example |= _GATEWAY_FIELDS.get(body.name, {})
    if found.description or found.example is not None:
        _, definitions = described_schemas([served.body])
        found.request = definitions[served.body.__name__]
    return found


@cache
def _endpoints() -> dict[str, Endpoint]:
    return {each.path: each for each in operation_endpoints()}
