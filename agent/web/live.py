"""Streams: the events, and the cameras' pictures."""

import base64
import time
from collections.abc import AsyncIterator, Sequence
from dataclasses import asdict
from typing import Annotated

from fastapi import APIRouter, Depends, Header, HTTPException, Query, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.sse import EventSourceResponse, ServerSentEvent

from agent.daemon.previews import TO_WATCH, Grade, Preview, Viewer
from agent.web.common import JPEG, TheSite, TheStatus, found, jpeg, wait_for
from agent.web.site import Site
from store.people import People
from store.visits import Visits
from streams.client import Subscriber
from streams.events import Gap
from streams.wire import Message

FIRST_PICTURE_S = 12.0
"""A dozing camera may have to wait for a keyframe."""

router = APIRouter(prefix="/api", tags=["Live"])


def viewer(status: Message, cameras: Sequence[str], grade: Grade) -> Viewer:
    return Viewer(filter(None, (worker.get("previews") for worker in status["workers"])), cameras, grade)


def data_url(picture: bytes) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(picture).decode()}"


def _camera_up(camera: str, status: TheStatus) -> str:
    health = found(next((each for each in status["cameras"] if each["id"] == camera), None), "camera")
    if health["state"] != "up":
        raise HTTPException(409, f"that camera gives no picture: {health['cause'] or 'it is ' + health['state']}")
    return camera


CameraUp = Annotated[str, Depends(_camera_up)]


@router.get("/events", response_class=EventSourceResponse)
async def follow_events(
    site: TheSite,
    status: TheStatus,
    since: Annotated[int | None, Query(ge=0, lt=1 << 60)] = None,
    last_event_id: Annotated[int | None, Header(ge=0, lt=1 << 60)] = None,
) -> AsyncIterator[ServerSentEvent]:
    """Each event after `Last-Event-ID`, or else after `since`, or else from now on. Its `seq` is its id.

    A message of the type `gap` tells of numbers that will never come, and why.
    """
    seq = next(each for each in (last_event_id, since, status["seq"]) if each is not None)
    gaps: list[Gap] = []
    with Subscriber(site.events, since=seq, on_gap=gaps.append) as subscriber:
        yield ServerSentEvent(id=str(seq), retry=1000)  # so that a break before the first event loses none
        while True:
            event = await wait_for(subscriber.receive)
            while gaps:
                yield ServerSentEvent(event="gap", data=asdict(gaps.pop(0)))
            if event:
                yield ServerSentEvent(id=str(event.seq), data=event.to_message())


@router.get("/live", response_class=EventSourceResponse)
async def watch(
    site: TheSite, status: TheStatus, camera: Annotated[list[str] | None, Query()] = None
) -> AsyncIterator[ServerSentEvent]:
    """The pictures of these cameras, or of all, each with its open tracks. One that is late is skipped."""
    with viewer(status, camera or [each["id"] for each in status["cameras"]], TO_WATCH) as watching:
        yield ServerSentEvent(retry=1000)
        while True:
            for preview in await wait_for(watching.receive):
                yield ServerSentEvent(data=await run_in_threadpool(_describe, site, preview))


@router.get("/cameras/{camera}/picture", **JPEG)
async def get_picture(camera: CameraUp, status: TheStatus) -> Response:
    deadline_s = time.monotonic() + FIRST_PICTURE_S
    with viewer(status, [camera], TO_WATCH) as watching:
        while time.monotonic() < deadline_s:
            for preview in await wait_for(watching.receive):
                return jpeg(preview.jpeg, "picture")
    raise HTTPException(504, "that camera sent no picture in time")


def _describe(site: Site, preview: Preview) -> Message:
    tracks: list[Message] = [asdict(mark) | {"name": None} for mark in preview.marks]
    if named := [track for track in tracks if track["person_id"]]:
        with site.folder.open() as database:
            names = People(database).names(track["person_id"] for track in named)
            disowned = Visits(database).disowned_tracks(preview.camera)
        for track in named:
            stands = track["person_id"] in names and track["track"] not in disowned
            track |= {"name": names[track["person_id"]]} if stands else {"state": "unsure", "person_id": None}
    return {
        "camera": preview.camera,
        "media_time": preview.media_time,
        "tracks": tracks,
        "picture": data_url(preview.jpeg),
    }
