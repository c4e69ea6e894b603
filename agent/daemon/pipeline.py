"""A hub and a supervisor in one process, and the loop that turns both. `run`, `replay` and `demo` are made of it."""

import math
import signal
import socket
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import zmq

from agent.daemon.hub import Hub
from agent.daemon.protocol import TICK_S
from agent.daemon.supervisor import Supervisor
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


class Pipeline:
    def __init__(self, hub: Hub, supervisor: Supervisor, signals: Signals) -> None:
        self._hub, self._supervisor = hub, supervisor
        self._poller = zmq.Poller()
        self._handlers: dict[Socket | int, Callable[[], Any]] = {}
        self._tick_at_s = 0.0
        self.listen(hub.socket, hub.serve)
        self.listen(supervisor.socket, supervisor.serve)
        self.listen(signals.bell.fileno(), lambda: signals.bell.recv(64))

    def listen(self, source: Socket | int, handler: Callable[[], Any]) -> None:
        self._poller.register(source, zmq.POLLIN)
        self._handlers[source] = handler

    def ignore(self, source: Socket | int) -> None:
        self._poller.unregister(source)

    def turn(self) -> bool:
        """Wait for something to do, and do it. True about once a second."""
        self._handle(self._tick_at_s - time.monotonic())
        if time.monotonic() < self._tick_at_s:
            return False
        self._supervisor.tick()
        self._settle()
        self._tick_at_s = time.monotonic() + TICK_S
        return True

    def stop(self, patience_s: float) -> None:
        """End every process, and every open track. A worker that takes too long is killed."""
        deadline_s = time.monotonic() + patience_s
        self._supervisor.begin_stop()
        while self._supervisor.running() and time.monotonic() < deadline_s:
            self._handle(0.02)
        self._supervisor.close()
        self._settle()

    def _handle(self, timeout_s: float) -> None:
        for source, _ in self._poller.poll(max(0, math.ceil(1000 * timeout_s))):
            self._handlers[source]()

    def _settle(self) -> None:
        self._hub.close_abandoned(self._supervisor.origins())
        batch = self._supervisor.outbox.batch()
        if batch.records and self._hub.store([batch]):
            self._supervisor.outbox.stored(batch.records[-1].number)
