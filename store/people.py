"""The gallery: who is enrolled, their portraits, and the templates cached from them."""

import difflib
import json
import secrets
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from store import names
from store.database import Database, StoreError, timestamp
from store.visits import Visits

MAX_PORTRAITS = 2000
"""For one person."""
MAX_CONSENT_CHARACTERS = 2000
_TEMPLATES_KEPT = 2  # for one person: one for each engine
_SELECT = """SELECT id, name, enrolled, consent, expires, (SELECT count(*) FROM portraits WHERE person_id = people.id),
    revision FROM people"""
_CURRENT = "(expires IS NULL OR expires > ?)"


@dataclass(frozen=True)
class Person:
    id: str
    name: str
    enrolled: str
    consent: str | None
    expires: str | None
    portraits: int
    revision: int

    @property
    def expired(self) -> bool:
        return self.expires is not None and self.expires <= timestamp()


@dataclass(frozen=True)
class Portrait:
    id: int
    added: str
    source: str
    jpeg: bytes


@dataclass(frozen=True)
class Terms:
    """None leaves a field as it is, and an empty string clears it."""

    consent: str | None = None
    expires: str | None = None
    """A `timestamp`."""

    def __post_init__(self) -> None:
        if len(self.consent or "") > MAX_CONSENT_CHARACTERS:
            raise StoreError(f"a consent note can have at most {MAX_CONSENT_CHARACTERS} characters")


class People:
    def __init__(self, database: Database) -> None:
        self._db = database

    def __len__(self) -> int:
        return int(self._db.value("SELECT count(*) FROM people"))

    def everyone(self) -> list[Person]:
        return sorted((Person(*row) for row in self._db.rows(_SELECT)), key=lambda person: person.name.casefold())

    def get(self, person_id: str) -> Person | None:
        return next((Person(*row) for row in self._db.rows(f"{_SELECT} WHERE id = ?", person_id)), None)

    def find(self, name: str) -> Person | None:
        rows = self._db.rows(f"{_SELECT} WHERE name_bucket = ?", names.bucket(name))
        return next((Person(*row) for row in rows if names.folded(row[1]) == names.folded(name)), None)

    def named(self, name: str) -> Person:
        """The person of this name or id, or an error that suggests who was meant."""
        if person := self.find(name) or self.get(names.checked(name)):
            return person
        known = {names.folded(person.name): person.name for person in self.everyone()}
        close = difflib.get_close_matches(names.folded(name), known, 1)
        hint = f'did you mean "{known[close[0]]}"?' if close else "`doorward people` lists who is"
        raise StoreError(f'nobody called "{name}" is enrolled; {hint}')

    def names(self, ids: Iterable[str]) -> dict[str, str]:
        """By id, for those who are still enrolled."""
        sql = "SELECT id, name FROM people WHERE id IN (SELECT value FROM json_each(?))"
        return dict(self._db.rows(sql, json.dumps(list(ids))))

    def portraits(self, person_id: str) -> list[Portrait]:
        sql = "SELECT id, added, source, jpeg FROM portraits WHERE person_id = ? ORDER BY id"
        return [Portrait(*row) for row in self._db.rows(sql, person_id)]

    def portrait(self, portrait_id: int) -> Portrait | None:
        rows = self._db.rows("SELECT id, added, source, jpeg FROM portraits WHERE id = ?", portrait_id)
        return Portrait(*rows[0]) if rows else None

    def portrait_ids(self, person_id: str) -> list[int]:
        return [row[0] for row in self._db.rows("SELECT id FROM portraits WHERE person_id = ? ORDER BY id", person_id)]

    def enrol(self, name: str, portraits: Sequence[tuple[str, bytes]]) -> Person:
        """Add (source, JPEG) pairs to the person of this name, who is created if need be."""
        name = names.checked(name)
        if not portraits:
            raise StoreError(f'there is no portrait to enrol "{name}" from')
        with self._db.transaction():
            person = self.find(name)
            check_room(name, len(portraits) + (person.portraits if person else 0))
            person_id = person.id if person else self._add(name)
            for source, jpeg in portraits:
                sql = "INSERT INTO portraits (person_id, added, source, jpeg) VALUES (?, ?, ?, ?)"
                self._db.rows(sql, person_id, timestamp(), source.encode(errors="replace").decode(), jpeg)
            self._portraits_changed(person_id)
            return self.named(name)

    def remove_portrait(self, portrait_id: int) -> None:
        with self._db.transaction():
            person_id = self._db.value("DELETE FROM portraits WHERE id = ? RETURNING person_id", portrait_id)
            if person_id is None:
                raise StoreError(f"there is no portrait {portrait_id}")
            if not self.portrait_ids(person_id):
                raise StoreError("that is their only portrait: add another first, or forget the person")
            self._portraits_changed(person_id)

    def rename(self, person_id: str, name: str) -> None:
        name = names.checked(name)
        with self._db.transaction():
            if (other := self.find(name)) and other.id != person_id:
                raise StoreError(f'someone called "{other.name}" is already enrolled; choose another name')
            sql = "UPDATE people SET name = ?, name_bucket = ? WHERE id = ?"
            self._db.rows(sql, name, names.bucket(name), person_id)

    def set_terms(self, person_id: str, terms: Terms) -> Person:
        with self._db.transaction():
            if terms.consent is not None:
                note = terms.consent.encode(errors="replace").decode()
                self._db.rows("UPDATE people SET consent = ? WHERE id = ?", note or None, person_id)
            if terms.expires is not None:
                sql = "UPDATE people SET expires = ?, lapsed_age_s = NULL WHERE id = ?"
                self._db.rows(sql, terms.expires or None, person_id)
                self.touch(person_id)
            if person := self.get(person_id):
                return person
            raise StoreError("that person has just been forgotten")

    def forget(self, person_id: str) -> None:
        """Erase the person with their portraits, templates, visits, thumbnails and events."""
        with self._db.transaction():
            Visits(self._db).erase(person_id)
            self._db.rows("DELETE FROM people WHERE id = ?", person_id)
            self._next_revision()

    def revision(self) -> int:
        """Rises whenever something changes that a recogniser must follow. A rename is no such change."""
        return int(self._db.recall("gallery_revision"))

    def touch(self, person_id: str) -> None:
        """Have the recognisers look at this person again."""
        self._db.rows("UPDATE people SET revision = ? WHERE id = ?", self._next_revision(), person_id)

    def current_ids(self) -> list[str]:
        """Those who may be recognised: everyone whose enrolment has not expired."""
        return [row[0] for row in self._db.rows(f"SELECT id FROM people WHERE {_CURRENT}", timestamp())]

    def changed_since(self, revision: int, limit: int) -> list[tuple[str, int]]:
        """The (id, revision) of those who may be recognised, the earliest change first."""
        sql = f"SELECT id, revision FROM people WHERE revision > ? AND {_CURRENT} ORDER BY revision LIMIT ?"
        return self._db.rows(sql, revision, timestamp(), limit)

    def templates(self, person_id: str) -> dict[str, bytes]:
        """By key. A damaged one counts as missing, and so gets made again."""
        rows = self._db.rows("SELECT key, crc, data FROM templates WHERE person_id = ?", person_id)
        return {key: data for key, crc, data in rows if zlib.crc32(data) == crc}

    def cache_template(self, person_id: str, portrait_ids: Sequence[int], key: str, data: bytes) -> None:
        """Does nothing unless the portraits that it was made from are still exactly the person's."""
        with self._db.transaction():
            if not portrait_ids or list(portrait_ids) != self.portrait_ids(person_id):
                return
            sql = "INSERT OR REPLACE INTO templates (person_id, key, crc, data) VALUES (?, ?, ?, ?)"
            self._db.rows(sql, person_id, key, zlib.crc32(data), data)
            older = "SELECT rowid FROM templates WHERE person_id = ? ORDER BY rowid DESC LIMIT -1 OFFSET ?"
            self._db.rows(f"DELETE FROM templates WHERE rowid IN ({older})", person_id, _TEMPLATES_KEPT)

    def _add(self, name: str) -> str:
        person_id = "p" + secrets.token_hex(6)
        sql = "INSERT INTO people (id, revision, name_bucket, enrolled, name) VALUES (?, ?, ?, ?, ?)"
        self._db.rows(sql, person_id, self._next_revision(), names.bucket(name), timestamp(), name)
        return person_id

    def _portraits_changed(self, person_id: str) -> None:
        self._db.rows("DELETE FROM templates WHERE person_id = ?", person_id)
        self.touch(person_id)

    def _next_revision(self) -> int:
        return int(self._db.value("UPDATE meta SET value = value + 1 WHERE key = 'gallery_revision' RETURNING value"))


def check_room(name: str, portraits: int) -> None:
    if portraits > MAX_PORTRAITS:
        raise StoreError(f'"{name}" would have {portraits} portraits, and one person can have {MAX_PORTRAITS}')
