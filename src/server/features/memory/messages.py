"""Stores a chat's turns as `Message` nodes, and recognises the turns that are sent again.

Callers send the newest turns, the whole history or a sliding window, so a request is compared
with the stored conversation. The same words are not always the same turn: a user may answer "yes"
twice, or report a run every morning. `_is_resent` decides.
"""

from collections.abc import Awaitable, Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from secrets import token_hex
from typing import Literal, NamedTuple

import msgspec
from msgspec import Struct

from ....shared import properties
from ....shared.contracts.base import Time
from ....shared.contracts.events import PutNode
from ....shared.contracts.memory import MESSAGE_PREFIX, AddMessages, ChatTurn, MessagesAdded
from ...graph.planning import Plan
from ...runtime.call import Call, handler
from .node_index import NodeIndex, with_index

_MESSAGE_BYTES = 550  # of memory that the index takes for each message
_SAME_SITTING = timedelta(hours=12)
_SHORT_REPLY_CHARS = 20  # such as "yes" or "thanks, go ahead"
_COMPARED_STARTS = 16  # of the stored turns that have the same words, at each end of the chat


class _Message(Struct, omit_defaults=True, kw_only=True, gc=False):
    """The properties of a message's node."""

    type: Literal["Message"]
    role: str
    sender: str
    text: str
    at: Time
    conversation: str
    number: int
    turn_id: str | None = None
    data: properties.Properties | None = None


class _Stored(NamedTuple):
    """What the index keeps of a message."""

    id: str
    conversation: str
    number: int
    words: int
    """A hash of its sender and its text."""
    at: datetime
    turn_id: str | None


class _Conversation:
    def __init__(self) -> None:
        self.by_number: dict[int, _Stored] = {}
        self.by_words: dict[int, dict[str, _Stored]] = {}
        self.last_number = 0


_decode = msgspec.msgpack.Decoder(_Message).decode


class MessageIndex(NodeIndex):
    def __init__(self, version: int) -> None:
        super().__init__(version)
        self.conversations: dict[str, _Conversation] = {}
        self._messages: dict[str, _Stored] = {}

    @property
    def estimated_bytes(self) -> int:
        return _MESSAGE_BYTES * (len(self._messages) + len(self.conversations))

    def covers(self, id: str, packed: bytes) -> bool:
        return id.startswith(MESSAGE_PREFIX)

    def indexed_ids(self) -> Iterable[str]:
        return self._messages

    def read_node(self, id: str, packed: bytes | None) -> None:
        if old := self._messages.pop(id, None):
            chat = self.conversations[old.conversation]
            if chat.by_number.get(old.number) is old:
                del chat.by_number[old.number]
            del chat.by_words[old.words][id]
            if not chat.by_words[old.words]:
                del chat.by_words[old.words]
            if not chat.by_words:
                del self.conversations[old.conversation]
        try:
            node = _decode(packed or properties.EMPTY)
        except msgspec.ValidationError:
            return  # it is gone, or `add` did not write it
        new = _Stored(id, node.conversation, node.number, _words(node), node.at, node.turn_id)
        chat = self.conversations.setdefault(new.conversation, _Conversation())
        self._messages[id] = chat.by_number[new.number] = new
        chat.by_words.setdefault(new.words, {})[id] = new
        chat.last_number = max(chat.last_number, new.number)


@handler
def add_messages(call: Call, request: AddMessages) -> MessagesAdded | Awaitable[MessagesAdded]:
    def act(index: MessageIndex) -> MessagesAdded:
        chat = index.conversations.get(request.conversation) or _Conversation()
        now = datetime.now(UTC)
        ids: list[str] = []
        new: list[int] = []
        plan, matched_up_to = Plan(call.graph), 0
        while len(ids) < len(request.turns):
            run = _resent_run(chat, request, len(ids), matched_up_to, now)
            if run:
                ids += [stored.id for stored in run]
                matched_up_to = run[-1].number
            else:
                while (id := MESSAGE_PREFIX + token_hex(6)) in call.graph.slots:
                    pass
                number = chat.last_number + len(new) + 1
                plan.add([PutNode(id, _packed(request, request.turns[len(ids)], number, now))])
                new.append(len(ids))
                ids.append(id)
        written = call.write(plan.changes, MessagesAdded(call.graph.version + 1, True, ids, new))
        return MessagesAdded(written.version, written.changed, ids, new)

    return with_index(call, MessageIndex, act)


def _packed(request: AddMessages, turn: ChatTurn, number: int, now: datetime) -> bytes:
    message = _Message(
        type="Message",
        role=turn.role,
        sender=turn.sender,
        text=turn.text,
        at=turn.at or request.at or now,
        conversation=request.conversation,
        number=number,
        turn_id=turn.id,
        data=properties.check(turn.data) or None,
    )
    return properties.pack(message)


def _resent_run(
    chat: _Conversation, request: AddMessages, start: int, after: int, now: datetime
) -> list[_Stored]:
    """Returns the stored messages that the request's turns repeat, from the turn at `start` on.

    `after` is the number of the last message that the request's earlier turns repeated.
    """
    turn = request.turns[start]
    is_exact = turn.at or turn.id
    alike = chat.by_words.get(_words(turn), {}).values()
    firsts = [it for it in alike if (is_exact or it.number > after) and _matches(turn, it)]
    if is_exact:
        return [it for it in firsts if it.number > after][:1] or firsts[:1]
    if len(firsts) > 2 * _COMPARED_STARTS:
        same_time = [it for it in firsts if it.at == request.at][:_COMPARED_STARTS]
        firsts = firsts[:_COMPARED_STARTS] + same_time + firsts[-_COMPARED_STARTS:]
    runs = ([*_run_from(chat, first, request.turns[start:])] for first in firsts)
    resent = [run for run in runs if run and (after or _is_resent(chat, request, run, now))]
    return max(
        resent,
        key=lambda run: (
            len(run),
            run[-1].at == request.at,
            -run[0].number if after else run[0].number,
        ),
        default=[],
    )


def _run_from(chat: _Conversation, first: _Stored, turns: Sequence[ChatTurn]) -> Iterator[_Stored]:
    """Yields the consecutive stored messages that match the turns, beginning with `first`."""
    for number, turn in enumerate(turns, first.number):
        stored = chat.by_number.get(number)
        if not (stored and _matches(turn, stored)):
            return
        yield stored


def _is_resent(
    chat: _Conversation, request: AddMessages, run: list[_Stored], now: datetime
) -> bool:
    """Returns whether turns that match stored messages are those messages, and not new ones."""
    last, turns = run[-1], request.turns
    if last.at == request.at:
        return True
    is_recent = abs((request.at or now) - last.at) < _SAME_SITTING
    if len(run) > 1:
        # The very same exchange, said to be from another day, has happened again.
        return is_recent or request.at is None or len(run) < len(turns)
    is_latest = last.number == chat.last_number
    if len(turns) > 1 and is_latest:  # a window that overlaps the end of what is stored
        return is_recent
    is_short = any(len(it.text) <= _SHORT_REPLY_CHARS and _matches(it, last) for it in turns)
    opens_history = len(turns) > 1 and last.number == 1
    return request.at is None and is_recent and (is_latest or opens_history or not is_short)


def _matches(turn: ChatTurn, stored: _Stored) -> bool:
    same_time, same_id = turn.at in (None, stored.at), turn.id in (None, stored.turn_id)
    return same_time and same_id and _words(turn) == stored.words


def _words(message: ChatTurn | _Message) -> int:
    return hash((message.sender, message.text))
