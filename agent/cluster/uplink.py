"""A node's one connection to its hub."""

import itertools
import logging
import math
import secrets
import time
from collections.abc import Callable
from pathlib import Path

import zmq

from agent.cluster.protocol import endpoint
from agent.daemon.loop import Loop
from agent.daemon.protocol import MAX_MESSAGE_BYTES, TICK_S
from streams.errors import UserError
from streams.keys import Key
from streams.sockets import PER_TURN, Context, Socket, open_socket, send

log = logging.getLogger(__name__)

_ANSWERS_WITHIN_S = 2.5 * TICK_S
_CONNECT_ANEW_S = 4.0


class Uplink:
    """`hub` is an endpoint, or a file that lists the addresses to try. `on_message` gets a route and its data.

    When the hub is quiet for a few seconds, this connects anew. That covers what ZeroMQ's own retries do not: a
    refused key, a hub that has moved, and a partition, after which TCP would take as long again to notice its end.
    """

    def __init__(
        self, context: Context, loop: Loop, hub: str | Path, key: Key, on_message: Callable[[bytes, bytes], None]
    ) -> None:
        self._context, self._loop, self._hub, self._key, self._on_message = context, loop, hub, key, on_message
        self._identity = b"n" + secrets.token_bytes(8)  # one that begins with a zero is reserved
        self._socket: Socket | None = None
        self._endpoints = [hub] if isinstance(hub, str) else []
        self._attempts = itertools.count()
        self._heard_s = self._connected_s = -math.inf
        self._complaint: str | None = None

    @property
    def answering(self) -> bool:
        return time.monotonic() - self._heard_s < _ANSWERS_WITHIN_S

    def send(self, route: bytes, data: bytes) -> None:
        if self._socket:
            send(self._socket, route, data)

    def tick(self) -> None:
        if time.monotonic() - max(self._heard_s, self._connected_s) < _CONNECT_ANEW_S:
            return
        if self._socket:
            address = self._socket.getsockopt_string(zmq.LAST_ENDPOINT)
            self._complain(f"The hub at {address} does not answer: it is away, or does not allow this key.")
            self.close()
        try:
            self._endpoints = _read(self._hub) if isinstance(self._hub, Path) else self._endpoints
        except UserError as error:
            if not self._endpoints:  # otherwise the hub may well be where it was
                self._complain(f"Waiting for the hub's address: {error}.")
                return
        self._connect(self._endpoints[next(self._attempts) % len(self._endpoints)])

    def close(self, linger_s: float = 0.0) -> None:
        if self._socket:
            self._loop.ignore(self._socket)
            self._socket.close(round(1000 * linger_s))
            self._socket = None

    def _connect(self, address: str) -> None:
        socket = self._socket = open_socket(self._context, zmq.DEALER, MAX_MESSAGE_BYTES)
        socket.identity, socket.ipv6, socket.sndhwm = self._identity, "[" in address, 100
        self._key.secure(socket)
        socket.connect(address)
        self._loop.listen(socket, lambda: self._receive(socket))
        self._connected_s = time.monotonic()

    def _receive(self, socket: Socket) -> None:
        for _ in range(PER_TURN):
            if not socket.poll(0):
                return
            *route, data = socket.recv_multipart()
            if self._complaint:
                log.info("The hub answers.")
            self._on_message(b"".join(route), data)
            self._heard_s, self._complaint = time.monotonic(), None

    def _complain(self, complaint: str) -> None:
        if complaint != self._complaint:
            log.warning("%s", complaint)
        self._complaint = complaint


def _read(path: Path) -> list[str]:
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            lines = file.read(4096).split()
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from None
    if not lines:
        raise UserError(f"{path} is empty")
    return [endpoint(line) for line in lines]
