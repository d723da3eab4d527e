"""Parses a query's text into a syntax tree, or raises an error that says what was unexpected."""

import re
from collections.abc import Collection

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedToken

from .....shared.contracts.query import MAX_QUERY_TOKENS
from ..engine import syntax as s
from ..errors import QueryError, past_limit, quoted, syntax_error
from ..greenlets import buffer, ticking
from . import hints
from .building.statements import Builder

PARSER = Lark.open(
    "grammar.lark",
    __file__,
    parser="lalr",
    start="script",
    propagate_positions=True,
    # So that a large tree is freed node by node, also after an error.
    tree_class=lambda rule, children: Tree(rule, buffer(children)),
)
_TERMINALS = {
    **{each.name: each.pattern.value for each in PARSER.terminals if each.pattern.type == "str"},
    "NAME": "a name",
    "$END": "the end",
    "<END-OF-FILE>": "the end",
}
_MOST_LISTED_TERMINALS = 8
_WORD = re.compile(r"\w+")
_LABEL_AFTER_BAR = re.compile(r"\|\s*(?:[:!%]|\$\w*\(|(\w++|`[^`]*`)(?!\s*[.(\[{]))")
_NOT_LABELS = {"true", "false", "null", "case", "not"}


class _Bars:
    """Tells whether a `|` after a label means "or", or ends the condition of a comprehension.

    The two can be confused only directly inside square brackets, as in `[n IN all WHERE n:A | n]`.
    There the bar means "or" if it is followed by a bare name that is not a variable.
    """

    def __init__(self, text: str) -> None:
        self._text = text
        self._in_list = [False]  # for each open bracket
        self._variables: set[str] = set()
        self._previous = ""

    def note(self, token: Token) -> None:
        if token.type == "STRING":
            pass
        elif token.endswith(("(", "[", "{")) or token.type == "TRIM":
            self._in_list.append(token == "[" and self._previous != "-")
        elif token in (")", "]", "}") and len(self._in_list) > 1:
            self._in_list.pop()
        elif self._previous not in (":", "|", "&", "!", "."):
            self._variables.add(str(token))
        self._previous = token

    def joins_labels(self, bar: Token) -> bool:
        if not self._in_list[-1]:
            return True
        after = _LABEL_AFTER_BAR.match(self._text, bar.start_pos or 0)
        if after is None or (name := after[1]) is None:
            return after is not None
        return not (name in self._variables or name.lower() in _NOT_LABELS or name[0].isdigit())


def parse(text: str) -> s.Script:
    bars = _Bars(text)
    parser = PARSER.parse_interactive(text)
    try:
        for count, token in enumerate(ticking(parser.iter_parse())):
            if count == MAX_QUERY_TOKENS:
                cause = f"a query has at most {count} words and signs: pass data as parameters"
                raise past_limit("QuerySize", cause, token.start_pos)
            # Where no name may stand, the lexer would take `assignee` for `AS signee`.
            if token.isalpha() and (rest := _WORD.match(text, token.end_pos or 0)):
                raise _unexpected(text, token.start_pos or 0, token + rest[0])
            if token == "|" and "_OR" in parser.choices() and bars.joins_labels(token):  # type: ignore[no-untyped-call]
                token.type = "_OR"
            bars.note(token)
        tree = parser.feed_eof()  # type: ignore[no-untyped-call]
    except UnexpectedCharacters as error:
        if error.char in "'\"`":
            cause = "this quote is never closed"
        else:
            hint = hints.for_syntax(text, error.pos_in_stream or 0)
            cause = f"unexpected character {error.char!r}" + (f": {hint}" if hint else "")
        detail = "UnexpectedSyntax" if error.char.isascii() else "InvalidUnicodeCharacter"
        raise syntax_error(detail, cause, error.pos_in_stream) from None
    except UnexpectedToken as error:
        at = len(text) if error.token.type == "$END" else error.token.start_pos
        raise _unexpected(text, at or 0, str(error.token), error.expected) from None
    script: s.Script = Builder(text).build(tree, 0)
    return script


def _unexpected(text: str, at: int, found: str, expected: Collection[str] = ()) -> QueryError:
    cause = f"unexpected {quoted(found)}" if found else "the query ends too early"
    if hint := hints.for_syntax(text, at):
        cause += f": {hint}"
    elif "NUMBER" in expected and "STRING" in expected:
        cause += ": expected an expression"
    elif len(expected) <= _MOST_LISTED_TERMINALS:
        names = sorted({_TERMINALS[name] for name in expected if name in _TERMINALS})
        cause += f": expected {' or '.join(names)}" if names else ""
    return syntax_error("UnexpectedSyntax", cause, at)
