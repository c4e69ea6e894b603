"""A tracker worker: one engine and one gallery, shared by the recognisers of its cameras."""

import logging
import math
import multiprocessing
import signal
import time

import zmq

from agent.daemon.camera import Camera
from agent.daemon.hub_link import HubLink
from agent.daemon.outbox import MAX_HELD_EVENTS
from agent.daemon.previews import Previews
from agent.daemon.processes import WorkerSpec, settle
from agent.daemon.protocol import CUT_OFF, MAX_MESSAGE_BYTES, TICK_S, Orders, Pulse
from agent.engines import load_engine
from streams.errors import UserError
from streams.feed import Feed
from streams.messages import CameraDown, CameraUp, Ended
from streams.sockets import Context, Socket, open_socket, send, waiting
from streams.typed import one_of, tagged
from streams.wire import Inbox

STOPPED = "Doorward is stopping"
_ORDERS = one_of(Orders)


def run_worker(spec: WorkerSpec) -> None:
    context: Context = zmq.Context()
    control = open_socket(context, zmq.DEALER, MAX_MESSAGE_BYTES)
    control.connect(spec.supervisor)
    try:
        Worker(spec, context, control).run()
    except (UserError, OSError) as error:
        send(control, tagged(Pulse(spec.origin, error=str(error))))
        time.sleep(5 * TICK_S)  # the supervisor ends this process once it has heard why
    finally:
        context.destroy(linger=0)


class Worker:
    def __init__(self, spec: WorkerSpec, context: Context, control: Socket) -> None:
        self._spec, self._control = spec, control
        self._engine = load_engine(spec.engine)
        self._engine.warm_up()
        settle()
        self._inbox = Inbox(MAX_MESSAGE_BYTES)
        self._feed = Feed(context, spec.feed)
        self._previews = Previews(context, spec.previews)
        self._cameras: dict[str, Camera] = {}
        self._link = HubLink(context, spec.hub, spec.origin, self._engine, excuse=self._pulse)
        self._poller = zmq.Poller()
        for socket in (control, self._link.socket, self._previews.socket):
            self._poller.register(socket, zmq.POLLIN)
        self._tick_at_s = 0.0
        self._stopping = self._cut_off = False

    def run(self) -> None:
        """Until it is told to stop and the hub has all its events."""
        signal.signal(signal.SIGTERM, self._on_terminate)
        while not self._stopping:
            self._turn()
        self._obey(Orders((), stop=True))
        while self._link.outbox:
            self._turn()

    def _turn(self) -> None:
        self._link.flush()
        # A replay loses nothing, so it waits for the hub. Live cameras cannot wait.
        behind = self._spec.replay and len(self._link.outbox) > MAX_HELD_EVENTS // 2
        self._poller.register(self._feed.socket, 0 if behind else zmq.POLLIN)
        ready = dict(self._poller.poll(max(0, math.ceil(1000 * (self._tick_at_s - time.monotonic())))))
        if self._link.socket in ready:
            self._hear_hub()
        if self._control in ready:
            for _, orders in waiting(self._control, self._inbox, _ORDERS):
                self._obey(orders)
        if self._previews.socket in ready:
            self._previews.hear()
            for camera in self._cameras.values():
                camera.heed_viewers()
        if self._feed.socket in ready:
            self._hear_reader()
        if time.monotonic() >= self._tick_at_s:
            self._tick(listening=not behind)

    def _hear_hub(self) -> None:
        was_ready = self._link.has_gallery
        self._link.receive()
        if self._link.has_gallery != was_ready:
            self._cut_off = False
            self._pulse()

    def _hear_reader(self) -> None:
        report = self._feed.receive(0)
        if report and (camera := self._cameras.get(report.camera)):
            camera.take(report)
            if isinstance(report, CameraUp | CameraDown | Ended):
                self._pulse()

    def _tick(self, listening: bool) -> None:
        self._tick_at_s = time.monotonic() + TICK_S
        if (parent := multiprocessing.parent_process()) and not parent.is_alive():
            raise SystemExit
        if listening:
            for camera in self._cameras.values():
                camera.tick()
        if self._link.unconfirmed_for(self._spec.cut_off_s):
            self._give_up_gallery()
        self._link.tick()
        self._pulse()

    def _give_up_gallery(self) -> None:
        """The cameras stop too: with no gallery, they would call everyone unknown."""
        while self._cameras:
            self._cameras.popitem()[1].close(CUT_OFF)
        self._link.drop_gallery()
        logging.warning(
            "Dropped the gallery and stopped the cameras: no word from the hub in %.0f s.", self._spec.cut_off_s
        )
        self._cut_off = True

    def _obey(self, orders: Orders) -> None:
        wanted = {job.key: job for job in orders.assignments}
        causes = {dismissal.key: dismissal.cause for dismissal in orders.dismissals}
        self._stopping |= orders.stop
        if wanted.keys() == self._cameras.keys() or self._cut_off:
            return
        for key in [key for key in self._cameras if key not in wanted]:
            self._cameras.pop(key).close(causes.get(key, STOPPED))
        for key, job in wanted.items():
            if key not in self._cameras and not self._stopping:
                self._cameras[key] = Camera(job, self._spec, self._engine, self._feed, self._link, self._previews)
        self._pulse()

    def _pulse(self, away_s: float = 0.0) -> None:
        link = self._link
        pulse = Pulse(
            self._spec.origin,
            ready=(link.has_gallery or self._cut_off) and not self._stopping,
            feed=self._feed.endpoint,
            previews=self._previews.endpoint,
            cameras=tuple(camera.health() for camera in self._cameras.values()),
            held_events=len(link.outbox),
            lost_events=link.outbox.lost,
            malformed=self._inbox.malformed + link.inbox.malformed + self._feed.malformed,
            cut_off=self._cut_off,
            away_s=away_s,
        )
        send(self._control, tagged(pulse))

    def _on_terminate(self, *_: object) -> None:
        self._stopping = True
