"""A hub, whoever runs its cameras, and the loop that turns both. `run`, `hub`, `replay` and `demo` are made of it."""

import time
from collections.abc import Sequence
from typing import Protocol

from agent.daemon.hub import Hub
from agent.daemon.loop import Loop, Signals
from agent.daemon.outbox import Outbox
from agent.daemon.plan import CameraPlan
from agent.daemon.protocol import TICK_S, CameraHealth
from streams.wire import Inbox, Message


class Crew(Protocol):
    """A `Supervisor` of this machine's processes, or a `Fleet` of nodes that each have one."""

    inbox: Inbox
    outbox: Outbox
    has_been_ready: bool

    def attach(self, loop: Loop, hub: Hub) -> None: ...
    def want(self, plans: Sequence[CameraPlan], workers: int) -> None: ...
    def tick(self) -> None: ...
    def origins(self) -> set[str]: ...
    def health(self) -> dict[str, CameraHealth]: ...
    def status(self) -> Message: ...
    def begin_stop(self) -> None: ...
    def running(self) -> bool: ...
    def close(self) -> None: ...


class Pipeline(Loop):
    def __init__(self, hub: Hub, crew: Crew, signals: Signals) -> None:
        super().__init__(signals)
        self._hub, self._crew = hub, crew
        crew.attach(self, hub)

    def turn(self, at_most_s: float = TICK_S) -> bool:
        if ticked := super().turn(at_most_s):
            self._crew.tick()
            self._settle()
        return ticked

    def stop(self, patience_s: float) -> None:
        """End every process, and every open track. A worker that takes too long is killed."""
        deadline_s = time.monotonic() + patience_s
        self._crew.begin_stop()
        while self._crew.running() and time.monotonic() < deadline_s:
            super().turn(0.02)
        self._crew.close()
        self._settle()

    def _settle(self) -> None:
        self._hub.close_abandoned(self._crew.origins())
        while (batch := self._crew.outbox.batch()).records and self._hub.store([batch]):
            self._crew.outbox.stored(batch.records[-1].number)
