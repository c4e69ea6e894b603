"""The loop of a process that waits on sockets, signals and a tick."""

import math
import signal
import socket
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import zmq

from agent.daemon.protocol import TICK_S
from streams.sockets import Socket


class Signals(ExitStack):
    """Turns signals into flags, and wakes the loop for them. For the main thread."""

    def __init__(self) -> None:
        super().__init__()
        self.stop = self.reload = False
        self.bell, ringer = map(self.enter_context, socket.socketpair())
        ringer.setblocking(False)
        self.callback(signal.set_wakeup_fd, signal.set_wakeup_fd(ringer.fileno()))
        for name in ("SIGTERM", "SIGINT", "SIGHUP"):
            if number := getattr(signal, name, None):
                self.callback(signal.signal, number, signal.signal(number, self._note))

    def _note(self, number: int, _: object) -> None:
        if number in (signal.SIGTERM, signal.SIGINT):
            self.stop = True
        else:
            self.reload = True


class Loop:
    def __init__(self, signals: Signals) -> None:
        self._poller = zmq.Poller()
        self._handlers: dict[Socket | int, Callable[[], Any]] = {}
        self._tick_at_s = 0.0
        self.listen(signals.bell.fileno(), lambda: signals.bell.recv(64))

    def listen(self, source: Socket | int, handler: Callable[[], Any]) -> None:
        self._poller.register(source, zmq.POLLIN)
        self._handlers[source] = handler

    def ignore(self, source: Socket | int) -> None:
        self._poller.unregister(source)
        del self._handlers[source]

    def turn(self, at_most_s: float = TICK_S) -> bool:
        """Wait for something to do, and do it. True about once a second."""
        timeout_s = min(self._tick_at_s - time.monotonic(), at_most_s)
        for source, _ in self._poller.poll(max(0, math.ceil(1000 * timeout_s))):
            if handler := self._handlers.get(source):
                handler()
        if time.monotonic() < self._tick_at_s:
            return False
        self._tick_at_s = time.monotonic() + TICK_S
        return True
