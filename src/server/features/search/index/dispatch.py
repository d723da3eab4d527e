"""Carries out the daemon's requests."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import assert_never

import numpy as np
from msgspec import Raw

from .....shared.contracts import search as ops
from .....shared.contracts.events import DropNode
from .....shared.contracts.search import MAX_HITS_BYTES
from .....shared.errors import EpigraphError
from .....shared.limits import MIB
from .....shared.properties import pack
from ....graph.payloads import PAYLOADS
from ....runtime.search_rules import SearchRules
from .. import protocol
from ..vector_file import VectorFile
from .corpus import Corpus
from .hits import Filter, Hits
from .paging import Rankings
from .ranking.candidates import statistics_of
from .ranking.scores import Scores
from .replica import Replica
from .saving import SavedIndexes

_TEXTS_PER_ROUND = 256  # enough that the exchange costs little beside the embedding
_CHARS_PER_ROUND = 40_000  # about half a second of the model's work


class Index:
    """All the state of the index process."""

    def __init__(
        self, folder: Path, model: str | None, rules: SearchRules, memory_mb: float
    ) -> None:
        self._file = VectorFile(folder / protocol.VECTORS_FILE)
        self.corpus = Corpus(rules, self._file, model)
        self._saved = SavedIndexes(folder, self.corpus, rules)
        self._rankings = Rankings(self.corpus, memory_mb)
        self._unsaved: set[str] = set()
        self._sequence = 0

    def exchange(
        self, exchange: protocol.Exchange, attachments: Sequence[bytes] = ()
    ) -> protocol.Reply:
        if exchange.sequence != self._sequence:
            raise EpigraphError("its process ended")
        self._sequence += 1
        corpus = self.corpus
        for notice in exchange.notices:
            match notice:
                case protocol.Rescoped():
                    corpus.rescope(notice.scope, notice.added, notice.removed)
                case protocol.Unscoped():
                    corpus.scopes.pop(notice.scope, None)
                case protocol.Forgotten():
                    corpus.forget(notice.graph)
                    self._unsaved.discard(notice.graph)
        answer = Raw(pack(exchange.request and self.answer(exchange.request, attachments)))
        corpus.embeddings.flush()
        unembedded = corpus.embeddings.unembedded
        return protocol.Reply(answer, corpus.estimated_bytes, unembedded, bool(self._unsaved))

    def answer(self, request: protocol.IndexRequest, attachments: Sequence[bytes] = ()) -> object:
        corpus = self.corpus
        match request:
            case protocol.CallerRequest():
                return self._answer_caller(request)
            case protocol.Load():
                replica = self._saved.load(request.graph)
                return replica and self._advance(replica)
            case protocol.Copy():
                self._saved.delete(request.graph)
                corpus.copy(request.graph, attachments)
                return self._advance(corpus.replicas[request.graph], request.whole)
            case protocol.Advance():
                return self._apply(request)
            case protocol.SetTimes():
                if replica := corpus.replicas.get(request.graph):
                    corpus.set_times(replica, np.frombuffer(request.times))
                    self._note_unsaved(replica)
                return bool(replica and replica.undated)
            case protocol.Save():
                if self._unsaved:
                    self._saved.save(corpus.replicas[self._unsaved.pop()])
            case protocol.ListUnembedded():
                return self._unembedded(request.scope)
            case protocol.KeepVectors():
                self._keep(request)
            case protocol.DiscardVectors():
                return self._discard(request)
            case protocol.Erase():
                self._erase(request.graph, request.nodes)
            case protocol.Compacted():
                outdated = self._saved.delete_before(request.graph, request.horizon)
                if outdated and (replica := corpus.replicas.get(request.graph)):
                    replica.unsaved = len(replica.graph.slots)
                    self._note_unsaved(replica)
            case _:
                assert_never(request)
        return None

    def _apply(self, request: protocol.Advance) -> protocol.LogPosition:
        replica = self.corpus.replicas[request.graph]
        for event in request.events:
            self.corpus.apply(replica.name, event.changes, event.version, event.time)
            replica.graph.version, replica.graph.head = event.version, event.head
        return self._advance(replica, request.whole)

    def _advance(self, replica: Replica, whole: bool = True) -> protocol.LogPosition:
        self._unsaved.discard(replica.name)  # half of a commit must not be saved
        indexed = not self.corpus.index_some(replica)
        replica.is_whole = whole and indexed
        self._note_unsaved(replica)
        graph = replica.graph
        return protocol.LogPosition(graph.version, graph.head, indexed, replica.undated)

    def _note_unsaved(self, replica: Replica) -> None:
        if replica.is_whole and self._saved.is_due(replica):
            self._unsaved.add(replica.name)

    def _erase(self, name: str, nodes: set[str] | None) -> None:
        if replica := self.corpus.replicas.get(name):
            graph, dropped = replica.graph, [*map(DropNode, nodes or ())]
            self.corpus.apply(name, dropped, graph.version + 1, 0)
            replica.unsaved = len(graph.slots)
            self._advance(replica)
        PAYLOADS.clear()
        self.corpus.keywords.forget_words()
        self.corpus.embeddings.forget_tokens()
        self.corpus.embeddings.flush()
        self._rankings.erase(name, nodes)
        self._saved.delete(name)
        self._file.erase(name, nodes)

    def _answer_caller(self, caller: protocol.CallerRequest) -> object:
        corpus, request = self.corpus, caller.request
        if isinstance(request, ops.CountTerms):
            return statistics_of(corpus, caller.scope, request.text)
        if isinstance(request, ops.Gather):
            return self._rankings.first_page(caller, request)
        if isinstance(request, ops.GatherMore):
            return self._rankings.later_page(caller, request)
        filter = Filter(corpus, corpus.selection(caller.scope), request.query)
        scores = Scores(corpus, caller, request.query, request.k, filter.mask)
        chosen = Hits(corpus, scores, filter)
        hits, size = [], 0
        for match in chosen.best(request.k):
            if size > MAX_HITS_BYTES:
                scores.coverage.notes.append(f"the hits end at {MAX_HITS_BYTES // MIB} MiB")
                break
            size += len(match.replica.graph.packed[match.slot])
            hits.append(chosen.describe(match))
        return ops.Found(hits, scores.coverage)

    def _unembedded(self, scope: int | None) -> list[protocol.PendingPassage]:
        """Returns the next passages to embed, the latest written first."""
        corpus, embeddings = self.corpus, self.corpus.embeddings
        if scope is None:
            waiting = embeddings.backlog()
        else:
            waiting = corpus.selection(scope).waiting
            embeddings.want(corpus.scopes[scope], waiting)
        located = ((doc, corpus.locate(doc)) for doc in map(int, waiting[::-1]))
        ready = dict(islice((it for it in located if it[1][0].is_whole), _TEXTS_PER_ROUND))
        texts, size = [], 0
        for text in islice(embeddings.lacking(ready), _TEXTS_PER_ROUND):
            texts.append(text)
            if (size := size + len(text.text)) > _CHARS_PER_ROUND:
                break
        return texts

    def _keep(self, made: protocol.KeepVectors) -> None:
        """Stores new vectors, except for nodes that have been changed or purged meanwhile."""
        corpus, current = self.corpus, []
        for text, encoding in zip(made.texts, made.encodings, strict=True):
            replica = corpus.replicas.get(text.graph)
            doc = replica.doc_of(text.id) if replica else 0
            if replica and doc and corpus.documents["version"][doc] == text.version:
                current.append((doc, text, encoding))
                replica.unsaved += 1
                self._note_unsaved(replica)
        corpus.embeddings.keep(current)
        corpus.changed()

    def _discard(self, request: protocol.DiscardVectors) -> int:
        corpus = self.corpus
        discarded = corpus.embeddings.stored(corpus.scopes[request.scope], request.current_too)
        for name in discarded:
            self._saved.delete(name)
            corpus.embeddings.discard(corpus.replicas[name])
        corpus.changed()
        self._unembedded(request.scope)  # this marks the graphs to be embedded again
        return len(discarded)
