"""From the settings and the command line to what the daemon is to do."""

import math
import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from agent import settings as settings_file
from agent.daemon.protocol import Assignment, CameraHealth
from agent.settings import Camera, Settings
from store.retention import DAY_S, Lifetimes
from streams.address import is_file, redact
from streams.errors import UserError
from streams.geometry import AS_TAGGED, Geometry
from streams.wire import Message

CAMERAS_A_WORKER = 8


@dataclass(frozen=True)
class CameraPlan:
    job: Assignment
    source: str = field(repr=False)
    second_stream: str | None = field(default=None, repr=False)
    loop: bool = False
    geometry: Geometry = AS_TAGGED

    @property
    def name(self) -> str:
        return self.job.camera

    def status(self, health: CameraHealth) -> Message:
        shown = {key: value for key, value in vars(health).items() if key not in ("key", "silent_s")}
        return {"id": self.name, "source": redact(self.source), **shown}


@dataclass(frozen=True)
class Plan:
    settings: Settings
    cameras: tuple[CameraPlan, ...]
    file: Path | None = None
    from_arguments: bool = False
    """Whether the cameras were given on the command line."""
    throwaway: bool = False
    """The demo's data folder goes with it, so its token is no secret to keep out of a log."""

    @property
    def lifetimes(self) -> Lifetimes:
        retention = self.settings.retention
        return Lifetimes(retention.events_days * DAY_S, retention.thumbnails_days * DAY_S)

    def workers(self, cameras_each: int = CAMERAS_A_WORKER) -> int:
        return workers_for(len(self.cameras), self.settings.workers, cameras_each)


def workers_for(cameras: int, setting: int, cameras_each: int = CAMERAS_A_WORKER) -> int:
    """Each costs the memory of an engine, so there are no more than the cameras can use."""
    return max(1, min(setting or min(cores(), math.ceil(cameras / cameras_each)), cameras))


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def make_plan(path: Path | None, sources: Sequence[str] = ()) -> Plan:
    """For the sources given, or else for the cameras of the settings file at `path`."""
    settings = settings_file.load(path)
    if not sources:
        return Plan(settings, tuple(configured(settings, path, name) for name in settings.cameras), path)
    cameras: dict[str, CameraPlan] = {}
    for given in sources:
        source = given if os.path.isfile(given) and is_file(given) else settings_file.locate(given, Path())  # noqa: PTH113
        if is_file(source) and not Path(source).is_file():
            what = "is a folder, not a video file" if Path(source).is_dir() else "does not exist"
            raise UserError(f"{redact(given)} {what}")
        name = _name(source, taken=cameras)
        # A recording that is named after a camera gets that camera's zones and geometry.
        camera = (settings.cameras.get(name) if is_file(source) else None) or Camera(source=given)
        cameras[name] = CameraPlan(_job(settings, name, camera), source, geometry=camera.geometry)
    return Plan(settings, tuple(cameras.values()), path, from_arguments=True)


def configured(settings: Settings, path: Path | None, name: str) -> CameraPlan:
    if path is None or name not in settings.cameras:
        known = ", ".join(settings.cameras) or "none"
        raise UserError(f"there is no camera called {redact(name)} in the settings, which have {known}")
    camera, folder = settings.cameras[name], path.absolute().parent
    try:
        source = settings_file.locate(camera.source, folder)
        second_stream = camera.second_stream and settings_file.locate(camera.second_stream, folder)
    except UserError as error:
        raise UserError(f"{path}: camera {name}: {error}") from None
    return CameraPlan(_job(settings, name, camera), source, second_stream, camera.loop, camera.geometry)


def _job(settings: Settings, name: str, camera: Camera) -> Assignment:
    smallest_px = camera.smallest_face_px or settings.smallest_face_px
    thumbnails = settings.retention.thumbnails
    return Assignment("", name, settings.wrong_name_rate, smallest_px, camera.watch, camera.ignore, thumbnails)


def _name(source: str, taken: Collection[str]) -> str:
    """No part of a URL is safe to use, since any may hold a password."""
    stem = os.fsencode(Path(source).stem).decode(errors="replace") if is_file(source) else "camera"
    names = (stem if number == 1 else f"{stem}-{number}" for number in range(1, len(taken) + 2))
    return next(name for name in names if name not in taken)
