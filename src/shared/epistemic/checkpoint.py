"""epistemic-graph's checkpoint folder: a snapshot for each graph, and a manifest of their names.

Only the manifest says what exists, since the snapshot of a deleted graph stays in the folder.
"""

from pathlib import Path

import msgspec

from ..errors import InvalidRequest

MANIFEST_FILE = "manifest.json"


class _Listing(msgspec.Struct):
    name: str


def checkpoint_graphs(folder: Path) -> dict[str, Path]:
    """Return the name of each graph in the folder, with the file that holds it."""
    manifest = folder / MANIFEST_FILE
    try:
        listings = msgspec.json.decode(manifest.read_bytes(), type=dict[str, _Listing])
    except (OSError, ValueError, RecursionError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise InvalidRequest(f"{manifest}: not an epistemic-graph checkpoint: {cause}") from None
    for stem in listings:
        if Path(stem).name != stem or "\0" in stem:
            raise InvalidRequest(f"{manifest}: {stem[:80]!r} is not a file name")
    return {listing.name: folder / f"{stem}.mp" for stem, listing in listings.items()}
