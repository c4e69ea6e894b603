"""What the web process is told of the daemon that it serves, and how it reaches that daemon."""

import socket
from dataclasses import dataclass, field
from pathlib import Path

from agent.engines import EngineSpec
from agent.folder import UPLOADS, DataFolder
from agent.settings import Web
from streams import endpoints
from streams.client import ask_status
from streams.errors import UserError
from streams.wire import Message


class DaemonAway(UserError):
    def __init__(self) -> None:
        super().__init__("the daemon does not answer: look at its log")


@dataclass(frozen=True)
class Site:
    folder: DataFolder
    web: Web
    engine: EngineSpec
    settings_file: Path | None
    """Where its cameras are, or are to be. None if they came from the command line."""
    token: str = field(repr=False)
    certificate: tuple[Path, Path] | None
    listener: socket.socket
    bell: socket.socket

    @property
    def events(self) -> str:
        return endpoints.local_events(self.folder.path)

    @property
    def uploads(self) -> Path:
        return self.folder.path / UPLOADS

    def status(self) -> Message:
        if status := ask_status(self.events):
            return status
        raise DaemonAway

    def reload(self) -> None:
        """Have the daemon read its settings again."""
        self.bell.send(b"!")
