"""The numbered event log. It keeps each track's events in their grammar, whatever is erased or dies meanwhile."""

import json
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from store.database import Database, timestamp
from store.people import People
from store.visits import Visit, Visits, where
from store.watches import Watches

Message = dict[str, Any]
"""An event as subscribers see it."""
_IN_COLUMNS = ("v", "seq", "type", "camera", "time", "person")
_SELECT = "SELECT seq, type, camera, time, person_id, details FROM events"


@dataclass(frozen=True)
class Entry:
    """An event on its way into the log."""

    number: int
    """Rises with each event from one origin."""
    message: Message
    """Its `seq` and `person` are ignored."""
    person_id: str | None = None
    portrait_id: int | None = None
    thumbnail: bytes | None = None
    node: str | None = None
    """In a cluster, the node that it comes from or stands in for."""
    age_s: float | None = None
    """When it was made, if that may be long before it is stored."""


@dataclass(frozen=True)
class Bounds:
    log: str
    """Changes when a backup is restored, since numbers past `forked_at` may then be given out again."""
    forked_at: int
    expired_to: int
    head: int
    """The last number given out."""


class EventLog:
    """`people` may be in another database, as when a replay keeps its events apart."""

    def __init__(self, database: Database, people: People) -> None:
        self._db = database
        self._people = people
        self._visits = Visits(database)
        self._watches = Watches(database)

    def bounds(self) -> Bounds:
        with self._db.transaction(write=False):
            head = self._db.value("SELECT seq FROM sqlite_sequence WHERE name = 'events'") or 0
            return Bounds(self._db.recall("log"), self._db.recall("forked_at"), self._db.recall("expired_to"), head)

    def fork(self) -> None:
        """Mark this copy of the log as going its own way from here."""
        with self._db.transaction():
            self._db.remember("forked_at", self.bounds().head)
            self._db.rows("UPDATE meta SET value = lower(hex(randomblob(8))) WHERE key = 'log'")

    def head_at(self, age_s: float) -> int:
        """The number of the last event that was stored before then."""
        last = self._db.value("SELECT seq FROM events WHERE age_s < ? ORDER BY seq DESC LIMIT 1", age_s) or 0
        following = self._db.value("SELECT min(seq) FROM events WHERE seq > ?", last)
        return int(following - 1) if following else self.bounds().head

    def after(self, seq: int, limit: int = -1) -> list[Message]:
        """The oldest first."""
        return self._select("WHERE seq > ? ORDER BY seq LIMIT ?", seq, limit)

    def search(
        self,
        *,
        person_id: str | None = None,
        camera: str | None = None,
        type: str | None = None,
        since: int = 0,
        last: int | None = None,
    ) -> Iterator[Message]:
        """The matching events after number `since`, the oldest first; only the `last` so many, if that is given."""
        # SQLite cannot know which index is the narrowest: a + keeps it off the others.
        wide = "+" if person_id else ""
        clause, values = where({"person_id = ?": person_id, f"{wide}camera = ?": camera, f"{wide}type = ?": type})
        if last is not None:
            sql = f"SELECT seq FROM events {clause} ORDER BY seq DESC LIMIT 1 OFFSET ?"
            since = max(since, self._db.value(sql, *values, last) or 0)
        while page := self._select(f"{clause} AND seq > ? ORDER BY seq LIMIT 1000", *values, since):
            yield from page
            since = page[-1]["seq"]

    def of_visit(self, visit_id: int) -> list[Message]:
        return self._select("WHERE visit_id = ? ORDER BY seq", visit_id)

    def about(self, person_id: str) -> list[Message]:
        """The events that name a person, and the nameless ones of their visits."""
        visits = "person_id IS NULL AND visit_id IN (SELECT id FROM visits WHERE person_id = ?1)"
        return self._select(f"WHERE person_id = ?1 OR ({visits}) ORDER BY seq", person_id)

    def append(self, origin: str, entries: Iterable[Entry], age_s: float) -> None:
        """Store those entries that this origin has not had stored before."""
        with self._db.transaction():
            stored_to = self._db.value("SELECT stored_to FROM origins WHERE id = ?", origin) or 0
            for entry in entries:
                if entry.number > stored_to:
                    stored_to = entry.number
                    self._add(origin, entry, age_s)
            self._db.rows("INSERT OR REPLACE INTO origins VALUES (?, ?, ?)", origin, stored_to, age_s)

    def open_origins(self) -> set[str]:
        """Those that have a visit open."""
        return {row[0] for row in self._db.rows("SELECT origin FROM visits INDEXED BY open_visits WHERE ended IS NULL")}

    def close_abandoned(self, alive: Collection[str], age_s: float) -> None:
        """Give a `left` to each open visit whose origin is gone."""
        if all(origin in alive for origin in self.open_origins()):
            return
        with self._db.transaction():
            for visit in self._visits.open():
                if visit.origin not in alive:
                    details = {key: value for key, value in visit.details.items() if key != "reason"}
                    message = {"type": "left", "camera": visit.camera, "time": timestamp(), **details}
                    self._add(visit.origin, Entry(0, message), age_s)

    def _add(self, origin: str, entry: Entry, age_s: float) -> None:
        message = entry.message
        if entry.node and not self._watches.admit(message["type"], message["camera"], entry.node, entry.age_s or age_s):
            return
        if message.get("track") is None:
            self._insert(entry, None, age_s)
            return
        key = (origin, message["camera"], message["track"])
        if message["type"] == "appeared":
            sql = (
                "INSERT OR IGNORE INTO visits (origin, camera, track, started, age_s, details) VALUES (?,?,?,?,?,'{}')"
            )
            self._db.rows(sql, *key, message["time"], age_s)
        if visit := self._visits.find_open(*key):
            for agreed in self._agreed(visit, entry):
                self._update(visit, agreed, self._insert(agreed, visit.id, age_s), age_s)

    def _agreed(self, visit: Visit, entry: Entry) -> list[Entry]:
        """What to store so that the entry fits the visit as stored, of whose erasure its sender may not have heard."""
        match entry.message["type"]:
            case "identified" if not (entry.person_id and self._people.names([entry.person_id])):
                return []
            case "retracted":
                return [] if visit.outcome == "unsure" else [replace(entry, person_id=visit.person_id)]
            case "left" if visit.outcome == "identified" and visit.person_id is None:
                message = {**entry.message, "probability": None}
                message.pop("outcome", None)
                retracted = {**message, "type": "retracted", "reason": visit.withdrawn}
                return [Entry(entry.number, retracted), Entry(entry.number, {**message, "outcome": "unsure"})]
            case "left":
                named_in_vain = entry.person_id and not visit.person_id
                thumbnail = None if named_in_vain or visit.withdrawn else entry.thumbnail
                message = {**entry.message, "outcome": visit.outcome}
                return [Entry(entry.number, message, visit.person_id, thumbnail=thumbnail)]
        return [entry]

    def _insert(self, entry: Entry, visit_id: int | None, age_s: float) -> str:
        message = entry.message
        details = json.dumps({k: v for k, v in message.items() if k not in _IN_COLUMNS}, separators=(",", ":"))
        self._db.rows(
            "INSERT INTO events (age_s, time, type, camera, visit_id, person_id, details) VALUES (?,?,?,?,?,?,?)",
            *(age_s, message["time"], message["type"], message["camera"], visit_id, entry.person_id, details),
        )
        return details

    def _update(self, visit: Visit, entry: Entry, details: str, age_s: float) -> None:
        kind = entry.message["type"]
        ended = entry.message["time"] if kind == "left" else None
        self._db.rows(
            "UPDATE visits SET ended = ?, age_s = ?, details = ? WHERE id = ?", ended, age_s, details, visit.id
        )
        verdict = "UPDATE visits SET outcome = ?, person_id = ?, portrait_id = ? WHERE id = ?"
        if kind in ("identified", "unknown"):
            self._db.rows(verdict, kind, entry.person_id, entry.portrait_id, visit.id)
        if kind == "retracted":
            self._db.rows(verdict, "unsure", None, None, visit.id)
            self._db.rows("DELETE FROM thumbnails WHERE visit_id = ?", visit.id)
        elif entry.thumbnail:
            sql = "INSERT OR REPLACE INTO thumbnails (visit_id, age_s, jpeg) VALUES (?, ?, ?)"
            self._db.rows(sql, visit.id, age_s, entry.thumbnail)

    def _select(self, clause: str, *values: object) -> list[Message]:
        with self._db.transaction(write=False):
            rows = self._db.rows(f"{_SELECT} {clause}", *values)
            names = self._people.names({row[4] for row in rows if row[4]})
        messages = []
        for seq, kind, camera, time, person_id, details in rows:
            message = {"v": 1, "seq": seq, "type": kind, "camera": camera, "time": time, **json.loads(details)}
            if "track" in message:
                message["person"] = {"id": person_id, "name": names[person_id]} if person_id in names else None
            messages.append(message)
        return messages
