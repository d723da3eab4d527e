"""Saves a large graph's share of the index to a file, which is far quicker to load than to make.

The file is derived data, so no fault of it reaches a caller. It is replaced whole, and its
archive has a checksum for each array. One that is damaged or is of another version is deleted.
"""

import logging
from contextlib import suppress
from pathlib import Path

import numpy as np

from .....shared.properties import pack
from .....shared.version import VERSION
from ....graph import snapshot
from ....runtime.search_rules import SearchRules
from ..protocol import saved_index
from .columns import Columns
from .corpus import Corpus
from .keywords import Segment
from .replica import Replica

logger = logging.getLogger(__name__)

_FORMAT = 2  # of the arrays, and of how text becomes terms and passages
_SMALL_BYTES = 300_000  # about 1,000 nodes; indexing them is quicker than starting a process
_UNSAVED_SHARE = 8  # a graph is saved again once an eighth of it has changed


class SavedIndexes:
    def __init__(self, folder: Path, corpus: Corpus, rules: SearchRules) -> None:
        self._folder = folder
        self._corpus = corpus
        self._made_with = pack((VERSION, _FORMAT, corpus.embeddings.model, rules))

    def is_due(self, replica: Replica) -> bool:
        """Returns whether a graph is large enough, and has changed enough, to be saved."""
        graph = replica.graph
        is_large = graph.live_bytes > _SMALL_BYTES
        return is_large and replica.unsaved * _UNSAVED_SHARE > len(graph.slots)

    def save(self, replica: Replica) -> None:
        file = saved_index(self._folder, replica.name)
        replica.unsaved = 0
        try:
            with _draft(file).open("wb") as draft:
                np.savez(draft, **self._arrays(replica))  # type: ignore[arg-type]
            _draft(file).replace(file)
        except OSError as error:
            logger.warning("cannot save the search index of %r: %s", replica.name, error)
            _draft(file).unlink(missing_ok=True)

    def load(self, name: str) -> Replica | None:
        try:
            with np.load(saved_index(self._folder, name)) as file:
                arrays = dict(file)
            if arrays["made_with"].tobytes() == self._made_with:
                return self._restore(name, arrays)
        except FileNotFoundError:
            pass  # a purge has just deleted it
        except Exception as error:  # an archive can be damaged in more ways than one can list
            logger.warning("the saved search index of %r will be made again: %r", name, error)
            self._corpus.forget(name)
        self.delete(name)
        return None

    def delete(self, name: str) -> None:
        file = saved_index(self._folder, name)
        file.unlink(missing_ok=True)
        _draft(file).unlink(missing_ok=True)

    def delete_before(self, name: str, version: int) -> bool:
        """Deletes a graph's file if it is older than `version`. Returns whether there is none."""
        with suppress(Exception), np.load(saved_index(self._folder, name)) as file:
            if file["version"] >= version:
                return False
        self.delete(name)
        return True

    def _arrays(self, replica: Replica) -> Columns:
        corpus = self._corpus
        docs = np.sort(replica.doc_numbers[replica.doc_numbers != 0])
        numbers = corpus.numbering(docs)
        documents = corpus.documents.take(docs)
        # A snapshot leaves out the empty slots.
        slots = np.fromiter(replica.graph.slots.values(), np.int32)
        documents["slot"] = slots.searchsorted(documents["slot"])
        groups = {"documents": documents, "keywords": corpus.keywords.export(numbers)._asdict()}
        for kind, vectors in (("given", corpus.given), ("model", corpus.embeddings.vectors)):
            groups |= {f"{kind}{at}": it for at, it in enumerate(vectors.export(numbers))}
        parts = [*snapshot.dump(replica.graph)]
        return {f"{group}.{key}": it for group in groups for key, it in groups[group].items()} | {
            "made_with": np.frombuffer(self._made_with, np.uint8),
            "version": np.array(replica.graph.version),
            "snapshot": np.frombuffer(b"".join(parts), np.uint8),
            "snapshot_ends": np.cumsum([*map(len, parts)]),
        }

    def _restore(self, name: str, arrays: Columns) -> Replica:
        corpus, embeddings = self._corpus, self._corpus.embeddings
        groups: dict[str, Columns] = {}
        for key, array in arrays.items():
            group, _, column = key.partition(".")
            groups.setdefault(group, {})[column] = array
        parts = np.split(arrays["snapshot"], arrays["snapshot_ends"][:-1])
        replica = corpus.open(name, [part.tobytes() for part in parts])
        documents, offset = groups["documents"], len(corpus.documents) - 1
        docs = np.arange(len(documents["slot"])) + offset + 1
        corpus.documents.extend(len(docs), documents | {"graph": replica.number})
        replica.doc_numbers[documents["slot"]] = docs
        replica.undated = bool(np.isnan(documents["time"]).any())
        corpus.keywords.restore(Segment(**groups["keywords"]), offset)
        for group, columns in groups.items():
            if group.startswith(("given", "model")):
                vectors = corpus.given if group.startswith("given") else embeddings.vectors
                vectors.restore(columns | {"doc": columns["doc"] + offset})
        if embeddings.is_usable(replica):  # it may have been embedded further since
            waiting = documents["slot"][documents["waiting"]].tolist()
            read = {replica.docs[slot]: replica.document(slot) for slot in waiting}
            embeddings.add(replica, {doc: it for doc, it in read.items() if it})
        elif "model0" in groups:
            raise ValueError("its vectors have been discarded")
        return replica


def _draft(file: Path) -> Path:
    return file.with_suffix(".new")
