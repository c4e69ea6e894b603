"""`doorward node`: the supervisor of some cameras, whose hub is on another machine.

Its workers talk to it as they would to a hub, and it passes that on. It stores nothing.
"""

import logging
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

import zmq

from agent.cluster.health import Health
from agent.cluster.protocol import OWN_ROUTE, Brief, Report, WorkerHealth
from agent.cluster.uplink import Uplink
from agent.daemon import systemd
from agent.daemon.loop import Loop, Signals
from agent.daemon.plan import workers_for
from agent.daemon.previews import MAX_PREVIEW_BYTES
from agent.daemon.processes import WorkerSpec
from agent.daemon.protocol import MAX_MESSAGE_BYTES, Receipt, Reconnected
from agent.daemon.supervisor import Supervisor
from agent.engines import EngineSpec, choose_engine
from streams.keys import Key
from streams.sockets import PER_TURN, Context, open_socket, send, sockets_in
from streams.typed import one_of, tagged
from streams.wire import Inbox, Message

log = logging.getLogger(__name__)

HAND_OVER_S = 20.0
"""How long a node that is stopping waits for the hub to take its events."""
_CONGESTED_AFTER_S = 0.3
_FROM_HUB: Callable[[Message], Brief | Receipt] = one_of(Brief, Receipt)


@dataclass(frozen=True)
class NodeSpec:
    name: str
    cameras: tuple[str, ...]
    hub: str | Path
    key: Key
    weights: Path


def run_node(spec: NodeSpec, health: Health) -> None:
    """Until SIGTERM or Ctrl-C. If the hub comes back with another engine, the node starts afresh."""
    with Signals() as signals:
        while not signals.stop:
            Node(spec, health, signals).run()


class Node(ExitStack):
    def __init__(self, spec: NodeSpec, health: Health, signals: Signals) -> None:
        super().__init__()
        self._spec, self._health, self._signals = spec, health, signals
        self._loop = Loop(signals)
        self._inbox = Inbox(MAX_MESSAGE_BYTES)
        self._supervisor: Supervisor | None = None
        self._worker_spec: WorkerSpec | None = None
        self._brief: Brief | None = None
        self._routes: set[bytes] = set()
        self._previewed: set[str] = set()
        self._asked_s: float | None = None
        """When the oldest report went that has had no answer."""
        self._stopping = self._announced = False

    def run(self) -> None:
        with self:
            self._folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="doorward-node-")))
            self._context: Context = self.enter_context(sockets_in(self._folder))
            self._previews = open_socket(self._context, zmq.SUB, MAX_PREVIEW_BYTES)
            self._loop.listen(self._previews, self._pass_preview)
            self._uplink = Uplink(self._context, self._loop, self._spec.hub, self._spec.key, self._hear_hub)
            self.callback(self._uplink.close, linger_s=0.5)
            while not (self._signals.stop or self._stopping):
                if self._loop.turn():
                    if self._supervisor:
                        self._supervisor.tick()
                    self._tick()
            self._stop()

    def _tick(self) -> None:
        self._uplink.tick()
        self._asked_s = self._asked_s or time.monotonic()
        report = self._report()
        self._uplink.send(OWN_ROUTE, tagged(report))
        if self._supervisor:
            self._uplink.send(OWN_ROUTE, tagged(self._supervisor.outbox.heartbeat()))
            for endpoint in {pulse.previews for pulse in self._supervisor.pulses()} - self._previewed - {""}:
                self._previews.connect(endpoint)
                self._previewed.add(endpoint)
        if report.ready and not self._announced:
            self._announced = True
            systemd.notify("READY=1")
            log.info("Ready. Cameras offered: %d.", len(report.asked))
        self._health.beat(report.ready)
        systemd.notify("WATCHDOG=1")

    def _report(self) -> Report:
        report = Report(self._spec.name, () if self._stopping else self._spec.cameras, clock_s=time.time())
        if self._supervisor is None:
            return report
        workers = tuple(
            WorkerHealth(pulse.origin, pulse.ready, pulse.held_events, pulse.lost_events, pulse.malformed)
            for pulse in self._supervisor.pulses()
        )
        cameras = tuple(replace(health, key=name) for name, health in self._supervisor.health().items())
        return replace(report, ready=self._supervisor.has_been_ready, workers=workers, cameras=cameras)

    def _hear_hub(self, route: bytes, data: bytes) -> None:
        supervisor = self._supervisor
        if supervisor and not self._uplink.answering:
            while self._routes:
                send(supervisor.for_hub, self._routes.pop(), tagged(Reconnected()))
        if route != OWN_ROUTE:
            if supervisor:
                send(supervisor.for_hub, route, data)
        elif isinstance(message := self._inbox.read(data, _FROM_HUB), Brief):
            self._asked_s = None
            if message != self._brief and not self._stopping:
                self._obey(message)
        elif message and supervisor:
            supervisor.outbox.take(message)

    def _obey(self, brief: Brief) -> None:
        trained = Path(brief.trained) if brief.trained else None
        spec = WorkerSpec(
            EngineSpec(brief.engine, self._spec.weights, trained, brief.provider), cut_off_s=brief.cut_off_s
        )
        if self._worker_spec not in (None, spec):
            log.info("Starting afresh, since the hub's engine or `cut_off_s` has changed.")
            self._stopping = True
            return
        before, self._brief = self._brief or replace(brief, unknown=(), topics=()), brief
        if brief.unknown and brief.unknown != before.unknown:
            log.warning("The hub's settings have no camera called %s.", " or ".join(map(repr, brief.unknown)))
        for topic in set(brief.topics) ^ set(before.topics):
            (self._previews.subscribe if topic in brief.topics else self._previews.unsubscribe)(topic)
        supervisor = self._supervisor or self._start_supervisor(spec)
        workers = workers_for(len(self._spec.cameras), brief.workers)
        supervisor.want(brief.cameras, workers, "it was removed, or another node has it")

    def _start_supervisor(self, spec: WorkerSpec) -> Supervisor:
        log.info("Engine: %s, as on the hub.", spec.engine.name)
        choose_engine(spec.engine.name, spec.engine.weights, has_run_neural=True)  # fetches the weights
        supervisor = self._supervisor = Supervisor(self._context, self._folder, spec)
        self._worker_spec = spec
        self.callback(supervisor.close)
        self._loop.listen(supervisor.socket, supervisor.serve)
        self._loop.listen(supervisor.for_hub, lambda: self._pass_on(supervisor))
        return supervisor

    def _pass_on(self, supervisor: Supervisor) -> None:
        """What the hub is not there to take is dropped, since a worker repeats itself."""
        for _ in range(PER_TURN):
            if not supervisor.for_hub.poll(0):
                return
            route, *_, data = supervisor.for_hub.recv_multipart()
            self._routes.add(route)
            if self._uplink.answering:
                self._uplink.send(route, data)

    def _pass_preview(self) -> None:
        """A late answer means a full link. Pictures are then skipped, so that events do not queue behind them."""
        topic, *_, data = self._previews.recv_multipart()
        if self._asked_s is None or time.monotonic() - self._asked_s < _CONGESTED_AFTER_S:
            self._uplink.send(topic, data)

    def _stop(self) -> None:
        systemd.notify("STOPPING=1")
        self._stopping = True
        if supervisor := self._supervisor:
            deadline_s = time.monotonic() + HAND_OVER_S
            supervisor.begin_stop()
            while (supervisor.running() or supervisor.outbox) and time.monotonic() < deadline_s:
                if self._loop.turn(0.02):
                    self._tick()
            if supervisor.running():
                held = sum(pulse.held_events for pulse in supervisor.pulses())
                log.error("Lost %d events, which the hub was not there to take.", held)
        self._uplink.send(OWN_ROUTE, tagged(Report(self._spec.name, (), leaving=True)))
