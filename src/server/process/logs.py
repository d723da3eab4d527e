"""The daemon's log: one JSON object a line, with secrets removed and the rate limited.

Anyone who can connect can cause log lines. So each logging statement may write only so many a
minute, and fewer for any one agent or peer. The rest are counted and reported in a single line.
"""

import json
import logging
import re
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from urllib.parse import unquote

from ...shared.settings import Settings

WINDOW_SECS = 60
LINES_PER_KIND = 200
LINES_PER_CULPRIT = 50

_MAX_TEXT_CHARS = 1000
_MAX_TRACEBACK_CHARS = 8000
# A shorter secret would match inside ordinary words, and the gaps would give it away.
_SHORTEST_SCRUBBED = 6
_TOKEN = r"eg1\.[\w-]{40,}"
_PASSWORD = re.compile(r"://[^/:@]*:([^/]*)@|\bpassword=([^&\s]+)")


@contextmanager
def logging_to(handler: logging.Handler, settings: Settings, secret: str) -> Iterator[None]:
    """Send the log to a handler. It stays installed afterwards, to log why the daemon ended."""
    found = _PASSWORD.findall(settings.store or "")
    passwords = [form for groups in found for text in groups for form in (text, unquote(text))]
    throttle = _Throttle()
    handler.setFormatter(_JsonLines([secret, *passwords]))
    handler.addFilter(throttle)
    logging.basicConfig(level=logging.INFO, handlers=[handler], force=True)
    try:
        yield
    finally:
        throttle.report()


class _JsonLines(logging.Formatter):
    def __init__(self, secrets: list[str]) -> None:
        super().__init__()
        known = [re.escape(secret) for secret in secrets if len(secret) >= _SHORTEST_SCRUBBED]
        self._secrets = re.compile("|".join([_TOKEN, *sorted(known, key=len, reverse=True)]))

    def format(self, record: logging.LogRecord) -> str:
        fields = {"message": record.getMessage(), **getattr(record, "fields", {})}
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "source": record.name,
        }
        for name, value in fields.items():
            line[name] = self._scrub(value)[:_MAX_TEXT_CHARS] if isinstance(value, str) else value
        if record.exc_info:
            traceback = self._scrub(self.formatException(record.exc_info))
            line["traceback"] = traceback[-_MAX_TRACEBACK_CHARS:]
        return json.dumps(line)

    def _scrub(self, text: str) -> str:
        return self._secrets.sub("[secret]", text)


class _Throttle(logging.Filter):
    """Limits the lines from each logging statement, which it identifies by file and line."""

    def __init__(self) -> None:
        super().__init__()
        self._lock = threading.Lock()
        self._written: Counter[tuple[object, ...]] = Counter()
        self._dropped: Counter[str] = Counter()
        self._timer: threading.Timer | None = None
        self._began = 0.0

    def filter(self, record: logging.LogRecord) -> bool:
        if record.name == __name__:
            return True
        fields = getattr(record, "fields", {})
        kind = (record.pathname, record.lineno)
        allowances: dict[tuple[object, ...], int] = {kind: LINES_PER_KIND}
        if culprit := fields.get("agent") or fields.get("peer"):
            allowances[*kind, culprit] = LINES_PER_CULPRIT
        with self._lock:
            if not 0 <= record.created - self._began < WINDOW_SECS:
                self._began = record.created
                self._written.clear()
            if all(self._written[key] < lines for key, lines in allowances.items()):
                self._written.update(allowances.keys())
                return True
            self._dropped[fields.get("event", record.name)] += 1
            if self._timer is None:
                self._timer = threading.Timer(WINDOW_SECS, self.report)
                self._timer.daemon = True
                self._timer.start()
        return False

    def report(self) -> None:
        with self._lock:
            dropped, self._dropped, self._timer = self._dropped, Counter(), None
        if dropped:
            logging.getLogger(__name__).warning(
                "left out %d lines of a flood",
                dropped.total(),
                extra={"fields": {"event": "flood", "left_out": dropped}},
            )
