"""One SQLite file: its format version, its transactions, and its failures in plain words.

It keeps a rollback journal, which is gone after each commit, where a write-ahead log would hold on to erased rows.
Readers therefore hold up writers, so every read is fetched whole.
"""

import os
import sqlite3
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

MIGRATIONS = Path(__file__).with_name("migrations")
"""`N.sql` takes format N - 1 to format N. A released script never changes."""
FORMAT = 1
APPLICATION_ID = int.from_bytes(b"DRWD")
PAGE_BYTES = 1024  # the schema's padding is one page long
_SIGNS_OF_DAMAGE = ("Could not decode", "unsupported file format")  # they come with no telling error code


class StoreError(Exception):
    """The store refused. The message is one line that names the cause, and nothing was changed."""


class Unavailable(StoreError):
    """The disk is full, or another process has the file: worth trying again."""


class Damaged(StoreError):
    def __init__(self, path: Path | None, symptom: str) -> None:
        super().__init__(
            f"the database {path} is damaged ({symptom}) and was left as it is; "
            "put a backup in its place with `doorward restore --force FILE`"
        )


def timestamp(moment: datetime | None = None) -> str:
    """A time, by default the present, as the store and the events write it."""
    return (moment or datetime.now(UTC)).astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


class Database:
    """A connection, for one thread. With no path, a scratch database that goes when it is closed."""

    def __init__(self, path: Path | None) -> None:
        self.path = path
        with self._explained():
            if path and not path.exists():
                _create(path)
            self._connection = sqlite3.connect(path or "", timeout=30, isolation_level=None)
        try:
            self._prepare()
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    def wait_at_most(self, wait_s: float) -> None:
        """For another process's lock, before raising `Unavailable`."""
        self.rows(f"PRAGMA busy_timeout = {int(1000 * wait_s)}")

    def rows(self, sql: str, *values: Any) -> list[Any]:
        """Run one statement."""
        with self._explained():
            return self._connection.execute(sql, values).fetchall()

    def value(self, sql: str, *values: Any) -> Any:
        """The first column of the first row, or None."""
        rows = self.rows(sql, *values)
        return rows[0][0] if rows else None

    def version(self) -> int:
        """Changes whenever another connection has committed."""
        return int(self.value("PRAGMA data_version"))

    def recall(self, key: str) -> Any:
        return self.value("SELECT value FROM meta WHERE key = ?", key)

    def remember(self, key: str, value: str | float) -> None:
        self.rows("INSERT OR REPLACE INTO meta VALUES (?, ?)", key, value)

    @contextmanager
    def transaction(self, write: bool = True) -> Iterator[None]:
        """All or nothing, on one state of the file. Inside another transaction, it is part of that one."""
        if self._connection.in_transaction:
            yield
            return
        self.rows("BEGIN IMMEDIATE" if write else "BEGIN")
        try:
            yield
            self.rows("COMMIT")
        finally:
            with self._explained():
                self._connection.rollback()

    def check(self, limit_s: float = float("inf")) -> None:
        """Raise `Damaged` for any fault in the file's structure that can be found in the time."""
        deadline = time.monotonic() + limit_s
        self._connection.set_progress_handler(lambda: time.monotonic() > deadline, 1000)
        try:
            verdict = self.value("PRAGMA integrity_check(1)")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_INTERRUPT:
                return
            raise
        finally:
            self._connection.set_progress_handler(None, 0)
        if verdict != "ok":
            raise Damaged(self.path, verdict.splitlines()[-1])

    def copy_to(self, path: Path) -> None:
        """Write a consistent copy, even while other processes are writing."""
        self.rows("VACUUM INTO CAST(? AS TEXT)", os.fsencode(path))

    def _prepare(self) -> None:
        if self.path is None:
            _begin(self._connection)
        if self.value("PRAGMA application_id") != APPLICATION_ID:
            raise Damaged(self.path, "it is empty, or another program's")
        # EXTRA also syncs the journal's removal, which is the commit itself.
        for pragma in ("foreign_keys = ON", "secure_delete = ON", "synchronous = EXTRA", "cell_size_check = ON"):
            self.rows(f"PRAGMA {pragma}")
        found = self.value("PRAGMA user_version")
        if found > FORMAT:
            raise StoreError(f"{self.path} is in format {found}, and this Doorward reads up to {FORMAT}: upgrade it")
        with self._explained():
            _migrate(self._connection, found)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except UnicodeEncodeError as error:
            raise StoreError(f"{error.object!a} holds bytes that are not text") from None
        except UnicodeDecodeError as error:  # SQLite's complaint quoted a garbled schema
            raise Damaged(self.path, "malformed database schema") from error
        except sqlite3.DatabaseError as error:
            if str(error).startswith(_SIGNS_OF_DAMAGE):
                raise Damaged(self.path, "it holds garbled text") from error
            match getattr(error, "sqlite_errorcode", 0) & 0xFF:
                case sqlite3.SQLITE_CORRUPT | sqlite3.SQLITE_NOTADB:
                    raise Damaged(self.path, str(error)) from error
                case sqlite3.SQLITE_BUSY:
                    raise Unavailable(f"another process is keeping the database {self.path} locked") from error
                case sqlite3.SQLITE_FULL:
                    raise Unavailable(f"the disk that holds {self.path} is full: free some space") from error
                case sqlite3.SQLITE_IOERR | sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_READONLY:
                    raise Unavailable(f"cannot use {self.path} ({error}): is its disk full or read-only?") from error
            raise


def _create(path: Path) -> None:
    """The file appears whole or not at all, so that an empty one always means damage."""
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder) / path.name
        draft.touch(0o600)
        with closing(sqlite3.connect(draft, isolation_level=None)) as connection:
            _begin(connection)
            _migrate(connection, 0)
        try:
            os.link(draft, path)
        except FileExistsError:
            return  # another process was quicker


def _begin(connection: sqlite3.Connection) -> None:
    connection.executescript(f"PRAGMA page_size = {PAGE_BYTES}; PRAGMA application_id = {APPLICATION_ID}")


def _migrate(connection: sqlite3.Connection, found: int) -> None:
    for number in range(found + 1, FORMAT + 1):
        script = (MIGRATIONS / f"{number}.sql").read_text(encoding="utf-8")
        connection.executescript(f"BEGIN IMMEDIATE; {script}\nPRAGMA user_version = {number}; COMMIT")
