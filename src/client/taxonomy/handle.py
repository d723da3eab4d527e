"""`client.taxonomy()`: sorting messages into a tree of intents."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypedDict, Unpack

import msgspec

from ...shared.contracts import taxonomy as ops
from ...shared.contracts.taxonomy_records import (
    DEFAULT_GRAPH,
    EVERYONE,
    Approval,
    TaxonomyNode,
    TaxonomyPolicy,
    TaxonomySchema,
    TaxonomySetup,
)
from ...shared.errors import InvalidRequest
from ..api.modes import Mode, either
from ..api.off_loop import off_loop
from ..api.streams import read_page
from ..api.taxonomy_messages import File, Reviewing
from ..api.taxonomy_tags import Tagging
from . import agentx, tags
from .contents import Contents, Synced
from .folders import read_folder, write_folder
from .parsing import checked, located, read_json
from .peers import read_peer
from .starters import STARTERS
from .transfer import adopt, read_contents


class PolicyOptions(TypedDict, total=False):
    """The fields of `TaxonomyPolicy`."""

    approval: Approval
    confidence: float
    precision: float
    graph_weight: float
    bm25_weight: float
    open_to: list[str]
    reviewers: list[str]


class Taxonomy(Reviewing[Mode], Tagging[Mode]):
    @either
    async def init(
        self,
        schema: TaxonomySchema | Mapping[str, Any] | File = "two-level",
        **policy: Unpack[PolicyOptions],
    ) -> TaxonomySetup:
        """From "two-level", "five-level", or a schema in AgentX's form or a file of one."""
        contents, first = _contents_of(schema), _amended(self._first_policy(), policy)
        created = await self._link.call(ops.CreateTaxonomy(self.name, contents.schema, first))
        if contents.nodes:
            await self._link.call(ops.AdoptNodes(self.name, contents.nodes))
        return await self._configure({} if created.changed else policy)

    @either
    async def configure(self, **policy: Unpack[PolicyOptions]) -> TaxonomySetup:
        """Change these parts of the policy."""
        return await self._configure(policy)

    @either
    async def describe(self) -> TaxonomySetup:
        return await self._link.call(ops.DescribeTaxonomy(self.name))

    @either
    async def nodes(self) -> list[TaxonomyNode]:
        """Oldest first."""
        return await read_page(self._link, ops.ListTaxonomyNodes(self.name), None)

    @either
    async def merge(self, source: str, target: str) -> int:
        """Fold a node into another of its level. Returns the number of tags that were rewritten."""
        await self._link.call(ops.MergeTaxonomyNodes(self.name, source, target))
        return await tags.refresh_tags(self._router, self.name)

    @either
    async def remove(self, id: str) -> int:
        """Remove a node and all below it. Returns the number of tags that were cleared."""
        await self._link.call(ops.RemoveTaxonomyNode(self.name, id))
        return await tags.refresh_tags(self._router, self.name)

    @either
    async def pull(self, peer: "str | Taxonomy[Mode]", *, token: str | None = None) -> Synced:
        """Add the nodes and approved classifications of a peer: a URL, or another handle."""
        if isinstance(peer, str):
            contents = await off_loop(self._router, read_peer, peer, token)
        else:
            contents = await read_contents(peer._link, peer.name, "approved")
        return await adopt(self._router, self.name, contents, self._first_policy())

    @either
    async def import_folder(self, folder: File) -> Synced:
        """Add what an `.agentx/graph` folder holds."""
        contents = await off_loop(self._router, read_folder, Path(folder))
        return await adopt(self._router, self.name, contents, self._first_policy())

    @either
    async def export_folder(self, folder: File) -> dict[str, int]:
        """Write AgentX's four files. Returns the numbers of nodes and of lines."""
        contents = await read_contents(self._link, self.name)
        await off_loop(self._router, write_folder, Path(folder), contents)
        return {"nodes": len(contents.nodes), "lines": len(contents.lines)}

    def _first_policy(self) -> TaxonomyPolicy:
        return TaxonomyPolicy(open_to=[EVERYONE] if self.name == DEFAULT_GRAPH else [])

    async def _configure(self, changes: PolicyOptions) -> TaxonomySetup:
        setup = await self._link.call(ops.DescribeTaxonomy(self.name))
        if changes:
            setup.policy = _amended(setup.policy, changes)
            await self._link.call(ops.ConfigureTaxonomy(self.name, setup.policy))
        return setup


def _amended(policy: TaxonomyPolicy, changes: PolicyOptions) -> TaxonomyPolicy:
    with located("the policy"):
        return checked(msgspec.structs.asdict(policy) | changes, TaxonomyPolicy)


def _contents_of(schema: TaxonomySchema | Mapping[str, Any] | File) -> Contents:
    if isinstance(schema, TaxonomySchema):
        return Contents(schema)
    if isinstance(schema, Mapping):
        with located("the schema"):
            return Contents(agentx.read_schema(schema))
    if isinstance(schema, str) and schema in STARTERS:
        return Contents(*STARTERS[schema]())
    if not Path(schema).is_file():
        raise InvalidRequest(f"{os.fspath(schema)!r} is not a file, nor {' or '.join(STARTERS)}")
    with located(schema):
        return Contents(agentx.read_schema(read_json(Path(schema))))
