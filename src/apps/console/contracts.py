"""Browsing the contract package that came with this installation."""

import asyncio
from functools import cache
from pathlib import PurePosixPath

from msgspec import Struct

from ...shared.contracts.base import Name
from ...shared.errors import NotFound
from ..contracts.package import INVALID, SCHEMAS, VALID, Json, Package, own_folder
from ..http.endpoints import endpoint
from ..http.forms import Body
from ..http.pool import Caller
from .pages import API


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
    """By the names of their files, with valid/ or invalid/ before each."""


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
    """A contract, or any other definition that one refers to."""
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
