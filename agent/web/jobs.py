"""What the web process has its child do: all that looks at a picture. The work itself is the commands'."""

import functools
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from agent.arrays import Image
from agent.daemon import processes
from agent.daemon.previews import TO_WATCH, as_jpeg
from agent.engines import EngineSpec, load_engine
from agent.enrolment.enrol import enrol_files, enrol_pictures
from agent.enrolment.subjects import find_faces
from agent.enrolment.verdicts import Enrolment
from agent.folder import DataFolder
from agent.identity.engine import Engine
from agent.registrar import Registrar
from agent.vision.faces import Detection, cut_chip
from agent.vision.portraits import open_portrait
from agent.vision.quality import measure
from agent.web.coach import Face
from store.people import People, Terms
from streams.clips import pictures
from streams.geometry import Geometry


@functools.cache
def _engine(spec: EngineSpec) -> Engine:
    engine = load_engine(spec)
    processes.settle()
    return engine


def prepare(spec: EngineSpec) -> None:
    _engine(spec)


def enrol_uploads(spec: EngineSpec, folder: DataFolder, name: str, terms: Terms, paths: list[Path]) -> object:
    """Each file is alone in a temporary folder, which is left out of its verdict and its portraits."""
    folders = re.compile("|".join(re.escape(str(path.parent)) + r"[/\\]" for path in paths))

    def examine(known: Sequence[bytes]) -> Enrolment:
        verdicts = enrol_files(_engine(spec), paths, known).verdicts
        return Enrolment(
            tuple(replace(v, source=folders.sub("", v.source), reason=folders.sub("", v.reason)) for v in verdicts)
        )

    return _register(spec, folder, name, terms, examine)


def enrol_footage(
    spec: EngineSpec, folder: DataFolder, name: str, terms: Terms, camera: str, footage: list[tuple[float, bytes]]
) -> object:
    decoded = ((time_s, _decode(jpeg)) for time_s, jpeg in footage)
    examine = functools.partial(enrol_pictures, _engine(spec), decoded, f"camera {camera}")
    return _register(spec, folder, name, terms, examine)


def faces_in(spec: EngineSpec, jpeg: bytes) -> list[Face]:
    image = _decode(jpeg)
    return [_face(cut_chip(image, face.landmarks), face) for face in find_faces(_engine(spec).detector, image)]


def review(spec: EngineSpec, folder: DataFolder, person_id: str) -> tuple[dict[int, Face], tuple[str, ...]]:
    """The face in each of a person's portraits, and who looks like them."""
    with folder.open() as database:
        portraits = People(database).portraits(person_id)
        look_alikes = Registrar(_engine(spec), database).look_alikes(person_id)
    return {each.id: _face(*open_portrait(each.jpeg, _engine(spec).detector)) for each in portraits}, look_alikes


def first_picture(source: str, geometry: Geometry) -> tuple[int, int, bytes]:
    """Its width and height, and a small copy."""
    _, pixels = next(pictures(source, geometry=geometry))
    return pixels.shape[1], pixels.shape[0], as_jpeg(pixels, TO_WATCH)


def _register(
    spec: EngineSpec, folder: DataFolder, name: str, terms: Terms, examine: Callable[[Sequence[bytes]], Enrolment]
) -> object:
    with folder.open() as database:
        return Registrar(_engine(spec), database).register(name, examine, terms).describe(name)


def _face(chip: Image, detection: Detection) -> Face:
    quality = measure(chip, detection)
    return Face(quality.height_px, quality.yaw, quality.pitch, quality.brightness)


def _decode(jpeg: bytes) -> Image:
    return np.asarray(cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR), np.uint8)
