"""Sockets that never block their owner, with a limit on what they take."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import zmq

from streams import endpoints
from streams.errors import UserError
from streams.wire import Inbox, Message

T = TypeVar("T")
Socket = zmq.Socket[bytes]
Context = zmq.Context[Socket]
PER_TURN = 256  # messages taken before the owner's other work gets a turn


@contextmanager
def sockets_in(folder: Path) -> Iterator[Context]:
    """A context for binding the private endpoints of a folder that nobody else is using."""
    place = endpoints.socket_folder(folder)
    place.mkdir(0o700, exist_ok=True)
    context: Context = zmq.Context()
    try:
        yield context
    finally:
        context.destroy()
        with suppress(OSError):
            for path in filter(Path.is_socket, list(place.iterdir())):
                path.unlink()
            place.rmdir()


def open_socket(context: Context, kind: int, max_bytes: int) -> Socket:
    socket = context.socket(kind)
    socket.linger = 0
    # Somewhat more than the inbox takes: past this, ZeroMQ hangs up before anything can be counted.
    socket.maxmsgsize = 4 * max_bytes
    return socket


def bind(socket: Socket, endpoint: str) -> str:
    """Returns the endpoint, with the port that a * became."""
    socket.ipv6 = "[" in endpoint
    try:
        socket.bind(endpoint)
    except zmq.ZMQError as error:
        raise UserError(f"cannot listen on {endpoint}: {zmq.strerror(error.errno or 0)}") from None
    return socket.getsockopt_string(zmq.LAST_ENDPOINT)


def send(socket: Socket, *parts: bytes) -> bool:
    """False if the peer is away or far behind."""
    try:
        socket.send_multipart(parts, zmq.NOBLOCK)
    except zmq.Again:
        return False
    return True


def waiting(socket: Socket, inbox: Inbox, parse: Callable[[Message], T]) -> Iterator[tuple[list[bytes], T]]:
    """The well-formed messages that have arrived, each after the parts that came before it: its sender, or topic."""
    for _ in range(PER_TURN):
        try:
            *envelope, data = socket.recv_multipart(zmq.NOBLOCK)
        except zmq.Again:
            return
        if (message := inbox.read(data, parse)) is not None:
            yield envelope, message
