"""Brings a graph into step with a collection of documents.

A run has three steps: read the files that changed, rename the documents whose files were moved,
and write everything else as one atomic batch. A passage whose text is unchanged keeps its node,
and so its vector, its history, and the properties and edges that users gave it.
`shared/documents.py` shows how the nodes are stored.
"""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from hashlib import sha256
from itertools import count
from typing import NamedTuple

from ...shared.contracts import events
from ...shared.contracts import graphs as ops
from ...shared.contracts.history import SupersedeNode
from ...shared.contracts.records import Node
from ...shared.documents import CONTAINS, DOCUMENT_PREFIX, LINKS_TO, Ingested
from ...shared.errors import InvalidRequest
from ...shared.limits import MAX_ID_CHARS, MAX_PAGE_ITEMS
from ...shared.parts import part_id
from ...shared.properties import Properties, pack
from ...shared.taxonomy import well_formed
from ...shared.times import stored_time
from ..api.batch import stage
from ..api.off_loop import off_loop
from ..api.streams import read_page
from ..net.router import Router
from .collection import Collection
from .links import LinkResolver, ResolvedLinks, aliases_in
from .passages import Document, Link, Passage, field_named
from .readers import is_code, may_have_links, read_document

_READERS_VERSION = b"2"  # it is part of each digest, so that a new version reads every file again
_MAX_SOURCE_CHARS = MAX_ID_CHARS - 64  # a source is part of its passages' ids
_RENAME_SIMILARITY = 0.5  # the share of its text that a file keeps if it counts as renamed
_MAX_HOLDERS = 64  # of one text, to compare; boilerplate may be in thousands of files
_READS_AT_ONCE = 32
_DATE_FIELDS = ("at", "date", "created")
# Epigraph gives these properties a meaning, so front matter does not set them.
_RESERVED = {"type", "title", "source", "digest", "front_matter", "broken_links"}
_RESERVED |= {"at", "until", "replaced_by", "labels", "pinned"}


class _File(NamedTuple):
    digest: str
    document: Document


async def ingest(
    router: Router,
    graph: str,
    collection: Collection,
    on_progress: Callable[[float], None] | None,
    cause: str | None,
) -> Ingested:
    """Adds, changes, renames and removes the graph's documents to match the collection."""
    run = _Run(router, graph, collection, cause)
    await run.load()
    for done, source in enumerate(collection.readers):
        if on_progress:
            on_progress(done / len(collection.readers))
        await off_loop(router, run.read, source)
    if len(run.report.failed) == len(collection.readers) > 0:
        raise InvalidRequest(run.report.skipped[0])
    await run.rename_moved_files()
    report = await run.write()
    if on_progress:
        on_progress(1)
    return report


class _Run:
    def __init__(
        self, router: Router, graph: str, collection: Collection, cause: str | None
    ) -> None:
        self.report = Ingested()
        self._router, self._graph, self._cause = router, graph, cause
        self._collection = collection
        self._link = router.route(graph)
        self._stored: dict[str, Node] = {}  # the graph's documents, by source
        self._changed: dict[str, _File] = {}  # the files that are new or differ, by source
        self._unchanged: list[str] = []
        self._gone: set[str] = set()
        self._renamed: set[str] = set()
        # The properties of each stored LINKS_TO edge, by its source and then its target.
        self._stored_links: dict[str, dict[str, Properties]] = defaultdict(dict)
        self._node_edits: list[events.Edit] = []
        self._edge_edits: list[events.Edit] = []  # they come last, as an edge needs both its ends

    async def load(self) -> None:
        request = ops.ScanNodes(self._graph, DOCUMENT_PREFIX, limit=MAX_PAGE_ITEMS)
        nodes = await read_page(self._link, request, None)
        self._stored = {
            node.id.removeprefix(DOCUMENT_PREFIX): node
            for node in nodes
            if node.properties.get("type") == "Document"
        }

    def read(self, source: str) -> None:
        """Reads one file, and parses it if it differs from the stored document."""
        stored = self._stored[source].properties if source in self._stored else {}
        try:
            if len(source) > _MAX_SOURCE_CHARS or well_formed(source) != source:
                raise ValueError(
                    f"its path is not UTF-8, or is over {_MAX_SOURCE_CHARS} characters"
                )
            content = self._collection.readers[source]()
            data = well_formed(content).encode() if isinstance(content, str) else content
            digest = sha256(_READERS_VERSION + data).hexdigest()[:32]
            if (stored.get("digest"), stored.get("source")) == (digest, source):
                self._unchanged.append(source)
            else:
                self._changed[source] = _File(digest, read_document(source, content))
        except (ValueError, OSError, RuntimeError) as error:  # the last is from a loop of links
            reason = getattr(error, "strerror", None) or error
            self.report.failed.append(well_formed(source))
            self.report.skipped.append(well_formed(f"{source}: {reason}"))

    async def rename_moved_files(self) -> None:
        """Renames each document that is gone to the new file that has most of its text."""
        absent = self._stored.keys() - self._collection.readers.keys()
        self._gone = await off_loop(self._router, set, filter(self._collection.is_gone, absent))
        new = {source: it for source, it in self._changed.items() if source not in self._stored}
        if not new:
            return
        # A file that is still there was not moved: an ignore file now excludes it.
        moved = [source for source in sorted(self._gone) if not self._collection.exists(source)]
        texts = {
            source: {str(it.properties.get("text")) for it in await self._stored_passages(source)}
            for source in moved
        }
        for old, source in await off_loop(self._router, _find_renames, texts, new):
            ids = DOCUMENT_PREFIX + old, DOCUMENT_PREFIX + source
            await self._link.call(SupersedeNode(self._graph, *ids), self._cause)
            self._gone.remove(old)
            self._renamed.add(source)
        if self._renamed:
            await self.load()

    async def write(self) -> Ingested:
        """Writes all the changes in one batch, and returns the report."""
        resolver = await off_loop(self._router, self._resolver)
        to_link = {source: file.document for source, file in self._changed.items()}
        if self._gone or self._renamed or any(map(self._changes_names, self._changed)):
            to_link |= await off_loop(self._router, self._parse_unchanged)
        for source, document in to_link.items():
            links = await off_loop(self._router, resolver.resolve_all, source, document)
            id = DOCUMENT_PREFIX + source
            if source in self._stored:
                await self._load_links([id])
            if source in self._changed or self._links_differ(self._stored[source], links):
                old = await self._stored_passages(source) if source in self._stored else []
                if links.of_document or self._stored_links[id]:  # it has all its passages' links
                    await self._load_links([passage.id for passage in old])
                await off_loop(self._router, self._put_document, source, document, links, old)
            self._report_broken(source, links.broken)
        for source in self._unchanged:
            if source not in to_link:
                self._report_broken(source, self._stored[source].properties.get("broken_links", []))
        if self._changed:
            for source in sorted(
                self._stored.keys() - self._collection.readers.keys() - self._gone
            ):
                await self._mend_links(source, resolver)
        removals = [events.DropNode(DOCUMENT_PREFIX + source) for source in sorted(self._gone)]
        edits = [*self._node_edits, *self._edge_edits, *removals]
        upload, parts, last = await stage(self._link, self._graph, edits)
        request = ops.ApplyBatch(self._graph, last, None, upload, parts)
        return self._finished_report((await self._link.call(request, self._cause)).version)

    def _finished_report(self, version: int) -> Ingested:
        report = self.report
        report.version, report.unchanged = version, len(self._unchanged)
        report.removed, report.renamed = len(self._gone), len(self._renamed)
        report.added = len(self._changed.keys() - self._stored.keys())
        report.changed = len(self._changed) - report.added - report.renamed
        left_out = self._collection.left_out.items()
        report.skipped += [well_formed(f"{source}: {reason}") for source, reason in left_out]
        report.broken_links.sort()
        return report

    def _report_broken(self, source: str, links: Iterable[str]) -> None:
        self.report.broken_links += [f"{source}: {link}" for link in links]

    def _links_differ(self, document: Node, links: ResolvedLinks) -> bool:
        broken = document.properties.get("broken_links", [])
        return (broken, {*self._stored_links[document.id]}) != (links.broken, links.of_document)

    def _resolver(self) -> LinkResolver:
        aliases = {
            source: _stored_aliases(node)
            for source, node in self._stored.items()
            if source not in self._gone
        }
        aliases |= {source: self._new_aliases(source) for source in self._changed}
        return LinkResolver(self._collection, aliases)

    def _changes_names(self, source: str) -> bool:
        """Returns whether this changed file can make other files' links lead elsewhere."""
        stored, aliases = self._stored.get(source), self._new_aliases(source)
        return not stored or _stored_aliases(stored) != aliases

    def _new_aliases(self, source: str) -> list[str]:
        return aliases_in(self._changed[source].document.front_matter)

    def _parse_unchanged(self) -> dict[str, Document]:
        documents = {}
        for source in filter(may_have_links, self._unchanged):
            try:
                documents[source] = read_document(source, self._collection.readers[source]())
            except (ValueError, OSError):
                continue  # it has changed since it was read, and the next run will see that
        return documents

    async def _stored_passages(self, source: str) -> list[Node]:
        where, owner = pack({"type": "Passage"}), DOCUMENT_PREFIX + source
        request = ops.ListNodes(self._graph, where, MAX_PAGE_ITEMS, part_of=owner)
        return await read_page(self._link, request, None)

    async def _load_links(self, ids: list[str]) -> None:
        """Reads the links that start at these documents or passages."""
        where = pack({"type": LINKS_TO})

        async def load(id: str) -> None:
            request = ops.ListEdges(self._graph, id, where=where, limit=MAX_PAGE_ITEMS)
            for edge in await read_page(self._link, request, None):
                if edge.target.startswith(DOCUMENT_PREFIX) and not edge.key:
                    self._stored_links[id][edge.target] = edge.properties

        for start in range(0, len(ids), _READS_AT_ONCE):
            await self._router.gather([*map(load, ids[start : start + _READS_AT_ONCE])])

    def _put_document(
        self, source: str, document: Document, links: ResolvedLinks, old_passages: list[Node]
    ) -> None:
        id, stored = DOCUMENT_PREFIX + source, self._stored.get(source)
        before = stored.properties if stored else {}
        digest = self._changed[source].digest if source in self._changed else before["digest"]
        properties = _document_properties(source, document) | {"digest": digest}
        if links.broken:
            properties["broken_links"] = links.broken
        # What an earlier run wrote goes if the file no longer gives it. Users' additions stay.
        ours = {*before.get("front_matter", {})} - _RESERVED | {"front_matter", "broken_links"}
        dated = {"at"} if _date_of(before.get("source", ""), before.get("front_matter", {})) else ()
        self._node_edits.append(events.ExpectNode(id, stored.version if stored else 0))
        self._put_node(id, properties, stored, {*ours, *dated})
        self._put_links(id, links.of_document)
        shared = {key: properties[key] for key in ("source", "at") if key in properties}
        unused = {node.id: node for node in old_passages}
        ids = _passage_ids(id, document.passages, old_passages)
        for part, passage, targets in zip(ids, document.passages, links.of_passages, strict=True):
            if part not in unused:
                self._edge_edits.append(events.PutEdge(id, part, pack({"type": CONTAINS})))
                self.report.passages += 1
            own = {"type": "Passage", "heading": passage.heading, "text": passage.text}
            position = {"line": passage.line} | ({"page": passage.page} if passage.page else {})
            self._put_node(part, own | shared | position, unused.pop(part, None), {*dated})
            self._put_links(part, targets)
        self._node_edits += map(events.DropNode, unused)

    def _put_node(self, id: str, properties: Properties, old: Node | None, ours: set[str]) -> None:
        """Sets a node's properties, and removes those of `ours` that are not among them."""
        if old is None:
            self._node_edits.append(events.PutNode(id, pack(properties)))
            return
        unset = tuple(sorted((ours & old.properties.keys()) - properties.keys()))
        if unset or old.properties | properties != old.properties:
            self._node_edits.append(events.MergeNode(id, pack(properties), unset))

    def _put_links(self, id: str, targets: set[str]) -> None:
        stored = self._stored_links.get(id, {})
        for target in sorted(targets - stored.keys()):
            self._edge_edits.append(events.PutEdge(id, target, pack({"type": LINKS_TO})))
        for target in sorted(stored.keys() - targets):
            if len(stored[target]) == 1:  # an edge with more properties than its type is a user's
                self._edge_edits.append(events.DropEdge(id, target, LINKS_TO, ""))

    async def _mend_links(self, source: str, resolver: LinkResolver) -> None:
        """Links a document that is not part of this run to the new ones that it was missing."""
        node, broken = self._stored[source], []
        for text in node.properties.get("broken_links", ()):
            if (target := resolver.resolve(source, Link.parse(text))) in self._changed:
                await self._load_links([node.id])
                self._put_links(
                    node.id, {*self._stored_links[node.id], f"{DOCUMENT_PREFIX}{target}"}
                )
            else:
                broken.append(text)
        self._put_node(node.id, {"broken_links": broken} if broken else {}, node, {"broken_links"})


def _document_properties(source: str, document: Document) -> Properties:
    name = posixpath.basename(source)
    title = document.title or (name if is_code(name) else posixpath.splitext(name)[0])
    properties: Properties = {"type": "Document", "title": title, "source": source}
    if fields := document.front_matter:
        properties |= {key: value for key, value in fields.items() if key not in _RESERVED}
        properties["front_matter"] = fields
    if at := _date_of(source, fields):
        properties["at"] = at
    return properties


def _date_of(source: str, front_matter: Properties) -> datetime | None:
    """Returns the date in a document's front matter, or else at the start of its file's name."""
    in_name = posixpath.basename(source)[:10].replace("_", "-")  # Logseq writes 2025_04_02.md
    candidates = [*(field_named(front_matter, name) for name in _DATE_FIELDS), in_name]
    return next(filter(None, map(stored_time, candidates)), None)


def _stored_aliases(document: Node) -> list[str]:
    return aliases_in(document.properties.get("front_matter") or {})


def _passage_ids(document: str, passages: list[Passage], stored: list[Node]) -> Iterator[str]:
    """Yields an id for each passage: that of a stored one with the same text, or a new one.

    One with the same heading is preferred, so equal passages of two sections do not swap nodes.
    """
    by_content: dict[tuple[str, str], list[str]] = defaultdict(list)
    for node in sorted(stored, key=lambda it: it.properties.get("line") or 0, reverse=True):
        content = str(node.properties.get("text")), node.properties.get("heading", "")
        by_content[content].append(node.id)
    same = [(by_content.get((it.text, it.heading)) or [""]).pop() for it in passages]
    by_text: dict[str, list[str]] = defaultdict(list)
    for (text, _), ids in by_content.items():
        by_text[text] += ids
    taken = {node.id for node in stored}
    numbers: dict[str, Iterator[int]] = defaultdict(lambda: count(1))
    for passage, id in zip(passages, same, strict=True):
        if id := id or (by_text.get(passage.text) or [""]).pop():
            yield id
            continue
        hash = sha256(pack([passage.heading, passage.text])).hexdigest()[:12]
        names = (hash if number == 1 else f"{hash}-{number}" for number in numbers[hash])
        yield next(it for name in names if (it := part_id(document, name)) not in taken)


def _find_renames(gone: dict[str, set[str]], new: dict[str, _File]) -> Iterator[tuple[str, str]]:
    """Yields pairs of a document that is gone and the new file that it became, the most alike
    first. `gone` has the texts of each one's passages."""
    holders: dict[str, list[str]] = defaultdict(list)
    for old, texts in gone.items():
        for text in texts or {""}:
            holders[text].append(old)
    sizes = {old: sum(map(len, texts)) or 1 for old, texts in gone.items()}
    pairs = []
    for source, file in new.items():
        texts = {passage.text for passage in file.document.passages} or {""}
        shared = Counter[str]()
        for text in texts:
            shared.update(dict.fromkeys(holders.get(text, [])[:_MAX_HOLDERS], len(text) or 1))
        for old, chars in shared.items():
            if chars >= _RENAME_SIMILARITY * sizes[old]:
                likeness = chars / max(sizes[old], sum(map(len, texts)))
                has_same_name = posixpath.basename(old) == posixpath.basename(source)
                pairs.append((likeness, has_same_name, old, source))
    paired: set[str] = set()
    for *_, old, source in sorted(pairs, reverse=True):
        if paired.isdisjoint((old, source)):
            paired |= {old, source}
            yield old, source
