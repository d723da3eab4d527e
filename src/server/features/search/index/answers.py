"""Applies the daemon's updates and answers its questions."""

from itertools import islice, repeat
from pathlib import Path
from typing import assert_never

import numpy as np
from msgspec import Raw

from .....shared.contracts import search as ops
from .....shared.errors import EpigraphError
from .....shared.limits import MAX_HITS_BYTES, MIB
from .....shared.properties import pack, unopened
from ....graph.payloads import PAYLOADS
from .. import messages as said
from .corpus import Corpus
from .meanings import Meanings
from .ordering import Filter
from .rankings import Rankings
from .scoring import score, statistics_of
from .vector_file import VectorFile

_TEXTS_PER_ROUND = 64  # sorted by length, so that each of the model's runs pads little


class Index:
    def __init__(self, file: Path, model: str | None) -> None:
        self._file = VectorFile(file)
        self._meanings = Meanings(self._file, model)
        self._corpus = Corpus(self._meanings)
        self._rankings = Rankings(self._corpus)
        self._sequence = 0

    def exchange(self, exchange: said.Exchange) -> said.Reply:
        if exchange.sequence != self._sequence:
            raise EpigraphError("its process ended")
        self._sequence += 1
        for update in exchange.updates:
            self._apply(update)
        self._meanings.save()
        answer = Raw(pack(exchange.question and self._answer(exchange.question)))
        return said.Reply(answer, self._corpus.estimated_bytes, self._meanings.unembedded)

    def _apply(self, update: said.Update) -> None:
        corpus = self._corpus
        match update:
            case said.Changed():
                corpus.apply(update.graph, update.changes, repeat(update.version), update.time)
            case said.Copied():
                corpus.apply(update.graph, update.changes, update.versions, np.nan)
            case said.CopyEnded():
                self._meanings.drop_strays(corpus.open(update.graph))
            case said.Dated():
                corpus.date(update.graph, np.frombuffer(update.times))
            case said.Forgotten():
                corpus.forget(update.graph)
            case said.Rescoped():
                corpus.rescope(update.scope, update.added, update.removed)
            case said.Unscoped():
                corpus.scopes.pop(update.scope, None)
            case _:
                assert_never(update)

    def _answer(self, question: said.Question) -> object:
        match question:
            case said.Ask():
                return self._answer_caller(question)
            case said.ListUnembedded():
                return self._unembedded(question.scope)
            case said.KeepVectors():
                self._keep(question)
            case said.DiscardVectors():
                scope = self._corpus.scopes[question.scope]
                discarded = self._meanings.stored(scope, question.current_too)
                for name in discarded:
                    self._corpus.embed_again(name)
                self._unembedded(question.scope)  # which sets the embedding going
                return len(discarded)
            case said.Erase():
                PAYLOADS.clear()
                self._rankings.erase(question.graph, question.nodes)
                self._file.erase(question.graph, question.nodes)
            case _:
                assert_never(question)
        return None

    def _answer_caller(self, ask: said.Ask) -> object:
        corpus, request = self._corpus, ask.request
        if isinstance(request, ops.CountTerms):
            return statistics_of(corpus, ask.scope, request.text)
        if isinstance(request, ops.Gather):
            return self._rankings.first_page(ask, request)
        if isinstance(request, ops.GatherMore):
            return self._rankings.later_page(ask, request)
        selection = corpus.selection(ask.scope)
        scores, coverage = score(corpus, ask, request.query)
        hits, size = [], 0
        ranked = Filter(corpus, request.query).hits(selection, scores, request.k)
        for replica, slot, found in islice(ranked, request.k):
            if size > MAX_HITS_BYTES:
                coverage.notes.append(f"the hits end at {MAX_HITS_BYTES // MIB} MiB")
                break
            graph = replica.graph
            size += len(packed := graph.packed[slot])
            hits.append(
                ops.Hit(
                    replica.name, graph.ids[slot], found, unopened(packed), graph.versions[slot]
                )
            )
        return ops.Found(hits, coverage)

    def _unembedded(self, scope: int | None) -> list[said.Text]:
        corpus = self._corpus
        if scope is None:
            waiting = self._meanings.backlog()
        else:
            docs = corpus.selection(scope).docs
            waiting = self._meanings.want(corpus.scopes[scope], corpus.numbers(scope), docs)
        texts = [
            said.Text(replica.name, replica.graph.ids[slot], document.text)
            for replica, slot in map(corpus.locate, waiting[-_TEXTS_PER_ROUND:].tolist())
            if (document := replica.document(slot))
        ]
        return sorted(texts, key=lambda text: len(text.text))

    def _keep(self, made: said.KeepVectors) -> None:
        """Only where the node still has that text: it may have been changed or purged since."""
        current = {}
        for text, vector in zip(made.texts, made.vectors, strict=True):
            replica = self._corpus.replicas.get(text.graph)
            if replica and (doc := replica.doc_of(text.id)):
                document = replica.document(replica.graph.slots[text.id])
                if document and document.text == text.text:
                    current[doc] = text.graph, text.id, text.text, vector
        self._meanings.keep(current)
