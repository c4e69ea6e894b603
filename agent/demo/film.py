"""Films a short doorway recording in which the ORL faces walk up to the camera, one after another."""

import math
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from agent.arrays import Floats, Image
from agent.demo.orl import INTACT, orl_pictures
from streams.clips import ClipWriter

RATE = 15
_FACE_SHARE = 0.8  # of an ORL picture's height, from the hairline to the chin
_FIGURE_SHAPE = (300, 172)
_HEAD = np.s_[0:112, 40:132]


@dataclass(frozen=True)
class Visit:
    name: str
    enrolled: bool
    start_s: float
    end_s: float
    lane: tuple[int, int]
    """The face stays between these two columns."""


@dataclass(frozen=True)
class Film:
    video: Path
    gallery: Path
    """A sub-folder for each enrolled person, holding pictures that the video does not use."""
    visits: tuple[Visit, ...]
    duration_s: float


def film(
    folder: Path,
    enrolled: int = 4,
    strangers: int = 2,
    seed: int = 0,
    *,
    photos: int = 5,
    size: tuple[int, int] = (640, 360),
    face_px: tuple[int, int] = (56, 92),
    visit_s: float = 3.0,
    gap_s: float = 0.5,
    lanes: int = 2,
) -> Film:
    """Write `folder`/door.mp4 and `folder`/gallery. The same arguments give the same film.

    Of each person's ten pictures, `photos` are set aside for enrolment. A face grows through `face_px` as it nears.
    Visits take the lanes in turn, so that nobody stands where the last visitor has just been; a negative `gap_s` makes
    them overlap.
    """
    if enrolled + strangers > len(INTACT) or not 0 < photos < 10:
        raise ValueError(f"there are {len(INTACT)} people, with ten pictures each")
    rng = np.random.default_rng(seed)
    cast = rng.permutation(INTACT)[: enrolled + strangers].tolist()
    gallery, lane_px = folder / "gallery", size[0] // lanes
    gallery.mkdir(parents=True, exist_ok=True)
    walks = {}
    for turn, role in enumerate(rng.permutation(len(cast)).tolist()):
        start_s, left = 1 + turn * (visit_s + gap_s), turn % lanes * lane_px
        visit = Visit(f"Sample {cast[role]}", role < enrolled, start_s, start_s + visit_s, (left, left + lane_px))
        pictures = orl_pictures(cast[role])
        rng.shuffle(pictures)
        if visit.enrolled:
            _save_photos(gallery / visit.name, pictures[:photos])
        coat = rng.uniform(40, 130, 3)
        walks[visit] = [_figure(picture, coat) for picture in pictures[photos:]]
    duration_s = max((visit.end_s for visit in walks), default=0.0) + 1
    _shoot(folder / "door.mp4", _hallway(*size, rng), walks, duration_s, face_px)
    return Film(folder / "door.mp4", gallery, tuple(walks), duration_s)


def _save_photos(folder: Path, pictures: list[Image]) -> None:
    folder.mkdir(exist_ok=True)
    for number, picture in enumerate(pictures, 1):
        framed = cv2.copyMakeBorder(picture, 30, 30, 40, 40, cv2.BORDER_CONSTANT, value=(45, 45, 45))
        (folder / f"{number}.png").write_bytes(cv2.imencode(".png", framed)[1].tobytes())


def _hallway(width: int, height: int, rng: np.random.Generator) -> Image:
    """A dim wall, as ORL's own backdrop is, with a door in it."""
    wall = np.linspace((88, 84, 78), (58, 56, 54), height)[:, None] + rng.normal(0, 3, (height, width, 1))
    corners = (2 * width // 5, height // 10), (3 * width // 5, height)
    cv2.rectangle(wall, *corners, (48, 62, 84), cv2.FILLED)
    cv2.rectangle(wall, *corners, (120, 126, 130), 3)
    return np.asarray(wall.clip(0, 255), np.uint8)


def _figure(picture: Image, coat: np.ndarray) -> Floats:
    """A head on a coat: BGR, and opacity from 0 to 1."""
    figure = np.zeros((*_FIGURE_SHAPE, 4), np.float32)
    figure[..., :3] = coat
    figure[_HEAD][..., :3] = picture
    outline = np.zeros(_FIGURE_SHAPE, np.float32)
    outline[_HEAD][3:, 3:-3] = 1
    cv2.ellipse(outline, (86, 200), (80, 98), 0, 0, 360, (1,), cv2.FILLED)
    figure[..., 3] = cv2.GaussianBlur(outline, (0, 0), 1.5)
    return figure


def _shoot(
    path: Path, hallway: Image, walks: dict[Visit, list[Floats]], duration_s: float, face_px: tuple[int, int]
) -> None:
    with ClipWriter(path, RATE, {"g": str(2 * RATE), "threads": "1"}) as writer:
        for index in range(round(duration_s * RATE)):
            time_s, picture = index / RATE, hallway.copy()
            for visit, figures in walks.items():
                if 0 <= (progress := (time_s - visit.start_s) / (visit.end_s - visit.start_s)) < 1:
                    height_px = face_px[0] + progress * (face_px[1] - face_px[0])
                    _draw(picture, figures[int(progress * len(figures))], visit.lane, height_px, time_s)
            writer.write(time_s, picture)


def _draw(picture: Image, figure: Floats, lane: tuple[int, int], face_px: float, time_s: float) -> None:
    area, stride = picture[:, slice(*lane)], math.sin(2 * math.pi * 0.9 * time_s)
    nose = (_FIGURE_SHAPE[1] / 2, 60.0)
    transform = cv2.getRotationMatrix2D(nose, 2.5 * stride, face_px / (112 * _FACE_SHARE))
    transform[:, 2] += np.array([area.shape[1] / 2 + 0.1 * face_px * stride, 0.35 * len(area) - 3 * abs(stride)]) - nose
    placed = cv2.warpAffine(figure, transform, (area.shape[1], len(area)))
    opacity = np.ascontiguousarray(placed[..., 3])
    area[:] = cv2.blendLinear(cv2.convertScaleAbs(placed[..., :3]), area, opacity, 1 - opacity)
