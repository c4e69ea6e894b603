"""The hub's socket for nodes. It demands CURVE and a listed key even on loopback, since it hands out the gallery."""

import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path

import zmq

from agent.cluster.protocol import Report
from agent.daemon.previews import Preview
from agent.daemon.protocol import MAX_MESSAGE_BYTES, Batch, GalleryRequest
from streams.keys import NODES, Keyring
from streams.sockets import PER_TURN, Context, bind, open_socket
from streams.typed import one_of
from streams.wire import Inbox, Message

log = logging.getLogger(__name__)

FromNode = Report | Batch | GalleryRequest | Preview
_FROM_NODE: Callable[[Message], FromNode] = one_of(Report, Batch, GalleryRequest, Preview)


class Entrance(ExitStack):
    def __init__(self, folder: Path, endpoint: str) -> None:
        super().__init__()
        self.inbox = Inbox(MAX_MESSAGE_BYTES)
        self._keyring = Keyring(folder, NODES)
        self.read_keys()
        if not self._machines:
            log.warning("No node can join yet: make a key for each machine with `doorward keys NAME --node`.")
        with ExitStack() as opening:
            context: Context = zmq.Context()  # its own, since the subscribers' keys may be guarding the daemon's
            opening.callback(context.destroy)
            self.socket = open_socket(context, zmq.ROUTER, MAX_MESSAGE_BYTES)
            self.socket.router_handover = True  # a node that connects anew takes over from its dead connection
            self.socket.tcp_keepalive, self.socket.tcp_keepalive_idle = 1, 60
            self.socket.backlog = 1024  # after a restart, all of them come at once
            opening.enter_context(self._keyring.guarding(self.socket))
            self.endpoint = bind(self.socket, endpoint)
            self.push(opening.pop_all())

    def read_keys(self) -> None:
        """From now on, a connection whose key was revoked is not heard."""
        self._machines = {public: name for name, public in self._keyring.allowed().items()}

    def waiting(self) -> Iterator[tuple[str, list[bytes], FromNode]]:
        """Each message after the name of its key, and its envelope: the node's id and the route."""
        for _ in range(PER_TURN):
            try:
                *envelope, data = self.socket.recv_multipart(zmq.NOBLOCK, copy=False)
            except zmq.Again:
                return
            machine = self._machines.get(str(data["User-Id"]))
            if machine and len(envelope) != 2:
                self.inbox.malformed += 1
            elif machine and (message := self.inbox.read(data.bytes, _FROM_NODE)):
                yield machine, [part.bytes for part in envelope], message
