"""Which node was watching which camera when, so that what two nodes both saw is stored once.

That happens when a node is cut off, and replaced, but goes on recognising and later hands in what it held.
"""

from store.database import Database

_KEPT_S = 30 * 86_400.0


class Watches:
    """A watch lasts from a stored `camera_up` to its `camera_down`. A camera has at most one that is open."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def open(self) -> dict[str, str]:
        """The node of each camera that is up."""
        return dict(self._db.rows("SELECT camera, node FROM watches WHERE to_s IS NULL"))

    def admit(self, kind: str, camera: str, node: str, age_s: float) -> bool:
        """Whether to store an event that a node made at that age. Notes it, if it begins or ends a watch."""
        if kind == "appeared":  # the rest of a visit goes as its beginning did
            others = "camera = ?1 AND node != ?2 AND from_s <= ?3 AND (to_s IS NULL OR to_s > ?3)"
            return not self._db.value(f"SELECT 1 FROM watches WHERE {others} LIMIT 1", camera, node, age_s)
        if kind not in ("camera_up", "camera_down"):
            return True
        if self._db.value("SELECT node FROM watches WHERE camera = ? AND to_s IS NULL", camera) not in (None, node):
            return False
        if kind == "camera_down":
            self._db.rows("UPDATE watches SET to_s = ? WHERE camera = ? AND to_s IS NULL", age_s, camera)
            return True
        self._db.rows("DELETE FROM watches WHERE camera = ? AND to_s < ?", camera, age_s - _KEPT_S)
        return bool(
            self._db.rows("INSERT OR IGNORE INTO watches VALUES (?, ?, ?, NULL) RETURNING 1", camera, node, age_s)
        )
