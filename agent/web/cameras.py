"""Cameras: their health, and adding, testing, changing and removing them. No answer holds a password."""

import statistics
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException
from pydantic import BaseModel, Field, StringConstraints

from agent import settings
from agent.settings import Polygon
from agent.web import camera_settings
from agent.web.coach import CLEAR_FACE_PX
from agent.web.common import Form, TheErrands, TheSite, TheStatus, found
from agent.web.live import data_url
from agent.web.site import Site
from store.visits import Visits
from streams.address import redact
from streams.errors import UserError
from streams.geometry import AS_TAGGED

_RECENT_VISITS = 50
_FEWEST_VISITS = 3
_TEST_S = 40.0
_editing = threading.Lock()
Address = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]

router = APIRouter(prefix="/api", tags=["Cameras"])


class Camera(BaseModel):
    id: str
    source: str = Field(description="Without its credentials and parameters.")
    node: str | None = None
    state: str = Field(description="starting, up, down or ended.")
    cause: str | None = None
    size: tuple[int, int] | None = None
    fps: float = 0
    analysed_fps: float = 0
    dropped: int = 0
    delay_ms: float | None = None
    overloaded: bool = False
    face_px: int | None = Field(description="The median height of the face in its latest visits.")
    advice: str | None
    editable: bool = Field(description="Whether it is in the settings file.")
    second_stream: str | None = None
    watch: tuple[Polygon, ...] = ()
    ignore: tuple[Polygon, ...] = ()


class CameraChange(Form):
    source: Address | None = None
    second_stream: str | None = Field(None, description="An empty one removes it.")
    loop: bool | None = None
    watch: list[Polygon] | None = Field(None, description="Polygons of [x, y], in fractions of the picture.")
    ignore: list[Polygon] | None = None


class NewCamera(CameraChange):
    id: str
    source: Address


class Trial(Form):
    source: Address


class TrialAgain(Form):
    camera: str = Field(description="One that is in the settings.")


@dataclass(frozen=True)
class FirstPicture:
    size: tuple[int, int]
    picture: str


@router.get("/cameras")
def list_cameras(site: TheSite, status: TheStatus) -> list[Camera]:
    try:
        configured = _configured(site.settings_file)
    except UserError:  # their health still matters, and a change will say what is wrong with the file
        configured = {}
    with site.folder.open() as database:
        return [_describe(each, configured.get(each["id"]), Visits(database)) for each in status["cameras"]]


@router.post("/cameras", status_code=204)
def add_camera(site: TheSite, camera: NewCamera) -> None:
    """It is written to the settings file, and the daemon starts it."""
    name = camera.id.strip()
    with _editing:
        if name in _configured(_file(site)):
            raise HTTPException(409, "there is a camera of that name already")
        if name in (".", ".."):
            raise UserError("a camera's name cannot be only dots, which a URL would drop")
        _edit(site, name, camera.model_dump(mode="json", exclude_none=True, exclude={"id"}))


@router.patch("/cameras/{camera}", status_code=204)
def change_camera(site: TheSite, camera: str, change: CameraChange) -> None:
    """What is left out stays as it is. The camera restarts."""
    with _editing:
        found(_configured(_file(site)).get(camera), "camera")
        _edit(site, camera, change.model_dump(mode="json", exclude_none=True))


@router.delete("/cameras/{camera}", status_code=204)
def remove_camera(site: TheSite, camera: str) -> None:
    """Its visits stay."""
    with _editing:
        found(_configured(_file(site)).get(camera), "camera")
        _edit(site, camera, None)


@router.post("/camera-tests")
async def try_camera(site: TheSite, errands: TheErrands, trial: Trial | TrialAgain) -> FirstPicture:
    """Open a source, and give its first picture as a data URL, or the reason why there is none."""
    given = trial if isinstance(trial, Trial) else found(_configured(_file(site)).get(trial.camera), "camera")
    source = settings.locate(given.source, _file(site).parent)
    geometry = AS_TAGGED if isinstance(given, Trial) else given.geometry
    width, height, picture = await errands.run("first_picture", source, geometry, patience_s=_TEST_S)
    return FirstPicture((width, height), data_url(picture))


def _file(site: Site) -> Path:
    if site.settings_file is None:
        raise HTTPException(409, "the cameras were given on the command line: start `doorward run` without any")
    return site.settings_file


def _configured(path: Path | None) -> Mapping[str, settings.Camera]:
    return settings.load(path).cameras if path and path.exists() else {}


def _edit(site: Site, camera: str, changes: Mapping[str, Any] | None) -> None:
    camera_settings.edit(_file(site), camera, changes)
    site.reload()


def _describe(health: Mapping[str, Any], camera: settings.Camera | None, visits: Visits) -> Camera:
    heights_px = [visit.details["box"][3] for visit in visits.search(camera=health["id"], limit=_RECENT_VISITS)]
    face_px = round(statistics.median(heights_px)) if len(heights_px) >= _FEWEST_VISITS else None
    own = {"face_px": face_px, "advice": _advice(face_px, health["overloaded"]), "editable": camera is not None}
    described = Camera.model_validate({**health, **own})
    if camera:
        described.watch, described.ignore = camera.watch, camera.ignore
        described.second_stream = camera.second_stream and redact(camera.second_stream)
    return described


def _advice(face_px: int | None, overloaded: bool) -> str | None:
    if face_px is not None and face_px < CLEAR_FACE_PX:
        return (
            f"Faces are about {face_px} px high here. Under {CLEAR_FACE_PX} px, many visits stay unsure: use the "
            "camera's main stream, zoom in, or move it closer to where people stop."
        )
    if overloaded:
        return "This machine cannot keep up. Ignore the busy parts of the picture, or lower the camera's frame rate."
    return None
