"""Where the data folder and the sockets are."""

import hashlib
import ipaddress
import os
import stat
import sys
from pathlib import Path

from streams.errors import UserError

_WINDOWS_EVENTS = "tcp://127.0.0.1:8711"
_MAX_FOLDER_BYTES = 80  # an ipc path holds 103 bytes on macOS, and the socket's own name needs some


def at_home(path: str | Path) -> Path:
    """With a leading ~ expanded, unless it names no user, on which pathlib would raise."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def data_folder() -> Path:
    if given := os.environ.get("DOORWARD_DATA"):
        return at_home(given).resolve()
    import platformdirs

    return platformdirs.user_data_path("doorward", appauthor=False).resolve()


def local_events(folder: Path) -> str:
    """Where the daemon of a data folder publishes for its own user."""
    return _WINDOWS_EVENTS if sys.platform == "win32" else private(folder, "events")


def private(folder: Path, name: str) -> str:
    """An endpoint for Doorward's own processes. On Windows, binding it picks a free port."""
    return "tcp://127.0.0.1:*" if sys.platform == "win32" else f"ipc://{socket_folder(folder) / name}"


def history(events: str) -> str:
    """The endpoint that answers questions, beside the one that publishes: the next port, or a longer path."""
    if events.startswith("ipc://"):
        return f"{events}-history"
    host, port = _split(events)
    return f"tcp://{host}:{port + 1}"


def is_local(endpoint: str) -> bool:
    """Whether only this machine can reach it."""
    if endpoint.startswith("ipc://"):
        return True
    host, _ = _split(endpoint)
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False


def socket_folder(folder: Path) -> Path:
    """In the data folder, unless that makes a path too long for a socket."""
    inside = folder / "sockets"
    if sys.platform == "win32" or len(os.fsencode(inside)) <= _MAX_FOLDER_BYTES:
        return inside
    outside = Path("/tmp") / f"doorward-{os.getuid()}-{hashlib.sha256(os.fsencode(folder)).hexdigest()[:16]}"
    outside.mkdir(0o700, exist_ok=True)
    found = outside.lstat()
    if found.st_uid != os.getuid() or found.st_mode & 0o077 or not stat.S_ISDIR(found.st_mode):
        raise UserError(f"{outside} is not private to you: remove it, or give DOORWARD_DATA a shorter path")
    return outside


def _split(endpoint: str) -> tuple[str, int]:
    host, _, port = endpoint.removeprefix("tcp://").rpartition(":")
    if not (endpoint.startswith("tcp://") and host and port.isdecimal() and 0 < int(port) < 65535):
        raise UserError("an endpoint must look like tcp://127.0.0.1:8711 or ipc:///path/to/socket")
    return host, int(port)
