"""The data folder: what lies where in it, and who may use it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from store.database import Database
from streams import endpoints
from streams.errors import UserError

DATABASE = "doorward.db"
SETTINGS = "config.toml"
LOCK = "daemon.lock"
REMADE = ("cache", "models", "sockets", LOCK)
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

    def create(self) -> None:
        """Make it if need be, and close it to other users."""
        try:
            self.path.mkdir(0o700, parents=True, exist_ok=True)
            if self.path.stat().st_mode & 0o077:
                self._make_private()
        except OSError as error:
            raise UserError(f"cannot use {self.path} as the data folder: {error.strerror}") from None

    def open(self, *, create: bool = True, wait_s: float = 30.0) -> Database:
        """Without `create`, a missing database reads as an empty one, and nothing is left behind."""
        if not (create or self.database.exists()):
            return Database(None)
        self.create()
        return Database(self.database, wait_s)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Be the folder's only daemon. The system lets go of the lock however the process ends."""
        import filelock

        self.create()
        lock = filelock.FileLock(self.path / LOCK, mode=0o600)
        try:
            lock.acquire(timeout=0.2)
        except filelock.Timeout:
            raise UserError(
                f"a daemon is already running on {self.path}: stop it first, or set DOORWARD_DATA to another folder"
            ) from None
        try:
            yield
        finally:
            lock.release()

    def _make_private(self) -> None:
        if self.path.stat().st_mode & 0o1000:  # sticky, like /tmp: closing it would lock everyone else out
            raise UserError(f"{self.path} is shared by all users: set DOORWARD_DATA to a folder of its own")
        self.path.chmod(0o700)


def private_opener(path: str, flags: int) -> int:
    """For `open`: a new file that only its owner can read."""
    return os.open(path, flags, 0o600)
