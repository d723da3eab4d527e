"""Stores each turn of a session as two messages: the prompt, and the answer with its files."""

import asyncio
import os
import re
from collections import deque
from dataclasses import dataclass, field
from datetime import UTC, datetime

from ...shared.contracts.memory import AddMessages, ChatTurn
from ...shared.contracts.sessions import MAX_CAPTURED_CHARS, RemoveSecrets
from ..mcp.session import HostSession
from .changes import TurnChanges
from .project import Checkout

ANSWERED_BY = "ANSWERED_BY"
"""The type of the edge from a prompt to its answer."""
CHANGED_FILES = "Changed files: "
"""Starts the last line of an answer, if the turn changed any."""

_MAX_UNSAVED_TURNS = 200  # that wait for a daemon that is down
_MAX_LISTED_FILES = 50
_PRIVATE_TAG = re.compile(r"<(/?)private\b[^<>]*>", re.IGNORECASE)
_MIN_PRIVATE_BYTES = 3  # a shorter line, such as a lone brace, gives nothing away
_MAX_PRIVATE_CHARS = 200_000  # of one session, since each answer is searched for all of them
# Only ASCII counts, because languages such as Chinese put no spaces between words.
_NOT_INSIDE_WORD = r"(?!(?<=[a-z0-9])[a-z0-9])"
_PRIVATE_MARK = "[private text removed]"
_CUT = " […] "


@dataclass
class _Turn:
    prompt: str
    changes: TurnChanges
    answer: str = ""
    started_at: datetime = field(default_factory=lambda: datetime.now(UTC))
    ended_at: datetime | None = None
    messages: list[ChatTurn] | None = None
    """Made once, so that a turn that is sent again is recognised."""


class _PrivateLines:
    """The lines that a session's prompts have marked as private, which any answer may repeat."""

    def __init__(self) -> None:
        self._lines: frozenset[str] | None = frozenset()
        """None once there have been too many to keep."""

    def add_from(self, prompt: str) -> None:
        if self._lines is not None and (private := _split_private(prompt)[1]):
            new = map(str.strip, private.splitlines())
            lines = self._lines.union(it for it in new if len(it.encode()) >= _MIN_PRIVATE_BYTES)
            self._lines = lines if sum(map(len, lines)) <= _MAX_PRIVATE_CHARS else None

    def remove_from(self, answer: str) -> str:
        """Replace each line that an answer repeats word for word, in any letter case.

        If the lines were too many to keep, the whole answer is replaced.
        """
        lines, lowered = self._lines, answer.lower()
        if lines is None:
            return answer and _PRIVATE_MARK
        if not (repeated := [it for it in lines if it.lower() in lowered]):
            return answer
        longest_first = "|".join(map(re.escape, sorted(repeated, key=len, reverse=True)))
        pattern = f"{_NOT_INSIDE_WORD}(?:{longest_first}){_NOT_INSIDE_WORD}"
        return re.sub(pattern, _PRIVATE_MARK, answer, flags=re.IGNORECASE)


class Recorder:
    """Collects one session's turns, and saves those that have ended."""

    def __init__(self, key: str) -> None:
        self._key = key
        self._turn: _Turn | None = None
        self._unsaved = deque[_Turn](maxlen=_MAX_UNSAVED_TURNS)
        self._saving = asyncio.Lock()
        self._private = _PrivateLines()

    def start_turn(self, prompt: str, checkout: Checkout) -> None:
        self.end_turn()  # no hook runs when the user interrupts a turn
        self._turn = _Turn(prompt, TurnChanges(checkout))
        self._private.add_from(prompt)
        # This runs git, which the prompt need not wait for: the model takes longer to answer.
        asyncio.get_running_loop().run_in_executor(None, self._turn.changes.note_start)

    def note_edits(self, paths: list[str]) -> None:
        if self._turn:
            self._turn.changes.edited.update(paths)

    def note_command(self, started_ns: int) -> None:
        if self._turn:
            self._turn.changes.note_command(started_ns)

    def end_turn(self, answer: str = "") -> None:
        if turn := self._turn:
            turn.answer, turn.ended_at = answer, datetime.now(UTC)
            self._unsaved.append(turn)
        self._turn = None

    @property
    def is_in_turn(self) -> bool:
        return self._turn is not None

    async def save(self, session: HostSession) -> None:
        async with self._saving:
            while self._unsaved:
                turn = self._unsaved[0]
                if turn.messages is None:
                    turn.messages = await self._messages(session, turn)
                if turn.messages:
                    request = AddMessages(
                        session.conversations, turn.messages, conversation=session.info.name
                    )
                    prompt, *answers = (await session.client.router.call(request)).ids
                    for answer in answers:
                        graph = session.client.graph(session.conversations)
                        await graph.add_edge(prompt, answer, {"type": ANSWERED_BY})
                self._unsaved.popleft()

    async def _messages(self, session: HostSession, turn: _Turn) -> list[ChatTurn]:
        answer = await asyncio.to_thread(self._private.remove_from, without_private(turn.answer))
        texts = [_shortened(without_private(turn.prompt)), _shortened(answer)]
        prompt, answer = await session.client.router.call(
            RemoveSecrets(session.conversations, texts)
        )
        if paths := await asyncio.to_thread(turn.changes.paths):
            more = len(paths) - _MAX_LISTED_FILES
            listed = ", ".join(paths[:_MAX_LISTED_FILES]) + (f" and {more} more" * (more > 0))
            answer = f"{answer}\n{CHANGED_FILES}{_encodable(listed)}".strip()
        messages = [
            ChatTurn("user", "user", prompt, turn.started_at, self._message_id()),
            ChatTurn("assistant", "assistant", answer, turn.ended_at, self._message_id()),
        ]
        return [message for message in messages if message.text]

    def _message_id(self) -> str:
        """Return a message's id. It starts with the host's session id, so that erasing can find it
        by that.
        """
        return f"{self._key}/{os.urandom(4).hex()}"


def without_private(text: str) -> str:
    """Return a text without what is in `<private>` tags. An unclosed tag hides all that follows."""
    return _split_private(text)[0].strip()


def _split_private(text: str) -> tuple[str, str]:
    """Return the text outside `<private>` tags, and the text inside them."""
    text, outside, inside, depth, start = _encodable(text), list[str](), list[str](), 0, 0
    for tag in _PRIVATE_TAG.finditer(text):
        (inside if depth else outside).append(text[start : tag.start()])
        depth, start = max(depth + (-1 if tag[1] else 1), 0), tag.end()
    (inside if depth else outside).append(text[start:])
    return "".join(outside), "\n".join(inside)


def _shortened(text: str) -> str:
    """Return a long text's start and end. Half of a secret is not recognised, so no word is cut."""
    if len(text) <= MAX_CAPTURED_CHARS:
        return text
    half = (MAX_CAPTURED_CHARS - len(_CUT)) // 2
    return text[:half].rpartition(" ")[0] + _CUT + text[-half:].partition(" ")[2]


def _encodable(text: str) -> str:
    """Replace the characters that UTF-8 lacks, which a host's JSON or a file's name may hold."""
    return text.encode(errors="replace").decode()
