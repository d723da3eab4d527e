"""`client.taxonomy()`: sorting messages into a tree of intents."""

import os
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from time import monotonic
from typing import Any, TypedDict, Unpack

import msgspec

from ...shared.contracts import taxonomy as ops
from ...shared.contracts.records import Written
from ...shared.contracts.search import MAX_QUERY_CHARS, Subtree
from ...shared.contracts.taxonomy_records import (
    DEFAULT_GRAPH,
    EVERYONE,
    MAX_CLASSIFIED_CHARS,
    MAX_TAUGHT_EXAMPLES,
    Approval,
    Classification,
    LedgerEntry,
    PendingClassification,
    ReviewStatus,
    TaxonomyNode,
    TaxonomyPolicy,
    TaxonomySchema,
    TaxonomySetup,
)
from ...shared.errors import InvalidRequest, LimitExceeded
from ...shared.limits import DEFAULT_HITS, MAX_EVENT_BYTES, MAX_WAIT_SECS
from ...shared.slicing import cut
from ...shared.taxonomy import well_formed
from ..api.elements import GraphHandle
from ..api.modes import Mode, either
from ..api.off_loop import off_loop
from ..api.streams import Page, read_page
from ..chat import LanguageModel
from ..net.router import Router
from ..search.hits import Hits, Options, find
from . import agentx, consulting, tags
from .consulting import Person, Verdict
from .contents import Contents, Synced, adopt, read_contents
from .examples import GivenExample, GivenPath, example_of, path_of, read_examples
from .exchange import read_folder, read_peer, write_folder
from .parsing import checked, located, read_json
from .starters import STARTERS

File = str | os.PathLike[str]
GivenAxes = Mapping[str, Mapping[str, str]]


class PolicyOptions(TypedDict, total=False):
    """The fields of `TaxonomyPolicy`."""

    approval: Approval
    confidence: float
    precision: float
    graph_weight: float
    bm25_weight: float
    open_to: list[str]
    reviewers: list[str]


class Taxonomy(GraphHandle[Mode]):
    """A handle on a graph's taxonomy."""

    def __init__(self, router: Router, name: str, model: LanguageModel | None = None) -> None:
        super().__init__(router, name)
        self._given_model = model

    @cached_property
    def model(self) -> LanguageModel | None:
        """The language model that the handle was given, or else the one in the settings."""
        return self._given_model or LanguageModel.from_settings()

    @either
    async def init(
        self,
        schema: TaxonomySchema | Mapping[str, Any] | File = "two-level",
        **policy: Unpack[PolicyOptions],
    ) -> TaxonomySetup:
        """Creates the taxonomy, and returns its schema and policy.

        `schema` is "two-level", "five-level", a schema in AgentX's form, or the path of a file with
        one.
        """
        contents, first = _contents_of(schema), _amended(self._first_policy(), policy)
        created = await self._link.call(ops.CreateTaxonomy(self.name, contents.schema, first))
        if contents.nodes:
            await self._link.call(ops.AdoptNodes(self.name, contents.nodes))
        return await self._configure({} if created.changed else policy)

    @either
    async def configure(self, **policy: Unpack[PolicyOptions]) -> TaxonomySetup:
        """Changes the given settings of the policy, and returns the schema and the policy."""
        return await self._configure(policy)

    @either
    async def describe(self) -> TaxonomySetup:
        """Returns the schema and the policy."""
        return await self._link.call(ops.DescribeTaxonomy(self.name))

    @either
    async def nodes(self) -> list[TaxonomyNode]:
        """Returns the nodes, oldest first."""
        return await read_page(self._link, ops.ListTaxonomyNodes(self.name), None)

    @either
    async def classify(
        self,
        text: str,
        *,
        channel: str | None = None,
        sender: str | None = None,
        ask_model: bool = True,
    ) -> Classification:
        """Classifies a message. It tries the exact cache, similar examples, the model and
        keywords."""
        if len(text) > MAX_CLASSIFIED_CHARS:
            raise LimitExceeded(f"a message has at most {MAX_CLASSIFIED_CHARS} characters")
        model, began = self.model if ask_model else None, monotonic()
        origin = channel and well_formed(channel), sender and well_formed(sender)
        wait = min(ops.LEARNING_WAIT_SECS, model.timeout / 2) if model else ops.LEARNING_WAIT_SECS
        request = ops.Classify(self.name, well_formed(text), *origin, wait)
        found = await self._link.call(request)
        if found.path or model is None or not text.strip():
            return found
        return await consulting.consult(self._router, request, found, model, began + model.timeout)

    @either
    async def propose(
        self,
        text: str,
        path: GivenPath,
        *,
        axes: GivenAxes | None = None,
        confidence: float | None = None,
        channel: str | None = None,
        sender: str | None = None,
    ) -> ReviewStatus:
        """Submits the answer of a model that you called yourself. Returns its status by the
        policy."""
        given = {"text": text, "path": path, "axes": axes, "channel": channel, "sender": sender}
        with located("the proposal"):
            example = example_of(given)
        return await self._link.call(ops.ProposePath(self.name, example, confidence))

    @either
    async def teach(self, examples: Iterable[GivenExample] | File, *, wait: bool = True) -> int:
        """Approves examples, given as `(text, path)` pairs, `Example`s or a file. Returns how many.

        With `wait`, it returns once the similarity cache has learned them.
        """
        if isinstance(examples, str | os.PathLike):
            taught = await off_loop(self._router, read_examples, Path(examples))
        else:
            taught = []
            for number, example in enumerate(examples, 1):
                with located(f"example {number}"):
                    taught.append(example_of(example))
        for piece in cut(taught, MAX_TAUGHT_EXAMPLES, MAX_EVENT_BYTES):
            await self._link.call(ops.Teach(self.name, piece))
        while wait and not await self._link.call(ops.AwaitLearning(self.name, MAX_WAIT_SECS)):
            pass
        return len(taught)

    @either
    async def pending(
        self, *, limit: int | None = None, cursor: str | None = None
    ) -> Page[PendingClassification]:
        """Returns the classifications that wait for review, oldest first."""
        return await read_page(self._link, ops.ListPending(self.name), limit, cursor)

    @either
    async def approve(
        self,
        fingerprint: str,
        *,
        path: GivenPath | None = None,
        axes: GivenAxes | None = None,
        reason: str | None = None,
    ) -> Written:
        """Approves a classification and adds its new nodes. `path` and `axes` correct it first."""
        ids = path_of(path) if path else None
        by_id = {id: dict(it) for id, it in (axes or {}).items()}
        return await self._link.call(
            ops.ReviewClassification(self.name, fingerprint, "approve", reason, ids, by_id)
        )

    @either
    async def reject(self, fingerprint: str, *, reason: str | None = None) -> Written:
        """Rejects a classification. If it had been approved, the caches forget it."""
        return await self._link.call(
            ops.ReviewClassification(self.name, fingerprint, "reject", reason)
        )

    @either
    async def review(
        self,
        reviewer: LanguageModel | Person | None = None,
        *,
        limit: int | None = None,
        dry_run: bool = False,
    ) -> list[Verdict]:
        """Has a model, by default this handle's, or a function decide on what is pending."""
        if not (reviewer := reviewer or self.model):
            raise InvalidRequest("there is no model: set graph_service_chat_model_url")
        return await consulting.review(self._router, self.name, reviewer, limit, dry_run)

    @either
    async def ledger(
        self,
        status: ReviewStatus | None = None,
        *,
        newest_first: bool = False,
        limit: int | None = None,
        cursor: str | None = None,
    ) -> Page[LedgerEntry]:
        """Returns the ledger's lines, or with `status` the messages whose last line has it."""
        request = ops.ReadLedger(self.name, status, newest_first)
        return await read_page(self._link, request, limit, cursor)

    @either
    async def tag(self, graph: str, id: str, path: GivenPath | None) -> Written:
        """Tags a node of any graph with a path. A path of None removes its tag."""
        found = [] if path is None else await tags.existing_path(self._router, self.name, path)
        return await tags.set_tag(self._router, self.name, graph, id, found)

    @either
    async def search(
        self,
        query: str = "",
        k: int = DEFAULT_HITS,
        *,
        path: GivenPath | None = None,
        graphs: Iterable[str] | None = None,
        **options: Unpack[Options],
    ) -> Hits:
        """Searches, preferring the nodes that are tagged near `path` or near the query's own
        path."""
        if path:
            ids = await tags.existing_path(self._router, self.name, path)
        else:
            found = await self._link.call(ops.Classify(self.name, query[:MAX_QUERY_CHARS]))
            ids = found.path if found.status == "approved" else []
        near = await self._link.call(ops.MeasureAffinity(self.name, ids[-1] if ids else None))
        bonuses = {id: near.graph_weight * share for id, share in near.ancestry.items()}
        subtree = Subtree(self.name, bonuses, near.bm25_weight)
        options = {"mode": "keywords", "neighbours": False, **options}
        hits = await find(self._router, graphs, query, k, options, subtree)
        if not ids:
            hits.notes.append("the query has no approved path, so no subtree was preferred")
        return hits

    @either
    async def merge(self, source: str, target: str) -> int:
        """Merges a node into another of its level. Returns how many tags were rewritten."""
        await self._link.call(ops.MergeTaxonomyNodes(self.name, source, target))
        return await tags.refresh_tags(self._router, self.name)

    @either
    async def remove(self, id: str) -> int:
        """Removes a node and all below it. Returns how many tags were cleared."""
        await self._link.call(ops.RemoveTaxonomyNode(self.name, id))
        return await tags.refresh_tags(self._router, self.name)

    @either
    async def pull(self, peer: "str | Taxonomy[Mode]", *, token: str | None = None) -> Synced:
        """Adds the nodes and approved classifications of a peer: a URL, or another handle."""
        if isinstance(peer, str):
            from ..fetching import in_own_loop  # a blocking program is spared asyncio

            contents = await in_own_loop(self._router, read_peer(peer, token))
        else:
            contents = await read_contents(peer._link, peer.name, "approved")
        return await adopt(self._router, self.name, contents, self._first_policy())

    @either
    async def import_folder(self, folder: File) -> Synced:
        """Adds the contents of an `.agentx/graph` folder."""
        contents = await off_loop(self._router, read_folder, Path(folder))
        return await adopt(self._router, self.name, contents, self._first_policy())

    @either
    async def export_folder(self, folder: File) -> dict[str, int]:
        """Writes AgentX's four files. Returns the numbers of nodes and of ledger lines."""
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
