"""Keeps the workers and readers that should be running, running: one table, reconciled again and again."""

import itertools
import logging
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from multiprocessing.process import BaseProcess
from pathlib import Path

import zmq

from agent.daemon import processes
from agent.daemon.hub import Hub
from agent.daemon.loop import Loop
from agent.daemon.outbox import Outbox, camera_down, new_origin
from agent.daemon.plan import CameraPlan
from agent.daemon.protocol import (
    CUT_OFF,
    MAX_MESSAGE_BYTES,
    TICK_S,
    Batch,
    CameraHealth,
    Dismissal,
    GalleryRequest,
    Orders,
    Pulse,
)
from streams import endpoints
from streams.errors import UserError
from streams.sockets import Context, bind, open_socket, send, waiting
from streams.typed import one_of, tagged
from streams.wire import Inbox, Message

log = logging.getLogger(__name__)

HUNG_AFTER_S = 4.0
_READER_START_S = 30.0
_WORKER_START_S = 300.0  # the first start compiles the kernels
_REPLAY_PATIENCE_S = 120.0  # a replay has no use for a replacement, so it can only lose by haste
_PULSE = one_of(Pulse)
_FOR_HUB: Callable[[Message], Batch | GalleryRequest] = one_of(Batch, GalleryRequest)


@dataclass
class BackOff:
    """The first restart is immediate. Failures in quick succession wait longer, up to 8 s."""

    until_s: float = -math.inf
    _wait_s: float = 0.0

    def fail(self) -> None:
        now_s = time.monotonic()
        self._wait_s = min(max(2 * self._wait_s, 0.5), 8.0) if now_s - self.until_s < 20 else 0.0
        self.until_s = now_s + self._wait_s

    def over(self) -> bool:
        return time.monotonic() >= self.until_s


@dataclass(eq=False)
class _Worker:
    process: BaseProcess | None = None
    pulse: Pulse = field(default_factory=lambda: Pulse(""))
    address: list[bytes] = field(default_factory=list)
    silent_s: float = 0.0
    dismissals: list[Dismissal] = field(default_factory=list)
    back_off: BackOff = field(default_factory=BackOff)


@dataclass(eq=False)
class _Camera:
    plan: CameraPlan
    worker: _Worker | None = None
    key: str | None = None
    """Set while it is assigned. Its reader starts once the worker has confirmed that."""
    process: BaseProcess | None = None
    health: CameraHealth = field(default_factory=lambda: CameraHealth(""))
    back_off: BackOff = field(default_factory=BackOff)


class Supervisor:
    """`folder` takes the sockets. What is meant for the hub arrives at `for_hub`, or waits in `outbox`."""

    def __init__(self, context: Context, folder: Path, spec: processes.WorkerSpec) -> None:
        self.inbox = Inbox(MAX_MESSAGE_BYTES)
        self.socket = open_socket(context, zmq.ROUTER, MAX_MESSAGE_BYTES)
        self.for_hub = open_socket(context, zmq.ROUTER, MAX_MESSAGE_BYTES)
        self.outbox = Outbox(new_origin())
        self.has_been_ready = False
        own = bind(self.socket, endpoints.private(folder, "supervisor"))
        self._spec = replace(spec, supervisor=own, hub=bind(self.for_hub, endpoints.private(folder, "hub")))
        self._folder = folder
        self._workers: list[_Worker] = []
        self._cameras: dict[str, _Camera] = {}
        self._launches = itertools.count(1)
        self._stopping = False

    def want(self, plans: Sequence[CameraPlan], workers: int, why_not: str = "it was removed") -> None:
        """Cameras whose plan is unchanged are not disturbed. The number of workers never falls."""
        wanted = {plan.name: plan for plan in plans}
        for name, camera in list(self._cameras.items()):
            if camera.plan != wanted.get(name):
                self._dismiss(camera, "its settings were changed" if name in wanted else why_not)
                del self._cameras[name]
        self._cameras = {name: self._cameras.get(name) or _Camera(plan) for name, plan in wanted.items()}
        self._workers += [_Worker() for _ in range(workers - len(self._workers))]
        self._reconcile()

    def attach(self, loop: Loop, hub: Hub) -> None:
        """For a hub in the same process."""
        loop.listen(self.socket, self.serve)
        loop.listen(self.for_hub, lambda: hub.answer(self.for_hub, waiting(self.for_hub, self.inbox, _FOR_HUB)))

    def serve(self) -> None:
        for address, pulse in waiting(self.socket, self.inbox, _PULSE):
            for worker in self._workers:
                if worker.process and worker.pulse.origin == pulse.origin:
                    worker.pulse, worker.address, worker.silent_s = pulse, address, 0.0
                    self._hear(worker)
        self._reconcile()

    def tick(self) -> None:
        """Silence is counted in ticks, so that nobody is blamed for time in which this process was away."""
        for worker in self._workers:
            worker.silent_s += TICK_S
            allowed_s = self._patience_s(HUNG_AFTER_S + worker.pulse.away_s if worker.pulse.ready else _WORKER_START_S)
            if worker.process and (fate := processes.fate(worker.process)):
                self._lose(worker, f"its worker {fate}")
            elif worker.process and worker.silent_s > allowed_s:
                self._lose(worker, "its worker hung")
        for camera in self._cameras.values():
            if camera.process and (fate := processes.fate(camera.process)):
                self._lose_reader(camera, f"its reader {fate}")
        self._reconcile()

    def pulses(self) -> list[Pulse]:
        """The latest of each worker that is running."""
        return [worker.pulse for worker in self._workers if worker.process]

    def origins(self) -> set[str]:
        return {pulse.origin for pulse in self.pulses()}

    def health(self) -> dict[str, CameraHealth]:
        return {name: camera.health for name, camera in self._cameras.items()}

    def status(self) -> Message:
        workers = [
            {"pid": worker.process and worker.process.pid, "ready": worker.pulse.ready}
            | {key: getattr(worker.pulse, key) for key in ("held_events", "lost_events", "malformed", "previews")}
            for worker in self._workers
        ]
        cameras = [
            camera.plan.status(camera.health) | {"pid": camera.process and camera.process.pid}
            for camera in self._cameras.values()
        ]
        return {"workers": workers, "cameras": cameras, "nodes": None}

    def begin_stop(self) -> None:
        """Have the workers close their tracks and hand in their events. `running` tells when they have."""
        self._stopping = True
        for camera in self._cameras.values():
            self._stop_reader(camera)
        for worker in self._workers:
            if worker.process and not worker.pulse.ready:
                processes.kill(worker.process)
        self._reconcile()

    def running(self) -> bool:
        return any(worker.process and worker.process.is_alive() for worker in self._workers)

    def close(self) -> None:
        for camera in self._cameras.values():
            self._stop_reader(camera)
        for worker in self._workers:
            if worker.process:
                processes.kill(worker.process)
                worker.process = None

    def _reconcile(self) -> None:
        for camera in self._cameras.values():
            camera.worker = camera.worker or min(self._workers, key=self._burden)
            if camera.key is None and camera.health.state != "ended" and camera.back_off.over():
                camera.key = str(next(self._launches))
        for index, worker in enumerate(self._workers):
            if worker.process is None and worker.back_off.over() and not self._stopping:
                spec = replace(self._spec, origin=new_origin(), feed=endpoints.private(self._folder, f"frames-{index}"))
                if not spec.replay:
                    spec = replace(spec, previews=endpoints.private(self._folder, f"previews-{index}"))
                worker.process, worker.pulse, worker.silent_s = processes.start_worker(spec), Pulse(spec.origin), 0.0
            elif worker.pulse.ready:
                self._instruct(worker)
        self.has_been_ready |= all(worker.pulse.ready for worker in self._workers)

    def _instruct(self, worker: _Worker) -> None:
        jobs = tuple(replace(each.plan.job, key=each.key) for each in self._cameras_of(worker) if each.key)
        held = {health.key for health in worker.pulse.cameras}
        if self._stopping:
            send(self.socket, *worker.address, tagged(Orders((), stop=True)))
        elif held != {job.key for job in jobs}:
            send(self.socket, *worker.address, tagged(Orders(jobs, tuple(worker.dismissals))))
        else:
            worker.dismissals.clear()

    def _hear(self, worker: _Worker) -> None:
        if worker.pulse.error:
            self._lose(worker, worker.pulse.error)
            return
        reported = {health.key: health for health in worker.pulse.cameras}
        for camera in self._cameras_of(worker):
            if worker.pulse.cut_off and camera.health.cause != CUT_OFF and camera.health.state != "ended":
                self._dismiss(camera, CUT_OFF)
                camera.health = CameraHealth("", "down", CUT_OFF)
            if self._stopping or camera.key not in reported:
                continue
            health = camera.health = reported[camera.key]
            if health.state == "ended":
                self._dismiss(camera, "the recording ended")
            elif camera.process is None:
                plan = camera.plan
                source = {"source": plan.source, "second_stream": plan.second_stream, "loop": plan.loop}
                where = {"camera": camera.key, "endpoint": worker.pulse.feed, "replay": self._spec.replay}
                camera.process = processes.start_reader(**source, **where, geometry=plan.geometry)
            elif health.silent_s > self._patience_s(_READER_START_S if health.state == "starting" else HUNG_AFTER_S):
                self._lose_reader(camera, "its reader hung")

    def _lose(self, worker: _Worker, cause: str) -> None:
        """Its readers go with it, so that each camera starts afresh. The hub closes the tracks that it left open."""
        if worker.process:
            processes.kill(worker.process)
        if self._spec.replay or not self.has_been_ready:
            raise UserError(worker.pulse.error or f"recognition stopped, because {cause}")
        log.error("Starting a new worker: %s.", cause.replace("its worker", "the last one"))
        worker.process, worker.pulse = None, Pulse("")
        worker.back_off.fail()
        for camera in self._cameras_of(worker):
            if camera.health.state != "ended" and camera.health.cause != cause:
                self.outbox.add(camera_down(camera.plan.name, cause))
                camera.health = CameraHealth("", "down", cause)
            self._dismiss(camera, cause)

    def _lose_reader(self, camera: _Camera, cause: str) -> None:
        if self._spec.replay:
            raise UserError(f"the replay of {camera.plan.name} stopped, because {cause}")
        self._dismiss(camera, cause)
        camera.health = CameraHealth("", "down", cause)
        camera.back_off.fail()

    def _dismiss(self, camera: _Camera, cause: str) -> None:
        self._stop_reader(camera)
        if camera.worker and camera.key:
            camera.worker.dismissals.append(Dismissal(camera.key, cause))
        camera.key = None

    def _stop_reader(self, camera: _Camera) -> None:
        if camera.process:
            processes.kill(camera.process)
            camera.process = None

    def _cameras_of(self, worker: _Worker) -> list[_Camera]:
        return [camera for camera in self._cameras.values() if camera.worker is worker]

    def _burden(self, worker: _Worker) -> int:
        return sum(camera.health.state != "ended" for camera in self._cameras_of(worker))

    def _patience_s(self, live_s: float) -> float:
        return max(live_s, _REPLAY_PATIENCE_S) if self._spec.replay else live_s
