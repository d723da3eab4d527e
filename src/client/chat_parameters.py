"""The optional parameters of a chat completion, and how to adapt them to an endpoint.

Each of them is refused by some OpenAI-compatible endpoint. Only the one that an error names is
changed, and by as little as possible.
"""

import re
from typing import Any, NamedTuple, Self

_FIRST_LIMIT = 4096  # tokens: ample for an answer, and within what small models allow
_THINKING_LIMIT = 32_768  # a model's reasoning counts towards the limit
_LEAST_LIMIT = 256
_NAMED = re.compile(
    r"(?P<limit>max_(?:completion_|output_|new_)?tokens|in the completion)"
    r"|(?P<temperature>temperature)"
    r"|(?P<format>response[_ ]?format|json[_ ]?(?:schema|object|mode)|structured output|grammar)",
    re.IGNORECASE,
)
_TOO_LARGE = re.compile(r"too (?:large|high)|at most|less than|exceed|maximum|range|<=|> ?\d", re.I)
_SHARED_WITH_PROMPT = re.compile(r"context|\binput|prompt|in the messages", re.IGNORECASE)


class Parameters(NamedTuple):
    sends_temperature: bool = True
    format: str | None = "json_schema"
    """The type of the `response_format`, or None to send none."""
    limit_name: str | None = "max_tokens"
    """The field that holds `limit`, or None to send no limit."""
    limit: int = _FIRST_LIMIT
    """The most tokens that the reply may have."""
    highest_limit: int = _THINKING_LIMIT
    """How far `limit` may be raised. It falls when the endpoint refuses a limit as too large."""

    def fields(self, schema: dict[str, Any]) -> dict[str, Any]:
        """Returns the parameters as fields of a request."""
        fields: dict[str, Any] = {"temperature": 0} if self.sends_temperature else {}
        if self.limit_name:
            fields[self.limit_name] = self.limit
        if self.format:
            fields["response_format"] = {"type": self.format}
        if self.format == "json_schema":
            fields["response_format"]["json_schema"] = {"name": "reply", "schema": schema}
        return fields

    def after_refusal(self, error: str) -> Self | None:
        """Returns the parameters to try next, or None if the error is about something else."""
        named = _NAMED.search(error)
        if named and named["limit"]:
            changed = self._with_other_limit(error)
        elif named and named["temperature"]:
            changed = self._replace(sends_temperature=False)
        elif named:
            changed = self._replace(format="json_object" if self.format == "json_schema" else None)
        elif error:
            return None
        # The endpoint gave no reason, so the parameters are left out one after another.
        elif self.format:
            changed = self._replace(format=None)
        elif self.sends_temperature:
            changed = self._replace(sends_temperature=False)
        else:
            changed = self._replace(limit_name=None)
        return None if changed == self else changed

    def with_room_to_think(self) -> Self | None:
        """Returns the parameters with the highest limit of tokens, or None if they have it."""
        can_rise = self.limit_name and self.limit < self.highest_limit
        return self._replace(limit=self.highest_limit) if can_rise else None

    def _with_other_limit(self, error: str) -> Self:
        if not _TOO_LARGE.search(error):
            is_renamed = self.limit_name == "max_tokens" and "max_completion_tokens" in error
            return self._replace(limit_name="max_completion_tokens" if is_renamed else None)
        # Such errors usually state the most that the model allows. One about the context window
        # states the prompt's length too, which must not be taken for the limit.
        stated = "" if _SHARED_WITH_PROMPT.search(error) else error
        numbers = map(int, re.findall(r"\b\d{3,6}\b", stated))
        limit = max((it for it in numbers if it < self.limit), default=self.limit // 2)
        return self._replace(limit=limit, highest_limit=limit) if limit >= _LEAST_LIMIT else self
