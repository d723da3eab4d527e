"""The errors of a query. Each has a kind and a detail, as openCypher's test kit names them."""

from ....shared.errors import Conflict, EpigraphError, InvalidRequest, LimitExceeded, NotFound

_REPORTED_AS: dict[str, type[EpigraphError]] = {
    "ConstraintVerificationFailed": Conflict,
    "EntityNotFound": NotFound,
    "LimitExceeded": LimitExceeded,
}


class QueryError(Exception):
    def __init__(self, kind: str, detail: str, cause: str, at: int | None = None) -> None:
        self.kind, self.detail, self.cause, self.at = kind, detail, cause, at

    def near(self, at: int) -> "QueryError":
        """Sets the error's offset in the query, unless it has one already, and returns it."""
        if self.at is None:
            self.at = at
        return self

    def for_caller(self, query: str) -> EpigraphError:
        """Returns the error that the caller gets, with the line and the column."""
        position = ""
        if self.at is not None:
            line, column = (
                query.count("\n", 0, self.at) + 1,
                self.at - query.rfind("\n", 0, self.at),
            )
            position = f" at line {line}, column {column}"
        message = f"{self.kind} ({self.detail}){position}: {self.cause}"
        return _REPORTED_AS.get(self.kind, InvalidRequest)(message)


def syntax_error(detail: str, cause: str, at: int | None = None) -> QueryError:
    return QueryError("SyntaxError", detail, cause, at)


def unexpected_syntax(cause: str, at: int | None = None) -> QueryError:
    return syntax_error("UnexpectedSyntax", cause, at)


def type_error(cause: str, detail: str = "InvalidArgumentType") -> QueryError:
    return QueryError("TypeError", detail, cause)


def argument_error(cause: str, detail: str = "InvalidArgumentValue") -> QueryError:
    return QueryError("ArgumentError", detail, cause)


def past_limit(detail: str, cause: str, at: int | None = None) -> QueryError:
    return QueryError("LimitExceeded", detail, cause, at)


def quoted(text: str) -> str:
    return repr(str(text) if len(text) <= 60 else text[:57] + "...")
