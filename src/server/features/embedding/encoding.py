"""What an embedding worker returns. The daemon and the search index read it too."""

from msgspec import Struct

UNRELATED_SENTENCES = (
    "The ferry leaves the harbour at dawn.",
    "Which compiler flag turns on warnings?",
    "Simmer the lentils until they are soft.",
    "Quarterly revenue fell short of the forecast.",
    "She practises the cello every evening.",
)
"""They share no subject, so whatever their vectors have in common comes from the model."""


class Encoding(Struct, array_like=True):
    """What the model makes of one text."""

    vector: bytes
    """A packed unit vector for the whole text."""
    tokens: bytes = b""
    """A vector for each token, less the model's mean token. A document's hold one sign bit for
    each dimension. A query's are unit vectors times 127, with one signed byte for each dimension.
    Empty unless they were asked for, and for a model that shows no tokens."""
    words: list[str] = []
    """For a query, the word that each token is part of."""
