"""Large values that can be erased at once, however large the database is.

SQLite moves rows between pages and leaves copies behind, which only rewriting the whole file
removes. So each value is encrypted with a key of its own, in a table whose rows keep their size
and are never deleted, and therefore never move. Erasing overwrites the key where it lies; the
value is deleted later, a little at a time. This hides nothing from someone who can read the
database. The cipher's tag also shows damage.
"""

import os
from collections.abc import Iterable, Sequence

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from ...shared.limits import MIB
from .database import Sql, value

# SQLite stores 0 and 1 in no bytes, so they would change a row's size.
_USED, _STAGED, _ERASED, _FREE = 2, 3, 4, 5
_KEY_BYTES = 32
_NO_KEY = bytes(_KEY_BYTES)
_NONCE = bytes(12)  # no key is used twice
_SWEEP_BYTES = MIB
_SWEEP_BLOBS = 256


class Blobs:
    """A table of encrypted values. Each method must run inside its caller's transaction."""

    def __init__(self, db: Sql, prefix: str) -> None:
        self._db = db
        self._keys, self._blobs = f"{prefix}_keys", f"{prefix}_blobs"

    def add(self, values: Sequence[bytes], *, staged: bool = False) -> list[int]:
        """Store values and return their ids. Staged ones must later be either kept or erased."""
        db, status = self._db, _STAGED if staged else _USED
        query = f"SELECT id FROM {self._keys} WHERE status = {_FREE} ORDER BY id LIMIT ?"
        ids = [id for (id,) in db.rows(query, len(values))]
        reused = len(ids)
        first_new = (value(db, f"SELECT max(id) FROM {self._keys}") or 0) + 1
        ids += range(first_new, first_new + len(values) - reused)
        keys = [(os.urandom(_KEY_BYTES), id) for id in ids]
        update = f"UPDATE {self._keys} SET secret = ?, status = {status} WHERE id = ?"
        insert = f"INSERT INTO {self._keys} (secret, id, status) VALUES (?, ?, {status})"
        db.many(update, keys[:reused])
        db.many(insert, keys[reused:])
        db.many(
            f"INSERT INTO {self._blobs} VALUES (?, ?)",
            (
                (id, AESGCM(key).encrypt(_NONCE, plain, None))
                for (key, id), plain in zip(keys, values, strict=True)
            ),
        )
        return ids

    def keep(self, ids: Iterable[int]) -> None:
        update = f"UPDATE {self._keys} SET status = {_USED} WHERE id = ?"
        self._db.many(update, [(id,) for id in ids])

    def erase(self, ids: Iterable[int]) -> None:
        update = f"UPDATE {self._keys} SET secret = ?, status = {_ERASED} WHERE id = ?"
        self._db.many(update, [(_NO_KEY, id) for id in ids])

    def staged(self) -> list[int]:
        rows = self._db.rows(f"SELECT id FROM {self._keys} WHERE status = {_STAGED}")
        return [id for (id,) in rows]

    def has_erased(self) -> bool:
        return bool(self._db.rows(f"SELECT 1 FROM {self._keys} WHERE status = {_ERASED} LIMIT 1"))

    def delete_erased(self) -> None:
        """Delete a few of the values whose keys are erased, so that the transaction is short.

        The newest go first, because they lie at the end of the file, which can then shrink.
        """
        rows = self._db.rows(
            f"SELECT id, length(data) FROM {self._keys} LEFT JOIN {self._blobs} USING (id)"
            f" WHERE status = {_ERASED} ORDER BY id DESC LIMIT {_SWEEP_BLOBS}"
        )
        ids, room = [], _SWEEP_BYTES
        for id, size in rows:
            if room > 0:
                ids.append((id,))
                room -= size or 0
        self._db.many(f"DELETE FROM {self._blobs} WHERE id = ?", ids)
        self._db.many(f"UPDATE {self._keys} SET status = {_FREE} WHERE id = ?", ids)


def joined(prefix: str, column: str) -> str:
    """Return the joins that add `secret` and `data` for the blob whose id is in `column`."""
    return (
        f"LEFT JOIN {prefix}_keys ON {prefix}_keys.id = {column}"
        f" LEFT JOIN {prefix}_blobs ON {prefix}_blobs.id = {column}"
    )


def decrypt(secret: bytes, data: bytes) -> bytes:
    """Return a blob's value, or empty bytes if the key or the data is damaged or missing."""
    try:
        return AESGCM(secret).decrypt(_NONCE, data, None)
    except (InvalidTag, ValueError, TypeError):
        return b""
