"""A taxonomy handle's messages: classifying, teaching and reviewing them."""

import os
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from time import monotonic

from ...shared.contracts import taxonomy as ops
from ...shared.contracts.records import Written
from ...shared.contracts.taxonomy_records import (
    Classification,
    LedgerEntry,
    PendingClassification,
    ReviewStatus,
)
from ...shared.errors import InvalidRequest, LimitExceeded
from ...shared.limits import (
    MAX_CLASSIFIED_CHARS,
    MAX_EVENT_BYTES,
    MAX_TAUGHT_EXAMPLES,
    MAX_WAIT_SECS,
)
from ...shared.settings import load_settings
from ...shared.slicing import cut
from ...shared.taxonomy import well_formed
from ..chat import LanguageModel
from ..net.router import Router
from ..taxonomy import consulting
from ..taxonomy.consulting import Person, Verdict
from ..taxonomy.examples import GivenExample, GivenPath, example_of, path_of, read_examples
from ..taxonomy.parsing import located
from .elements import GraphHandle
from .modes import Mode, either
from .off_loop import off_loop
from .streams import Page, read_page

File = str | os.PathLike[str]
GivenAxes = Mapping[str, Mapping[str, str]]


class Classifying(GraphHandle[Mode]):
    def __init__(self, router: Router, name: str, model: LanguageModel | None = None) -> None:
        super().__init__(router, name)
        self._given_model = model

    @cached_property
    def model(self) -> LanguageModel | None:
        """The one that it was given, or else that of the settings."""
        return self._given_model or LanguageModel.from_settings(load_settings())

    @either
    async def classify(
        self,
        text: str,
        *,
        channel: str | None = None,
        sender: str | None = None,
        ask_model: bool = True,
    ) -> Classification:
        """From the exact cache, the similarity cache, the model, or else keywords."""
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
        """Hand in the answer of a model that the caller asked itself. The policy judges it."""
        given = {"text": text, "path": path, "axes": axes, "channel": channel, "sender": sender}
        with located("the proposal"):
            example = example_of(given)
        return await self._link.call(ops.ProposePath(self.name, example, confidence))

    @either
    async def teach(self, examples: Iterable[GivenExample] | File, *, wait: bool = True) -> int:
        """Approve `(text, path)` pairs, `Example`s or a file of them. Returns their number.

        With `wait`, the similarity cache has learned them when it returns."""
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


class Reviewing(Classifying[Mode]):
    @either
    async def pending(
        self, *, limit: int | None = None, cursor: str | None = None
    ) -> Page[PendingClassification]:
        """What waits for review, oldest first."""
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
        """Add its new nodes and cache it. `path` and `axes` correct what was proposed."""
        ids = path_of(path) if path else None
        by_id = {id: dict(it) for id, it in (axes or {}).items()}
        return await self._link.call(
            ops.ReviewClassification(self.name, fingerprint, "approve", reason, ids, by_id)
        )

    @either
    async def reject(self, fingerprint: str, *, reason: str | None = None) -> Written:
        """One that was approved leaves the caches."""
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
        """Put what is pending to a model, by default this handle's, or to a function."""
        if not (reviewer := reviewer or self.model):
            raise InvalidRequest("there is no model: set graph_service_taxonomy_model_url")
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
        """Every line, or with `status` each message's last line if it has that."""
        request = ops.ReadLedger(self.name, status, newest_first)
        return await read_page(self._link, request, limit, cursor)
