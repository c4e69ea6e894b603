"""How the daemon is, for a probe, a person and Prometheus."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from agent.web.common import TheSite, TheStatus
from store.people import People
from streams.wire import Message

router = APIRouter(tags=["Health"])
open_router = APIRouter(tags=["Health"])

_OF_A_CAMERA: dict[str, tuple[str, Callable[[Message], object]]] = {
    "up": ("Whether it gives pictures.", lambda camera: camera["state"] == "up"),
    "frames_per_second": ("Frames that come from it.", lambda camera: camera["fps"]),
    "analysed_frames_per_second": ("Frames that are analysed.", lambda camera: camera["analysed_fps"]),
    "dropped_frames_total": ("Frames for which there was no time.", lambda camera: camera["dropped"]),
    "delay_seconds": (
        "From a frame's arrival to the end of its analysis, at the 95th percentile.",
        lambda camera: camera["delay_ms"] and camera["delay_ms"] / 1000,
    ),
    "overloaded": ("Whether many frames are being dropped.", lambda camera: camera["overloaded"]),
    "tracks": ("Faces in view.", lambda camera: camera["tracks"]),
}


@open_router.get("/healthz")
def check_health(status: TheStatus) -> dict[str, str]:
    """503 while the daemon is starting, cannot store events or does not answer. A camera that is down is no fault."""
    if not status["ready"] or status["trouble"]:
        raise HTTPException(503, "events cannot be stored" if status["ready"] else "starting")
    return {"status": "ok"}


@router.get("/api/status")
def get_status(site: TheSite, status: TheStatus) -> dict[str, Any]:
    """As `doorward status --json` has it, and whether the cameras can be changed here."""
    with site.folder.open() as database:
        return status | {"people": len(People(database)), "cameras_editable": site.settings_file is not None}


@router.get("/metrics", response_class=PlainTextResponse)
def get_metrics(site: TheSite, status: TheStatus) -> Response:
    """For Prometheus. It holds no person's name."""
    return Response(generate_latest(_Metrics(get_status(site, status))), media_type=CONTENT_TYPE_PLAIN_0_0_4)


@dataclass(frozen=True)
class _Metrics(Collector):
    status: Message

    def collect(self) -> Iterator[Metric]:
        status, workers = self.status, self.status["workers"]
        for name, text, value in (
            ("ready", "Whether recognition has started.", status["ready"]),
            ("uptime_seconds", "Since the daemon started.", status["uptime_s"]),
            ("people", "People who are enrolled.", status["people"]),
            ("events_total", "The number of the last event.", status["seq"]),
            ("store_writable", "Whether events can be stored.", not status["trouble"]),
            ("held_events", "Events that wait to be stored.", sum(each["held_events"] for each in workers)),
            ("lost_events_total", "Events that waited too long.", sum(each["lost_events"] for each in workers)),
            ("malformed_messages_total", "Messages that were dropped as malformed.", status["malformed"]),
        ):
            yield _family(name, text, {(): value})
        for name, (text, read) in _OF_A_CAMERA.items():
            yield _family(f"camera_{name}", text, {(each["id"],): read(each) for each in status["cameras"]}, "camera")
        if nodes := status.get("nodes"):
            up = {node["id"] for node in nodes if node["state"] == "up"}  # one that was replaced is listed twice
            yield _family("node_up", "Whether it answers.", {(node["id"],): node["id"] in up for node in nodes}, "node")


def _family(name: str, text: str, values: dict[tuple[str, ...], Any], *labels: str) -> Metric:
    kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
    family = kind(f"doorward_{name}", text, labels=labels)
    for key, value in values.items():
        if value is not None:
            family.add_metric(key, float(value))
    return family
