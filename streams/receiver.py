"""The thread that keeps a live source connected, and notes when each of its packets arrives."""

import threading
import time
from dataclasses import dataclass
from queue import SimpleQueue

import av

from streams import address
from streams.geometry import Geometry
from streams.source import Chunk, PasswordRefused, Source, SourceError

RETRY_S = (0.5, 1.0, 2.0, 3.0)
"""From the start of one attempt to the start of the next. The last repeats."""
PASSWORD_RETRY_S = 300.0
"""Cameras lock an account after a few refusals."""
_STEADY_S = 10.0


@dataclass(frozen=True)
class Opened:
    codec: av.VideoCodecContext
    geometry: Geometry


@dataclass(frozen=True)
class Lost:
    cause: str


@dataclass(frozen=True)
class Over:
    """A file has ended, or cannot be read."""

    error: str | None


News = Opened | Chunk | Lost | Over


class Receiver(threading.Thread):
    def __init__(
        self, source: str, geometry: Geometry, loop: bool, queue: "SimpleQueue[tuple[Receiver, News]]"
    ) -> None:
        super().__init__(daemon=True)
        self._useless: str | None = None
        self._source, self._geometry = source, geometry
        self._is_file = address.is_file(source)
        self._loop = loop
        self._queue = queue
        self._first_packet_s: float | None = None
        self._end_s = 0.0

    def give_up(self, cause: str) -> None:
        """Drop the connection, since its packets are of no use."""
        self._useless = cause

    def run(self) -> None:
        failures = 0
        while True:
            started_s = time.monotonic()
            try:
                self._play()
                failure = None
            except SourceError as error:
                failure = error
            if self._is_file:
                self._post(Over(str(failure) if failure else None))
                return
            self._post(Lost(str(failure or "the camera ended the stream")))
            lasted_s = time.monotonic() - started_s
            failures = 0 if lasted_s > _STEADY_S else failures + 1
            wait_s = RETRY_S[min(max(failures - 1, 0), len(RETRY_S) - 1)]
            wait_s = PASSWORD_RETRY_S if isinstance(failure, PasswordRefused) else max(wait_s - lasted_s, RETRY_S[0])
            _wait_until(time.monotonic() + wait_s)

    def _play(self) -> None:
        self._useless = None
        with Source(self._source, self._geometry) as source:
            self._post(Opened(source.codec, source.geometry))
            if self._first_packet_s is not None:  # media time runs on through an outage
                self._end_s = max(self._end_s, time.monotonic() - self._first_packet_s)
            played = self._forward(source)
        while self._loop and source.is_recording and played:
            with Source(self._source) as source:
                played = self._forward(source)

    def _forward(self, source: Source) -> bool:
        """Pass a source's packets on, and say whether it had any."""
        start_s = None
        for chunk in source.chunks(self._end_s):
            self._first_packet_s = self._first_packet_s or chunk.arrived_s
            if start_s is None:  # a looped file keeps to one clock, so that its delays do not add up
                start_s = self._first_packet_s if self._is_file else chunk.arrived_s - chunk.time_s
            if source.runs_ahead:
                _wait_until(due_s := start_s + self._end_s)  # by the latest time so far: packets come reordered
                # A file stands in for a camera, whose packets would have come on time however late we are.
                chunk = Chunk(chunk.packet, chunk.time_s, due_s if self._is_file else time.monotonic())
            self._post(chunk)
            self._end_s = source.end_s
            if self._useless:
                raise SourceError(self._useless)
        if source.is_recording and start_s is not None:
            _wait_until(start_s + self._end_s)
        return start_s is not None

    def _post(self, news: News) -> None:
        self._queue.put((self, news))


def _wait_until(monotonic_s: float) -> None:
    # Not `time.sleep`, which fails under libfaketime, the tests' only way to make the wall clock jump.
    threading.Event().wait(max(monotonic_s - time.monotonic(), 0))
