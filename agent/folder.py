"""The data folder: what lies where in it, and who may use it."""

import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from store.database import Database
from streams import endpoints
from streams.errors import UserError

DATABASE = "doorward.db"
SETTINGS = "config.toml"
FALLBACK_SETTINGS = Path(SETTINGS)
LOCK = "daemon.lock"
STAGING = "unfinished-restore"
UPLOADS = "uploads"
REMADE = ("cache", "models", "sockets", LOCK, STAGING, UPLOADS)
"""What a backup can do without."""


@dataclass(frozen=True)
class DataFolder:
    path: Path

    @classmethod
    def default(cls) -> Self:
        return cls(endpoints.data_folder())

    @property
    def database(self) -> Path:
        return self.path / DATABASE

    @property
    def settings(self) -> Path:
        return self.path / SETTINGS

    def find_settings(self, given: Path | None) -> Path | None:
        """The settings file that counts, if there is one."""
        return given or next((path for path in (self.settings, FALLBACK_SETTINGS) if path.exists()), None)

    def create(self) -> None:
        """Make it if need be, and close it to other users."""
        try:
            self.path.mkdir(0o700, parents=True, exist_ok=True)
            if self.path.stat().st_mode & 0o077:
                self._make_private()
        except OSError as error:
            raise UserError(f"cannot use {self.path} as the data folder: {error.strerror}") from None

    def open(self, *, create: bool = True) -> Database:
        """Without `create`, a missing database reads as an empty one, and nothing is left behind."""
        if not (create or self.database.exists()):
            return Database(None)
        self.create()
        return Database(self.database)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Be the folder's only daemon."""
        self.create()
        with self._lock("BEGIN EXCLUSIVE", wait_s=0.2) as taken:
            if not taken:
                raise UserError(
                    f"a daemon is already running on {self.path}: stop it first, or set DOORWARD_DATA to another folder"
                )
            shutil.rmtree(self.path / STAGING, ignore_errors=True)  # left by a kill, and out of the reach of `forget`
            yield

    def is_locked(self) -> bool:
        if not (self.path / LOCK).exists():
            return False
        with self._lock("PRAGMA user_version", wait_s=0.0) as free:
            return not free

    @contextmanager
    def _lock(self, statement: str, wait_s: float) -> Iterator[bool]:
        """SQLite's lock on an empty file works on every system, and goes however its process ends."""
        if not (self.path / LOCK).exists():
            (self.path / LOCK).touch(0o600)
        with closing(sqlite3.connect(self.path / LOCK, timeout=wait_s, isolation_level=None)) as connection:
            try:
                connection.execute("PRAGMA journal_mode = OFF")
                connection.execute(statement)
                taken = True
            except sqlite3.DatabaseError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                    raise UserError(f"cannot lock {self.path / LOCK}: {error}") from None
                taken = False
            yield taken

    def _make_private(self) -> None:
        if self.path.stat().st_mode & 0o1000:  # sticky, like /tmp: closing it would lock everyone else out
            raise UserError(f"{self.path} is shared by all users: set DOORWARD_DATA to a folder of its own")
        self.path.chmod(0o700)


def private_opener(path: str, flags: int) -> int:
    """For `open`: a new file that only its owner can read."""
    return os.open(path, flags, 0o600)


def write_private(path: Path, data: bytes) -> None:
    """Put a file that only its owner can read in place, whole or not at all."""
    path.parent.mkdir(0o700, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        with open(draft := Path(scratch) / path.name, "xb", opener=private_opener) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
