"""Looking inside a store's files, and damaging them.

Segments and checkpoints are compressed and encrypted, so a search of a file's bytes alone would
find nothing whether or not a purge worked.
"""

import sqlite3
from contextlib import closing, suppress

from epigraph.server.store import blobs, packing
from epigraph.server.store.folder import LOG_FILE, SNAPSHOTS_FILE


def opened_blobs(rows, prefix):
    """By key, what each blob holds that still has one, whether or not anything refers to it."""
    read = packing.unpack if prefix == "log" else blobs.decrypt
    query = f"SELECT secret, data FROM {prefix}_keys JOIN {prefix}_blobs USING (id)"
    return {secret: read(secret, data) for secret, data in rows(query) if any(secret)}


def blobs_in(file):
    prefix = "snapshot" if file.name == SNAPSHOTS_FILE else "log"
    with suppress(sqlite3.Error), closing(sqlite3.connect(f"file:{file}?mode=ro", uri=True)) as db:
        return opened_blobs(db.execute, prefix)
    return {}


def contents(file):
    """A file's bytes, and all that can be opened in it."""
    try:
        raw = file.read_bytes() if file.is_file() else b""
    except FileNotFoundError:  # SQLite's own files come and go
        return b""
    return b"".join([raw, *(blobs_in(file).values() if raw.startswith(b"SQLite") else ())])


def files_holding(folder, word):
    word = word.encode() if isinstance(word, str) else word
    return sorted(file.name for file in folder.rglob("*") if word in contents(file))


def keys_to(folder, word):
    """The keys with which a stray copy of a blob could give the word away."""
    opened = blobs_in(folder / LOG_FILE) | blobs_in(folder / SNAPSHOTS_FILE)
    return [secret for secret, plain in opened.items() if word.encode() in plain]


def flip(file, word):
    """Change a bit wherever a word is stored: in the file's bytes, or in a blob."""
    ids = {secret for secret, plain in blobs_in(file).items() if word.encode() in plain}
    prefix = "snapshot" if file.name == SNAPSHOTS_FILE else "log"
    if not ids:
        data = file.read_bytes()
        assert word.encode() in data
        file.write_bytes(data.replace(word.encode(), word.capitalize().encode()))
        return
    with closing(sqlite3.connect(file)) as db, db:
        query = f"SELECT id, secret, data FROM {prefix}_keys JOIN {prefix}_blobs USING (id)"
        for id, secret, data in db.execute(query).fetchall():
            if secret in ids:
                flipped = data[:9] + bytes([data[9] ^ 1]) + data[10:]
                db.execute(f"UPDATE {prefix}_blobs SET data = ? WHERE id = ?", (flipped, id))
