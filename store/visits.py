"""Visits: one row for each track, with its verdict and its thumbnail. The event log keeps them up to date."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from store.database import Database, StoreError

_COLUMNS = "id, origin, camera, track, started, ended, outcome, person_id, portrait_id, withdrawn, details"


@dataclass(frozen=True)
class Visit:
    id: int
    origin: str
    camera: str
    track: str
    started: str
    ended: str | None
    outcome: str
    """While the visit is open, its standing verdict, or "unsure"."""
    person_id: str | None
    portrait_id: int | None
    """The enrolled portrait that the face was closest to."""
    withdrawn: str | None
    """Why its name was taken away: "erased" or "corrected"."""
    details: dict[str, Any]
    """The box, probability and evidence of its latest event."""


def where(conditions: Mapping[str, object]) -> tuple[str, list[object]]:
    """A WHERE clause and its values, from those conditions whose value is not None."""
    given = {condition: value for condition, value in conditions.items() if value is not None}
    return "WHERE " + " AND ".join(given or ["1"]), list(given.values())


class Visits:
    def __init__(self, database: Database) -> None:
        self._db = database

    def get(self, visit_id: int) -> Visit:
        for visit in self._select("WHERE id = ?", visit_id):
            return visit
        raise StoreError(f"there is no visit {visit_id}")

    def search(
        self,
        *,
        person_id: str | None = None,
        camera: str | None = None,
        outcome: str | None = None,
        since: str | None = None,
        before: str | None = None,
        following: tuple[str, int] | None = None,
        limit: int = -1,
    ) -> list[Visit]:
        """The newest first. `since` and `before` are timestamps; `following` is a page's last `started` and `id`."""
        if person_id and outcome not in (None, "identified"):
            return []
        matches = {"person_id = ?": person_id, "camera = ?": camera, "outcome = ?": None if person_id else outcome}
        clause, values = where(matches | {"started >= ?": since, "started < ?": before})
        if following:
            clause, values = f"{clause} AND (started, id) < (?, ?)", [*values, *following]
        return self._select(f"{clause} ORDER BY started DESC, id DESC LIMIT ?", *values, limit)

    def open(self) -> list[Visit]:
        return self._select("INDEXED BY open_visits WHERE ended IS NULL")

    def find_open(self, origin: str, camera: str, track: str) -> Visit | None:
        clause = "INDEXED BY open_visits WHERE ended IS NULL AND origin = ? AND camera = ? AND track = ?"
        return next(iter(self._select(clause, origin, camera, track)), None)

    def disowned_tracks(self, camera: str) -> set[str]:
        """Open ones whose name was taken away, which their worker may go on believing."""
        clause = "INDEXED BY open_visits WHERE ended IS NULL AND camera = ? AND withdrawn NOTNULL AND person_id ISNULL"
        return {visit.track for visit in self._select(clause, camera)}

    def thumbnail(self, visit_id: int) -> bytes | None:
        jpeg: bytes | None = self._db.value("SELECT jpeg FROM thumbnails WHERE visit_id = ?", visit_id)
        return jpeg

    def with_thumbnails(self, ids: Iterable[int]) -> set[int]:
        sql = "SELECT visit_id FROM thumbnails WHERE visit_id IN (SELECT value FROM json_each(?))"
        return {row[0] for row in self._db.rows(sql, json.dumps(list(ids)))}

    def last_named_thumbnail(self, camera: str) -> bytes | None:
        named = "camera = ? AND outcome = 'identified' AND +person_id IS NOT NULL"
        newest = f"SELECT id FROM visits WHERE {named} ORDER BY started DESC LIMIT 1"
        return self.thumbnail(self._db.value(newest, camera))

    def last_of_each_person(self) -> list[tuple[str, str, tuple[str, str] | None]]:
        """Everyone's id and name, with the start and the camera of their latest visit."""
        latest = "SELECT id FROM visits WHERE person_id = people.id ORDER BY started DESC LIMIT 1"
        rows = self._db.rows(
            f"SELECT people.id, name, started, camera FROM people LEFT JOIN visits ON visits.id = ({latest})"
        )
        return [(person_id, name, started and (started, camera)) for person_id, name, started, camera in rows]

    def correct(self, visit_id: int) -> None:
        """That was not them: take the name out of a visit and its events, and delete its thumbnail."""
        with self._db.transaction():
            if self.get(visit_id).person_id is None:
                raise StoreError(f"visit {visit_id} names nobody")
            unsure = "json_set(details, '$.outcome', 'unsure', '$.probability', NULL)"
            sql = f"UPDATE events SET person_id = NULL, details = {unsure} WHERE visit_id = ? AND type = 'left'"
            self._db.rows(sql, visit_id)
            self._db.rows("DELETE FROM events WHERE visit_id = ? AND person_id IS NOT NULL", visit_id)
            self._withdraw(visit_id, "corrected")

    def erase(self, person_id: str) -> None:
        """Delete the visits that ever bore this name. One that now bears another loses only its events with this."""
        named = "SELECT visit_id FROM events WHERE person_id = ?1 UNION SELECT id FROM visits WHERE person_id = ?1"
        for visit in self._select(f"WHERE id IN ({named}) AND coalesce(person_id, ?1) = ?1", person_id):
            if visit.ended:
                self._db.rows("DELETE FROM visits WHERE id = ?", visit.id)
            else:  # subscribers are still owed its `retracted` and its `left`
                self._db.rows("DELETE FROM events WHERE visit_id = ?", visit.id)
                self._withdraw(visit.id, "erased")
        self._db.rows("DELETE FROM events WHERE person_id = ?", person_id)

    def _withdraw(self, visit_id: int, why: str) -> None:
        self._db.rows("DELETE FROM thumbnails WHERE visit_id = ?", visit_id)
        self._db.rows(
            """UPDATE visits SET person_id = NULL, portrait_id = NULL, withdrawn = ?,
            outcome = iif(ended IS NULL, outcome, 'unsure') WHERE id = ?""",
            why,
            visit_id,
        )

    def _select(self, clause: str, *values: object) -> list[Visit]:
        rows = self._db.rows(f"SELECT {_COLUMNS} FROM visits {clause}", *values)
        return [Visit(*row[:-1], details=json.loads(row[-1])) for row in rows]  # type: ignore[misc]
