"""Deleting what has grown old, by a clock that a wrong date cannot push forward."""

import time
from dataclasses import dataclass

from store.database import Database, timestamp
from store.people import People

DAY_S = 86_400.0
JUMP_S = 30.0
"""A smaller step of the wall clock is an ordinary correction."""
LONGEST_PAUSE_S = 366 * DAY_S
"""A longer time between two runs is taken for a wrong date."""
_SAVE_EVERY_S = 600.0
_BATCH = 2000  # rows deleted at once, so that the hub is never away for long
_ORIGINS_KEPT_S = 30 * DAY_S


def _running_s() -> float:
    """Never jumps, and goes on while the machine sleeps where the system can tell."""
    return time.clock_gettime(time.CLOCK_BOOTTIME) if hasattr(time, "CLOCK_BOOTTIME") else time.monotonic()


class AgeClock:
    """Seconds that have really passed. It trusts the wall clock only for the pause between two runs."""

    def __init__(self, database: Database) -> None:
        self._db = database
        wall_s = time.time()
        with database.transaction(write=False):
            saved_s = database.recall("age_s") or 0.0
            pause_s = wall_s - (database.recall("age_read_at_s") or wall_s)
        believed = -JUMP_S < pause_s < LONGEST_PAUSE_S
        self._start_s = saved_s + (max(pause_s, 0.0) if believed else 0.0) - _running_s()
        self._wall_ahead_s = wall_s - self.age_s() - (0.0 if believed else pause_s)
        self._save_at_s = -float("inf")

    def age_s(self) -> float:
        return self._start_s + _running_s()

    def jump_s(self) -> float:
        """How far the wall clock has jumped since the last call, or the last run: usually zero."""
        before_s, self._wall_ahead_s = self._wall_ahead_s, time.time() - self.age_s()
        if abs(self._wall_ahead_s - before_s) < JUMP_S:
            return 0.0
        self._save_at_s = -float("inf")
        return self._wall_ahead_s - before_s

    def save_if_due(self) -> None:
        if self.age_s() >= self._save_at_s:
            with self._db.transaction():
                self._db.remember("age_s", self.age_s())
                self._db.remember("age_read_at_s", time.time())
            self._save_at_s = self.age_s() + _SAVE_EVERY_S


@dataclass(frozen=True)
class Lifetimes:
    events_s: float
    """Also how long an expired enrolment can still be renewed."""
    thumbnails_s: float


def sweep(database: Database, lifetimes: Lifetimes, age_s: float) -> None:
    """Delete one batch of what is due. It writes nothing when nothing is."""
    cutoff_s = age_s - lifetimes.events_s
    if last := _last_due(database, "events", cutoff_s):
        with database.transaction():
            database.rows("DELETE FROM events WHERE seq <= ?", last)
            database.remember("expired_to", last)
            database.rows("DELETE FROM origins WHERE age_s < ?", age_s - _ORIGINS_KEPT_S)
    if last := _last_due(database, "visits", cutoff_s, "ended IS NOT NULL"):
        unused = "NOT EXISTS (SELECT 1 FROM events WHERE visit_id = visits.id)"
        database.rows(f"DELETE FROM visits WHERE id <= ? AND ended IS NOT NULL AND {unused}", last)
    if last := _last_due(database, "thumbnails", age_s - lifetimes.thumbnails_s):
        sql = "DELETE FROM thumbnails WHERE visit_id <= ? AND age_s < ?"
        database.rows(sql, last, age_s - lifetimes.thumbnails_s)
    _expire_enrolments(database, cutoff_s, age_s)


def _last_due(database: Database, table: str, cutoff_s: float, condition: str = "1") -> int | None:
    """Rows are added in the order of their age, so those that are due come first."""
    oldest = f"SELECT rowid AS id, age_s FROM {table} WHERE {condition} ORDER BY rowid LIMIT ?"
    sql = f"SELECT max(id) FROM ({oldest}) WHERE age_s < ?"
    last: int | None = database.value(sql, 1, cutoff_s) and database.value(sql, _BATCH, cutoff_s)
    return last


def _expire_enrolments(database: Database, cutoff_s: float, age_s: float) -> None:
    """Recognition stops by the wall clock, which can be undone. Erasure, which cannot, waits on the age clock."""
    people = People(database)
    due = """SELECT id, expires <= ?1, lapsed_age_s FROM people WHERE expires IS NOT NULL
        AND ((expires <= ?1) != (lapsed_age_s IS NOT NULL) OR lapsed_age_s < ?2) LIMIT 20"""
    if not database.rows(due, timestamp(), cutoff_s):
        return
    with database.transaction():
        for person_id, expired, lapsed_age_s in database.rows(due, timestamp(), cutoff_s):
            if expired and lapsed_age_s is not None:
                people.forget(person_id)
            else:
                database.rows("UPDATE people SET lapsed_age_s = ? WHERE id = ?", age_s if expired else None, person_id)
                people.touch(person_id)
