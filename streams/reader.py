"""The reader: one process for each camera, which decodes it and sends a worker what the gate lets through."""

import math
import os
import queue
import signal
import time
from typing import NoReturn

from streams.clips import sights
from streams.decoding import Decoder
from streams.geometry import AS_TAGGED
from streams.link import STATS_INTERVAL_S, Link
from streams.lookout import Lookout, SecondStream, Sight
from streams.messages import CameraDown, Ended, ReaderSpec
from streams.receiver import Lost, News, Opened, Over, Receiver
from streams.source import NO_PICTURE, Chunk, Source, SourceError

_CREDIT_WAIT_S = 0.05
_STALE_S = 0.1
"""A picture that has waited this long for the reader gives way to a newer one."""
_CATCH_UP_S = 0.7
"""The same for the pictures that a waking lookout has held back."""
_LONGEST_SILENCE_S = 0.3
"""A reader that is always behind must still offer a picture this often."""
_HOPELESS_S = 1.0
"""A packet that has waited this long is not even decoded, nor is any other before the next keyframe."""
_BLIND_S = 30.0
"""Packets that give no picture for this long mean that the camera is down. Keyframes can be 20 s apart."""
_MUTE_S = 8.0
"""Longer than FFmpeg's timeouts. They do not reach a driver that blocks, as a webcam's does when it has no picture."""


def run_reader(spec: ReaderSpec) -> NoReturn:
    """Serve one camera until this process is terminated, or its parent dies."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole group; the parent decides
    link = Link(spec)
    link.wait_for_credit()  # a recording must not start before anyone is watching
    error = _replay(spec, link) if spec.replay else _Live(spec, link).run()
    link.announce(Ended(spec.camera, error))
    while True:
        link.attend(STATS_INTERVAL_S / 2)


def _replay(spec: ReaderSpec, link: Link) -> str | None:
    """Offer every picture against the request that follows the frame before it, so that each run is the same."""
    try:
        with Source(spec.source, spec.geometry) as source:
            lookout = Lookout(decoder := Decoder(source.codec, source.geometry), link.gate)
            for sight in sights(source, lookout):  # each is decoded while the worker thinks about the last
                link.received, link.decoded, link.damaged = source.received, decoder.decoded, decoder.damaged
                link.wait_for_credit()
                link.keep_alive()
                lookout.shows_skipped = link.pictures is not None
                if not sight.skipped:
                    link.note_size(sight.still)
                    link.offer(sight.still)
                link.show(sight.still)
    except SourceError as error:
        return str(error)
    return None if link.state else NO_PICTURE


class _Live:
    """The newest picture wins: one that finds no credit, or a newer one waiting behind it, is dropped."""

    def __init__(self, spec: ReaderSpec, link: Link) -> None:
        self._camera = spec.camera
        self._link = link
        self._queue: queue.SimpleQueue[tuple[Receiver, News]] = queue.SimpleQueue()
        self._main = Receiver(spec.source, spec.geometry, spec.loop, self._queue)
        self._receivers = [self._main]
        if spec.second_stream:
            self._receivers.append(Receiver(spec.second_stream, AS_TAGGED, spec.loop, self._queue))
        self._lookout: Lookout | None = None
        self._second: SecondStream | None = None
        self._seen_s = self._offered_s = self._missed_s = 0.0
        self._catching_up = False
        self._patience_s = math.inf if os.path.isfile(spec.source) else _MUTE_S  # noqa: PTH113

    def run(self) -> str | None:
        """Return only when a file is over, with what went wrong."""
        for receiver in self._receivers:
            receiver.start()
        heard_s = time.monotonic()
        while True:
            try:
                sender, news = self._queue.get(timeout=STATS_INTERVAL_S / 4)
            except queue.Empty:
                if not self._main.is_alive() and self._queue.empty():
                    raise RuntimeError("the thread that receives the camera has died") from None
                if time.monotonic() - heard_s > self._patience_s and not isinstance(self._link.state, CameraDown):
                    self._link.announce(CameraDown(self._camera, f"it has given no picture for {_MUTE_S:.0f} s"))
                self._link.attend()
                continue
            heard_s = time.monotonic()
            if sender is not self._main:
                self._watch_second(news)
                continue
            try:
                self._handle(news)
            except SourceError as error:
                self._main.give_up(str(error))
                self._lookout = None
            if isinstance(news, Over):
                return news.error or (None if self._link.state else NO_PICTURE)

    def _watch_second(self, news: News) -> None:
        """Its faults are not the camera's: without it, the lookout only has more to decode."""
        try:
            if not isinstance(news, Chunk):
                self._second = SecondStream(Decoder(news.codec)) if isinstance(news, Opened) else None
            elif self._second and time.monotonic() - news.arrived_s > _HOPELESS_S:
                self._second.decoder.reset()
            elif self._second:
                self._second.feed(news)
        except SourceError:
            self._second = None

    def _handle(self, news: News) -> None:
        self._link.attend()
        if isinstance(news, Opened):
            self._link.gate.reset()
            self._lookout = Lookout(Decoder(news.codec, news.geometry), self._link.gate)
            self._seen_s = time.monotonic()
        elif isinstance(news, Chunk):
            self._link.received += 1
            if self._lookout:
                self._decode(news, self._lookout)
        else:
            lookout, self._lookout = self._lookout, None
            ended_s = time.monotonic()
            for sight in lookout.finish() if lookout else ():
                self._pass_on(sight, ended_s)
            if isinstance(news, Lost):
                self._link.announce(CameraDown(self._camera, news.cause))

    def _decode(self, chunk: Chunk, lookout: Lookout) -> None:
        link, decoder = self._link, lookout.decoder
        if time.monotonic() - chunk.arrived_s > _HOPELESS_S:
            link.dropped += 1
            self._seen_s = time.monotonic()
            lookout.lose()
            return
        lookout.second = self._second
        lookout.may_doze = link.pictures is None  # a preview cannot wait for the next keyframe
        decoded, damaged = decoder.decoded, decoder.damaged
        for sight in lookout.feed(chunk):
            self._pass_on(sight, chunk.arrived_s)
        link.decoded += decoder.decoded - decoded
        link.damaged += decoder.damaged - damaged
        if chunk.arrived_s - self._seen_s > _BLIND_S:
            raise SourceError("it sends no picture that can be decoded")

    def _pass_on(self, sight: Sight, since_s: float) -> None:
        """`since_s` is when the packet arrived that brought this picture out."""
        link, still = self._link, sight.still
        self._seen_s = now_s = time.monotonic()
        # Catching up is over only when the packets that came meanwhile have been dealt with too.
        self._catching_up = sight.late or (self._catching_up and not self._queue.empty())
        link.note_size(still)
        if link.gate.is_due(still.time_s, link.request):
            if not link.holds_credit:
                link.attend(max(since_s + (_CATCH_UP_S if sight.late else _CREDIT_WAIT_S) - now_s, 0))
            overtaken = now_s - since_s > (_CATCH_UP_S if self._catching_up else _STALE_S) and not self._queue.empty()
            if link.holds_credit and (not overtaken or now_s - self._offered_s > _LONGEST_SILENCE_S):
                self._offered_s = now_s
                link.offer(still)
            elif still.time_s - self._missed_s >= link.request.interval_s:
                self._missed_s = still.time_s
                link.dropped += 1
        link.show(still)
