"""One camera inside a worker: its reader's reports go in, and events for the hub come out."""

import math
import os
import time
import zlib
from collections import deque
from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import cv2

from agent.daemon.hub_link import HubLink
from agent.daemon.outbox import camera_down, camera_up
from agent.daemon.previews import Previews
from agent.daemon.processes import WorkerSpec
from agent.daemon.protocol import TICK_S, Assignment, CameraHealth, Record
from agent.identity.engine import Engine
from agent.identity.events import TrackEvent
from agent.recogniser import Options, Recogniser
from store.database import timestamp
from streams.events import Event, Evidence
from streams.feed import Feed
from streams.messages import CameraDown, CameraUp, Delivery, Ended, Picture, Report, Stats

_WINDOW = 6  # a reader's reports, a second apart, over which rates are taken
_OVERLOAD_SHARE = 0.25
_OVERLOAD_FRAMES = 10


class Camera:
    """In a replay, the track ids are the same every time."""

    def __init__(
        self, job: Assignment, spec: WorkerSpec, engine: Engine, feed: Feed, link: HubLink, previews: Previews
    ) -> None:
        seed = zlib.crc32(job.camera.encode()) if spec.replay else None
        options = Options(job.wrong_name_rate, job.smallest_face_px, job.watch, job.ignore, seed)
        self._recogniser = Recogniser(engine, link.gallery, options)
        self._job, self._feed, self._link, self._previews = job, feed, link, previews
        self._health = CameraHealth(job.key)
        self._stats: deque[tuple[float, Stats]] = deque(maxlen=_WINDOW)
        self._delays_s: deque[float] = deque(maxlen=100)
        self._media_time = self._silent_s = 0.0
        self._annotator = None
        if job.annotate:
            from agent.daemon.annotator import Annotator

            self._annotator = Annotator(Path(os.fsdecode(job.annotate)), spec.names)
            feed.want_pictures(job.key, 0.0)
        else:
            self.heed_viewers()
        feed.ask(job.key, self._recogniser.request())

    def take(self, report: Report) -> None:
        self._silent_s = 0.0
        match report:
            case Delivery(frame=frame):
                self._record(self._recogniser.process(frame), report.arrived_s)
                self._feed.ask(self._job.key, self._recogniser.request())
                self._media_time = frame.time_s
                self._delays_s.append(time.monotonic() - report.arrived_s)
            case Picture() if self._annotator:
                self._annotator.write(report, self._recogniser.tracks())
            case Picture():
                self._previews.show(self._job.camera, report, self._recogniser.tracks())
            case Stats():
                self._stats.append((time.monotonic(), report))
            case CameraUp(width=width, height=height):
                self._health = replace(self._health, state="up", cause=None, size=(width, height))
                self._link.outbox.add(camera_up(self._job.camera, (width, height)))
            case CameraDown(cause=cause):
                self._go_down(cause)
            case Ended(error=error):
                self.close(error or "the recording ended")
                self._health = replace(self._health, cause=error)

    def heed_viewers(self) -> None:
        if self._health.state == "ended":
            return
        if grades := self._previews.wanted(self._job.camera):
            self._feed.want_pictures(self._job.key, grades[0].interval_s, grades[0].longest_px)
        else:
            self._feed.stop_pictures(self._job.key)

    def tick(self) -> None:
        """Silence is counted in ticks, so that a reader is not blamed for time in which its worker was away."""
        self._silent_s += TICK_S

    def close(self, cause: str) -> None:
        if self._health.state != "ended":
            self._go_down(cause)
            self._health = replace(self._health, state="ended")
            self._feed.remove(self._job.key)
            if self._annotator:
                self._annotator.close()

    def health(self) -> CameraHealth:
        tracks = len(self._recogniser.tracks())
        health = replace(self._health, media_time=self._media_time, silent_s=self._silent_s, tracks=tracks)
        if len(self._stats) < 2:
            return health
        (first_s, first), (last_s, last) = self._stats[0], self._stats[-1]
        health = replace(health, dropped=last.dropped, malformed=last.malformed)
        if health.state != "up":
            return health
        span_s, sent, dropped = max(last_s - first_s, TICK_S), last.sent - first.sent, last.dropped - first.dropped
        delays_s = sorted(self._delays_s)
        return replace(
            health,
            fps=round((last.received - first.received) / span_s, 1),
            analysed_fps=round(sent / span_s, 1),
            overloaded=dropped > max(_OVERLOAD_SHARE * (sent + dropped), _OVERLOAD_FRAMES),
            delay_ms=round(1000 * delays_s[int(0.95 * len(delays_s))], 1) if delays_s else None,
        )

    def _go_down(self, cause: str) -> None:
        self._record(self._recogniser.finish(), time.monotonic())
        self._link.outbox.add(camera_down(self._job.camera, cause))
        self._health = replace(self._health, state="down", cause=cause)

    def _record(self, events: Iterable[TrackEvent], arrived_s: float) -> None:
        """An event bears the time at which its frame arrived, so a subscriber can see the whole delay."""
        for event in events:
            portraits = self._link.portrait_ids.get(event.person_id or "", ())
            closest = portraits[event.closest] if event.closest is not None and event.closest < len(portraits) else None
            public = _public(
                self._job.camera, event, datetime.now(UTC) - timedelta(seconds=time.monotonic() - arrived_s)
            )
            self._link.outbox.add(Record(0, public, event.person_id, closest, self._thumbnail(event)))

    def _thumbnail(self, event: TrackEvent) -> bytes | None:
        """Unless the operator asks for them, strangers' faces never leave this process."""
        named = "identified" in (event.type, event.outcome)
        if event.thumbnail is None or self._job.thumbnails not in (("all", "identified") if named else ("all",)):
            return None
        return cv2.imencode(".jpg", event.thumbnail, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()


def _public(camera: str, event: TrackEvent, moment: datetime) -> Event:
    x, y, width, height = map(int, event.box)
    evidence = event.evidence
    return Event(
        seq=0,
        type=event.type,
        camera=camera,
        time=timestamp(moment),
        track=event.track,
        media_time=round(float(event.media_time), 3),
        box=(x, y, width, height),
        probability=_rounded(event.probability),
        evidence=Evidence(int(evidence.faces), _rounded(evidence.posterior) or 0.0, _rounded(evidence.gsim)),
        outcome=event.outcome,
        reason=event.reason,
    )


def _rounded(value: float | None) -> float | None:
    """JSON has no infinity."""
    return round(float(value), 6) if value is not None and math.isfinite(value) else None
