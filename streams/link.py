"""A reader's end of the socket to its worker: it holds the credit, and gates what is sent against it."""

import math
import multiprocessing
import os
import time

import zmq

from streams import wire
from streams.feed import QUEUED_MESSAGES
from streams.frames import Request
from streams.gate import JITTER_S, Gate
from streams.messages import (
    CameraDown,
    CameraUp,
    Delivery,
    Picture,
    PictureWish,
    ReaderSpec,
    Report,
    State,
    Stats,
    identity,
    pack_report,
    parse_credit,
)
from streams.sockets import open_socket, send
from streams.stills import Still

STATS_INTERVAL_S = 1.0


class Link:
    def __init__(self, spec: ReaderSpec) -> None:
        self.gate = Gate()
        self.request = Request()
        """The latest, answered or not."""
        self.holds_credit = False
        self.pictures: PictureWish | None = None
        self.state: State | None = None
        self.received = self.decoded = self.sent = self.dropped = self.damaged = 0
        self._spec = spec
        self._ticket: int | None = None
        self._pictured_s = self._stats_s = -math.inf
        self._inbox = wire.Inbox()
        self._parent_id = os.getppid()
        self._socket = open_socket(zmq.Context(), zmq.DEALER, wire.MAX_MESSAGE_BYTES)
        self._socket.sndhwm = QUEUED_MESSAGES
        self._socket.identity = identity(spec.camera)
        self._socket.probe_router = True  # tells the worker of every connection
        self._socket.immediate = True  # nothing waits for a worker that is away
        self._socket.connect(spec.endpoint)

    def attend(self, patience_s: float = 0.0) -> None:
        """Take in what the worker has sent, waiting this long for it, and give the sign of life if it is due."""
        timeout_ms = round(1000 * patience_s)
        while self._socket.poll(timeout_ms):
            self._take_credit(self._socket.recv())
            timeout_ms = 0
        self.keep_alive()

    def keep_alive(self) -> None:
        if time.monotonic() - self._stats_s >= STATS_INTERVAL_S:
            self._stats_s = time.monotonic()
            self._exit_if_orphaned()
            counts = self.received, self.decoded, self.sent, self.dropped, self.damaged, self._inbox.malformed
            self._send(Stats(self._spec.camera, *counts, time.process_time(), self._ticket, self.holds_credit))

    def wait_for_credit(self) -> None:
        while not self.holds_credit:
            self.attend(STATS_INTERVAL_S / 2)

    def announce(self, state: State) -> None:
        if state != self.state:
            self.state = state
            self._send(state)

    def note_size(self, still: Still) -> None:
        """A picture proves that the camera is up. Tracks cannot outlive a change of size, so that is an outage."""
        up = CameraUp(self._spec.camera, still.width, still.height)
        if isinstance(self.state, CameraUp) and self.state != up:
            cause = f"the picture changed from {self.state.width}×{self.state.height} to {up.width}×{up.height}"
            self.announce(CameraDown(up.camera, cause))
        self.announce(up)

    def offer(self, still: Still) -> None:
        """Spend the credit on this picture, if the gate lets it through."""
        if frame := self.gate.offer(still, self.request):
            self.holds_credit = False
            self.sent += 1
            self._send(Delivery(self._spec.camera, frame, still.arrived_s))

    def show(self, still: Still) -> None:
        """Send the whole picture, if one is wanted."""
        if self.pictures and still.time_s - self._pictured_s >= self.pictures.interval_s - JITTER_S:
            self._pictured_s = still.time_s
            pixels = still.whole(self.pictures.longest_px)
            self._send(Picture(self._spec.camera, still.time_s, pixels, pixels.shape[1] / still.width))

    def _take_credit(self, data: bytes) -> None:
        if (credit := self._inbox.read(data, parse_credit)) is None:
            return
        self.pictures = credit.pictures
        if credit.ticket != self._ticket:
            self._ticket, self.request, self.holds_credit = credit.ticket, credit.request, True
            if credit.fresh:
                self.gate.reset()
        if credit.fresh and self.state:
            self._send(self.state)

    def _send(self, report: Report) -> None:
        """Live, what a worker that is away or stuck cannot take is dropped: when it is back, it asks afresh."""
        parts = pack_report(report)
        while not send(self._socket, *parts) and self._spec.replay and not isinstance(report, Stats):
            self._socket.poll(round(1000 * STATS_INTERVAL_S), zmq.POLLOUT)
            self._exit_if_orphaned()

    def _exit_if_orphaned(self) -> None:
        parent = multiprocessing.parent_process()  # Windows keeps a dead parent's id, so ask this way too
        if os.getppid() != self._parent_id or (parent and not parent.is_alive()):
            raise SystemExit
