"""CURVE keys: the daemon's own pair, and a list of the peers that it lets in."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import zmq

from streams.errors import UserError
from streams.typed import build

SUBSCRIBERS, NODES = "subscribers", "nodes"


@dataclass(frozen=True, repr=False)
class Key:
    """What one side of a link needs, in ZeroMQ's Z85 text. In the daemon's own, `server` equals `public`."""

    public: str
    secret: str
    server: str

    @classmethod
    def new(cls, server: str | None = None) -> Self:
        public, secret = (half.decode() for half in zmq.curve_keypair())
        return cls(public, secret, server or public)

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            with path.open("rb") as file:
                key = build(cls, json.loads(file.read(4096)))
        except OSError as error:
            raise UserError(f"cannot read the key {path}: {error.strerror}") from None
        except (ValueError, TypeError):
            key = None
        if key is None or any(len(part) != 40 for part in asdict(key).values()):
            raise UserError(f"{path} is not a key that `doorward keys` made")
        return key

    def save(self, path: Path) -> None:
        """Never over another file, and readable only by its owner."""
        with open(path, "x", encoding="ascii", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            json.dump(asdict(self), file)

    def secure(self, socket: "zmq.Socket[Any]") -> None:
        """For the binds or connections that follow."""
        socket.curve_publickey, socket.curve_secretkey = self.public.encode(), self.secret.encode()
        if self.server == self.public:
            socket.curve_server = True
        else:
            socket.curve_serverkey = self.server.encode()


class Keyring:
    """The `keys` folder. Each role has its own list, so that a subscriber's key opens no other socket."""

    def __init__(self, data_folder: Path, role: str = SUBSCRIBERS) -> None:
        self.role = role
        self._own = data_folder / "keys" / "daemon.key"
        self._allowed = data_folder / "keys" / role

    def own(self) -> Key:
        if not self._own.exists():
            self._own.parent.mkdir(0o700, exist_ok=True)
            Key.new().save(self._own)
        return Key.load(self._own)

    def allowed(self) -> dict[str, str]:
        """Public keys by name."""
        return {path.stem: path.read_text("ascii", "replace").strip() for path in sorted(self._allowed.glob("*.pub"))}

    def issue(self, name: str, path: Path) -> None:
        """Write a new peer's key to `path`, and allow it. Its secret half is kept nowhere else."""
        if not re.fullmatch(r"\w[\w.-]{0,63}", name):
            raise UserError("a key's name takes up to 64 letters, digits, dots and hyphens")
        if name in self.allowed():
            raise UserError(f"there is a key called {name} already; revoke it first, or choose another name")
        key = Key.new(server=self.own().public)
        key.save(path)
        self._allowed.mkdir(0o700, exist_ok=True)
        (self._allowed / f"{name}.pub").write_text(key.public, "ascii")

    def revoke(self, name: str) -> None:
        if name not in self.allowed():
            command = "doorward keys --node" if self.role == NODES else "doorward keys"
            raise UserError(f"there is no key called {name} among the {self.role}; `{command}` lists them")
        (self._allowed / f"{name}.pub").unlink()

    @contextmanager
    def guarding(self, *sockets: "zmq.Socket[Any]") -> Iterator[None]:
        """Let only the allowed keys through the binds that follow. A context can have one guard."""
        from zmq.auth.thread import ThreadAuthenticator

        # CURVE alone would encrypt the link, and let anyone use it.
        authenticator = ThreadAuthenticator(sockets[0].context)
        authenticator.start()
        try:
            authenticator.configure_curve_callback(self.role, self)
            for socket in sockets:
                socket.zap_domain = self.role.encode()
                self.own().secure(socket)
            yield
        finally:
            authenticator.stop()

    def callback(self, domain: str, key: bytes) -> bool:
        """What pyzmq's authenticator asks of each new connection."""
        return key.decode() in self.allowed().values()
