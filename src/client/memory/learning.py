"""Facts from a conversation, with one question to a chat model for each message.

A reply is data. It can add facts about names that the model was shown, and end facts that it was
shown about those names. Everything else in it is dropped.
"""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from hashlib import sha256
from time import monotonic
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from ...shared.contracts import memory as ops
from ...shared.contracts.events import EnsureNode, MergeNode
from ...shared.contracts.graphs import ApplyBatch
from ...shared.contracts.search import MAX_QUERY_CHARS
from ...shared.errors import InvalidRequest
from ...shared.install import require_full_package
from ...shared.limits import MAX_NAME_CHARS
from ...shared.properties import pack
from ...shared.taxonomy import well_formed
from ...shared.times import parse_time
from ..api.streams import read_page
from ..chat import UNTRUSTED, LanguageModel, ModelFailed, Prompt, object_schema
from ..net.router import Router
from ..search.hits import find
from .turns import ReadMessage

_EARLIER_MESSAGES = 4  # enough to tell what "it" and "yes" mean
_EARLIER_CHARS = 1000  # of each
_KNOWN_FACTS = 12  # that resemble the message, and as many about its speaker
_MAX_FACTS = 16  # from one answer
_BYTES_PER_FACT = 16  # as in "I live in Rome, "
_THE_SPEAKER = ("", "i", "me", "my", "user", "the user", "speaker")

_INSTRUCTIONS = f"""You keep the long-term memory of an assistant. {UNTRUSTED}
List the lasting facts that `message` states. `speaker` said it on `date`. `earlier` is context.
Greetings, questions and guesses hold no facts. Each fact has:
- `subject`: the name of whom or what it is about. For "I", that is `speaker`.
- `text`: one short sentence that names the subject and is clear on its own.
- `entities`: the other people, places and things that it names.
- `since`: the day that it became true, as YYYY-MM-DD, if the message tells. Otherwise null.
- `ends`: the numbers of the facts in `known` that it makes untrue.
Reply with one JSON object and nothing else. Its `facts` is the list, which may be empty."""


class _Passage(NamedTuple):
    """A message, or a piece of a long one."""

    speaker: str
    text: str
    at: datetime | None
    source: str | None
    is_context: bool
    """Whether it is only shown to the model along with later messages."""


class _Extracted(Struct):
    """A fact as the model gives it."""

    text: str
    subject: str | None = None
    entities: list[str] | None = None
    since: str | None = None
    ends: list[int] | None = None


async def learn(
    router: Router,
    graph: str,
    messages: Iterable[ReadMessage],
    at: datetime | None,
    model: LanguageModel,
    cause: str | None,
) -> list[ops.Remembered]:
    """Asks the model about each message of a person, and remembers the facts that it finds."""
    conversation = [*_pieces(messages, at)]
    # A caller who may not write is refused before anything goes to the model.
    await router.call(ApplyBatch(graph, []))
    learned = []
    for position, (number, said) in enumerate(conversation):
        if said.is_context:
            continue
        earlier = [it for _, it in conversation[max(position - _EARLIER_MESSAGES, 0) : position]]
        known = await _known_facts(router, graph, said)
        prompt = _prompt(said, earlier, known)
        try:
            facts = _facts_in(await model.ask(router, prompt, monotonic() + model.timeout))
        except ModelFailed as error:
            kept = "; the messages before it are learned" if number > 1 else ""
            raise ModelFailed(f"message {number}: {error}{kept}") from None
        shown = [said.text, *(f"{it.speaker}: {it.text}" for it in earlier)]
        requests = [*_requests(graph, facts, said, "\n".join(shown), known)]
        source = said.source or (await _store(router, graph, said, cause) if requests else None)
        for request in requests:
            request.source = source
            learned.append(await router.call(request, cause))
    return learned


def _pieces(messages: Iterable[ReadMessage], at: datetime | None) -> Iterator[tuple[int, _Passage]]:
    """Cuts long messages into passages, and yields each with its message's number."""
    require_full_package("learning from a conversation")
    from semantic_text_splitter import TextSplitter

    splitter = TextSplitter(MAX_QUERY_CHARS)
    for number, (turn, source, is_learned) in enumerate(messages, 1):
        is_context = is_learned or turn.role != "user"
        for text in splitter.chunks(turn.text):
            yield number, _Passage(turn.sender, text, turn.at or at, source, is_context)


async def _known_facts(router: Router, graph: str, said: _Passage) -> list[ops.Fact]:
    """Returns the current facts that the message may contradict."""
    request = ops.ListFacts(graph, said.speaker, newest_first=True)
    known = {it.id: it for it in await read_page(router.route(graph), request, _KNOWN_FACTS)}
    hits = await find(
        router, [graph], said.text, _KNOWN_FACTS, {"type": "Fact", "neighbours": False}
    )
    request = ops.ListFacts(graph, ids=tuple(hit.id for hit in hits))
    known |= {it.id: it for it in await read_page(router.route(graph), request, None)}
    return [*known.values()]


def _prompt(said: _Passage, earlier: list[_Passage], known: list[ops.Fact]) -> Prompt:
    data = {
        "known": {str(number): fact.text for number, fact in enumerate(known, 1)},
        "earlier": [{"speaker": it.speaker, "text": it.text[-_EARLIER_CHARS:]} for it in earlier],
        "date": _date_of(said.at),
        "speaker": said.speaker,
        "message": said.text,
    }
    # Without these bounds, a small model repeats itself until its time is up.
    most = min(1 + len(said.text.encode()) // _BYTES_PER_FACT, _MAX_FACTS)
    name = {"type": "string", "maxLength": 60}
    fact = object_schema(
        subject=name,
        text={"type": "string", "maxLength": 200},
        entities={"type": "array", "items": name, "maxItems": 5},
        since={"type": ["string", "null"], "maxLength": 10},
        ends={"type": "array", "items": {"type": "integer"}, "maxItems": len(known)},
    )
    reply = object_schema(facts={"type": "array", "items": fact, "maxItems": most})
    return Prompt(_INSTRUCTIONS, json.dumps(data, ensure_ascii=False), reply, "facts")


def _facts_in(answer: dict[str, Any]) -> list[_Extracted]:
    try:
        return msgspec.convert(answer["facts"] or [], list[_Extracted], strict=False)[:_MAX_FACTS]
    except ValueError as error:
        raise ModelFailed(f"the reply is malformed: {error}") from None


def _requests(
    graph: str, facts: list[_Extracted], said: _Passage, shown: str, known: list[ops.Fact]
) -> Iterator[ops.Remember]:
    names = [*(name for fact in known for name in fact.about + fact.mentions), said.speaker]
    spellings = {name.casefold(): name for name in names}
    spellings |= dict.fromkeys(_THE_SPEAKER, said.speaker)
    # Models copy known facts into their answers. Such a copy counts as a repeat only if it shares a
    # word with the message.
    words = _words(said.text) - _words(said.speaker)
    texts = {fact.text for fact in known if words.isdisjoint(_words(fact.text))}

    def node_of(name: str) -> str | None:
        """Returns a name as the graph or the conversation spells it, or None if neither has it."""
        name = name.strip()[:MAX_NAME_CHARS]
        if name.casefold().startswith(("i ", "i'")):  # a small model gives the whole sentence
            return said.speaker
        # A name in a script with no spaces need not stand as a word.
        pattern = rf"(?<!\w){re.escape(name)}(?!\w)" if name.isascii() else re.escape(name)
        found = re.search(pattern, shown, re.IGNORECASE | (re.ASCII if name.isascii() else 0))
        return spellings.get(name.casefold()) or (found[0] if found else None)

    for fact in facts:
        text = well_formed(fact.text).strip()[: ops.MAX_FACT_CHARS]
        if not text or text in texts or not (subject := node_of(fact.subject or "")):
            continue
        texts.add(text)
        entities = filter(str.strip, (fact.entities or [])[: ops.MAX_NAMED_NODES])
        mentions = [*filter(None, map(node_of, entities))]
        ended = [
            it
            for number, it in enumerate(known, 1)
            if number in (fact.ends or ()) and it.text != text
            if (not it.about or {subject, *mentions} & {*it.about})
        ]
        # The new fact takes the key of the one that it ends, so that a later fact with that key
        # ends it in turn.
        key = next((it.key for it in ended if it.key and it.about == [subject]), None)
        at = _start(fact.since, said, ended)
        # An old message cannot end a fact that became true after it was written. The newer fact
        # ends the message's fact instead.
        later = [it for it in ended if at and it.at > at]
        yield ops.Remember(
            graph,
            text,
            (subject,),
            key,
            at,
            replaces=tuple(it.id for it in ended if it not in later),
            mentions=tuple(mentions),
            until=min((it.at for it in later), default=None),
        )


def _words(text: str) -> set[str]:
    """Returns the first four letters of each longer word, which serve as its stem."""
    return {*re.findall(r"\b\w{4}", text.casefold())}


def _start(since: str | None, said: _Passage, ended: list[ops.Fact]) -> datetime | None:
    """Returns when a fact began: the day that the model gave, or else the message's time.

    The model's day is not believed if it lies before a fact that this one ends.
    """
    with suppress(InvalidRequest):
        day = parse_time(since and since[:10])
        is_other_day = day and _date_of(day) != _date_of(said.at)
        if day and is_other_day and all(it.at < day for it in ended):
            return day
    return said.at


def _date_of(time: datetime | None) -> str:
    """Returns the local date of a time, or today's."""
    return f"{(time or datetime.now(UTC)).astimezone():%Y-%m-%d}"


async def _store(router: Router, graph: str, said: _Passage, cause: str | None) -> str:
    """Store a message that is not stored anywhere yet, so that its facts can cite it. Returns its
    id.
    """
    message = {"type": "Message", "sender": said.speaker, "text": said.text}
    id = ops.MESSAGE_PREFIX + sha256(pack([message, said.at])).hexdigest()[:16]
    packed = pack(message | ({"at": said.at} if said.at else {}))
    await router.call(ApplyBatch(graph, [EnsureNode(id), MergeNode(id, packed)]), cause)
    return id
