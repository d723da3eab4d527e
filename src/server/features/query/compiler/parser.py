"""From text to a syntax tree, or to an error that says what was not expected."""

import re
from collections.abc import Collection

from lark import Lark, Tree, UnexpectedCharacters, UnexpectedToken

from .....shared.contracts.query import MAX_QUERY_TOKENS
from ..engine import syntax as s
from ..errors import QueryError, past_limit, quoted, syntax_error
from ..fibers import buffer, ticking
from . import hints
from .builder import Builder

PARSER = Lark.open(
    "grammar.lark",
    __file__,
    parser="lalr",
    start="statement",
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
_DEFINITION = re.compile(r"\s*(CREATE|DROP|SHOW)\s+(\w+\s+)?(INDEX|CONSTRAINT)", re.IGNORECASE)


def parse(text: str) -> s.Query:
    parser = PARSER.parse_interactive(text)
    try:
        for count, token in enumerate(ticking(parser.iter_parse())):
            if count == MAX_QUERY_TOKENS:
                cause = f"a query has at most {count} words and signs: pass data as parameters"
                raise past_limit("QuerySize", cause, token.start_pos)
            # Where no name may stand, the lexer would take `assignee` for `AS signee`.
            if token.isalpha() and (rest := _WORD.match(text, token.end_pos or 0)):
                raise _unexpected(text, token.start_pos or 0, token + rest[0])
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
    query: s.Query = Builder(text).build(tree, 0)
    return query


def _unexpected(text: str, at: int, found: str, expected: Collection[str] = ()) -> QueryError:
    if _DEFINITION.match(text):
        cause = "indexes are built when they are first needed, and there are no constraints"
        return syntax_error("UnexpectedSyntax", cause, 0)
    cause = f"unexpected {quoted(found)}" if found else "the query ends too early"
    if hint := hints.for_syntax(text, at):
        cause += f": {hint}"
    elif "NUMBER" in expected and "STRING" in expected:
        cause += ": expected an expression"
    elif len(expected) <= _MOST_LISTED_TERMINALS:
        names = sorted({_TERMINALS[name] for name in expected if name in _TERMINALS})
        cause += f": expected {' or '.join(names)}" if names else ""
    return syntax_error("UnexpectedSyntax", cause, at)
