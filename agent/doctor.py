"""Checks of an installation, each with how to mend it. They change nothing, and set off no automation."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal

from agent import settings as settings_file
from agent.daemon import integrations
from agent.daemon.plan import configured
from agent.folder import DataFolder
from agent.settings import Settings
from agent.vision import weights
from agent.web import access
from store.database import StoreError
from store.people import People
from streams import endpoints, mqtt
from streams.address import redact
from streams.client import ask_status
from streams.errors import UserError
from streams.geometry import Geometry

State = Literal["ok", "warning", "failed"]
Verdict = tuple[State, str]
_AT_ONCE = 8
_DATABASE_CHECK_S = 10.0


@dataclass(frozen=True)
class Finding:
    check: str
    state: State
    detail: str
    """What was found, and how to mend it."""


def examine(folder: DataFolder, path: Path | None) -> Iterator[Finding]:
    yield _attempt("database", partial(_database, folder))
    try:
        settings = settings_file.load(path)
    except UserError as error:
        yield Finding("settings", "failed", str(error))
        return
    status = ask_status(endpoints.local_events(folder.path)) if folder.is_locked() else None
    watched = {camera["id"]: camera for camera in (status or {}).get("cameras", ())}
    checks: dict[str, Callable[[], Verdict]] = {
        "settings": partial(_settings, settings, path, folder),
        "weights": partial(_weights, settings, folder),
        **{f"camera {name}": partial(_camera, settings, path, name, watched.get(name)) for name in settings.cameras},
        **({"broker": partial(_broker, settings.mqtt)} if settings.mqtt else {}),
        **{f"webhook {name}": partial(_webhook, name, section) for name, section in settings.webhooks.items()},
        "daemon": partial(_daemon, folder, status),
    }
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        yield from pool.map(_attempt, checks, checks.values())


def _attempt(name: str, check: Callable[[], Verdict]) -> Finding:
    try:
        return Finding(name, *check())
    except (UserError, StoreError, OSError) as error:
        return Finding(name, "failed", str(error))


def _database(folder: DataFolder) -> Verdict:
    with folder.open(create=False) as database:
        database.check(_DATABASE_CHECK_S)
        enrolled = len(People(database))
    if not enrolled:
        return "warning", "nobody is enrolled: run `doorward enroll NAME PHOTO...`"
    return "ok", f"{enrolled} enrolled, in {folder.path}"


def _settings(settings: Settings, path: Path | None, folder: DataFolder) -> Verdict:
    if path is None:
        return "warning", "there is no file, so no camera: add one in the dashboard, or run `doorward init SOURCE`"
    if settings.trained and not settings.trained.is_dir():
        return "failed", f"`trained` names {settings.trained}, which is no folder: run `doorward train`, or remove it"
    if settings.web.certificate:
        access.certificate(settings.web, folder)
    if not settings.cameras:
        return "warning", f"{path} has no camera: add a [cameras.door] section with a `source`"
    return "ok", str(path)


def _weights(settings: Settings, folder: DataFolder) -> Verdict:
    if settings.engine == "classic":
        return "ok", "the classic engine needs none"
    place = settings.weights(folder)
    faults = " and ".join(f"{file.name} is {file.state}" for file in weights.status(place) if file.state != "ok")
    if not faults:
        return "ok", str(place)
    with folder.open(create=False) as database:
        needed = settings.engine == "neural" or database.recall("has_run_neural")
    cure = f"run `doorward models fetch`, or put OpenCV Zoo's files in {place}"
    return ("failed", f"{faults}: {cure}") if needed else ("warning", f"{faults}, so `classic` would run: {cure}")


def _camera(settings: Settings, path: Path | None, name: str, watched: dict[str, Any] | None) -> Verdict:
    if watched and watched["state"] == "up":  # a webcam, and some cameras, take no second connection
        return "ok", "{}×{}, and the daemon is watching it".format(*watched["size"])
    plan = configured(settings, path, name)
    sources = {"source": plan.source, "second_stream": plan.second_stream}
    return "ok", " and ".join(_picture_size(key, source, plan.geometry) for key, source in sources.items() if source)


def _picture_size(key: str, source: str, geometry: Geometry) -> str:
    from streams.clips import pictures

    try:
        with closing(pictures(source, geometry=geometry)) as film:  # type: ignore[type-var]
            height, width = next(film)[1].shape[:2]
    except UserError as error:
        raise UserError(f"{error}; check its `{key}`, {redact(source)}") from None
    return f"{width}×{height}"


def _broker(section: settings_file.Mqtt) -> Verdict:
    with mqtt.connected(integrations.mqtt_spec(section).address) as broker:
        return "ok", f"{broker.address} lets us in"


def _webhook(name: str, section: settings_file.Webhook) -> Verdict:
    hook = integrations.webhook(name, section)
    try:
        hook.reach()
    except UserError as error:
        return "failed", f"{error}: check that it is running, and its `url`"
    return "ok", "its server takes connections; nothing was posted"


def _daemon(folder: DataFolder, status: dict[str, Any] | None) -> Verdict:
    if status is None:
        return ("failed", "it does not answer: restart it") if folder.is_locked() else ("ok", "not running")
    if status["trouble"]:
        return "failed", f"events are being held back, because {status['trouble']}"
    if status["overloaded"]:
        return "warning", "overloaded: raise `smallest_face_px`, draw zones, or lower the cameras' resolution"
    return "ok", f"running, on the {status['engine']} engine"
