"""Labelled sequences of faces, from a folder with a sub-folder for each person."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from agent.arrays import Image
from agent.vision.faces import CHIP_PX, GREY_PX, Detection, Detector, cut_chip, grey_face
from agent.vision.photos import PHOTO_SUFFIXES, load_photo
from streams.clips import CLIP_SUFFIXES, pictures
from streams.errors import UserError

MOST_FACES = 800
"""A longer sequence is thinned evenly, because G-SIM's geodesics take time with the cube of its length."""
_CLIP_INTERVAL_S = 0.1
_LONGEST_PX = 1000
_SMALLEST_FACE_SHARES = (1 / 4, 1 / 12)
"""Of a picture's shorter side. The slow search for a small face is made only where there is no large one."""
_CROP_BORDERS_PX = (26, 6, 16, 16)
"""Top, bottom, left and right: what a chip holds around a face that is cropped from the brow to the chin."""


@dataclass(frozen=True)
class Source:
    person: str
    path: Path
    """A clip, or a folder of pictures."""
    photos: tuple[Path, ...] = ()

    def pictures(self) -> Iterator[Image]:
        path = self.path
        try:
            for path in self.photos[_thinning(len(self.photos))]:
                yield load_photo(path, _LONGEST_PX)
            if not self.photos:
                yield from (picture for _, picture in pictures(path.absolute(), _CLIP_INTERVAL_S))
        except UserError as error:
            raise UserError(f"{path}: {error}") from error


@dataclass(frozen=True, eq=False)
class FaceSequence:
    person: str
    path: Path
    chips: Image
    """(faces, 112, 112, 3), for the engines. There may be no faces."""
    greys: Image
    """(faces, 50, 50), for the papers' methods."""

    def __len__(self) -> int:
        return len(self.greys)

    def __getitem__(self, frames: slice) -> "FaceSequence":
        return replace(self, chips=self.chips[frames], greys=self.greys[frames])


People = dict[str, list[FaceSequence]]


def find_sources(folder: Path) -> list[Source]:
    """In a person's folder, and in each folder within it, the pictures make one sequence and each clip another."""
    sources = []
    for person in filter(Path.is_dir, _entries(folder)):
        name = unicodedata.normalize("NFC", person.name)
        for place in (person, *filter(Path.is_dir, _entries(person))):
            files = [entry for entry in _entries(place) if not entry.is_dir()]
            if photos := tuple(file for file in files if file.suffix.lower() in PHOTO_SUFFIXES):
                sources.append(Source(name, place, photos))
            sources += [Source(name, file) for file in files if file.suffix.lower() in CLIP_SUFFIXES]
    if not sources:
        raise UserError(f"{folder} has no sequences: it needs a sub-folder for each person, with pictures or clips")
    return sources


def _entries(folder: Path) -> list[Path]:
    """What is not hidden, in natural order: 2.jpg before 10.jpg."""

    def natural(path: Path) -> tuple[list[str | int], str]:
        parts = re.split(r"([0-9]+)", path.name.casefold())
        return [int(part) if index % 2 else part for index, part in enumerate(parts)], path.name

    try:
        return sorted((entry for entry in folder.iterdir() if not entry.name.startswith(".")), key=natural)
    except OSError as error:
        raise UserError(f"cannot read the folder {folder}: {error.strerror}") from error


def load(source: Source, detector: Detector | None) -> FaceSequence:
    """The main face of each picture that has one. With no detector, the pictures are taken to be faces already."""
    faces: list[tuple[Image, Image]] = []
    stride = 1
    for index, picture in enumerate(source.pictures()):
        if index % stride == 0 and (face := _detected(picture, detector) if detector else _cropped(picture)):
            faces.append(face)
            if len(faces) > MOST_FACES:
                faces, stride = faces[::2], 2 * stride
    chips = np.array([chip for chip, _ in faces], np.uint8).reshape(-1, CHIP_PX, CHIP_PX, 3)
    greys = np.array([grey for _, grey in faces], np.uint8).reshape(-1, GREY_PX, GREY_PX)
    return FaceSequence(source.person, source.path, chips, greys)


def _detected(picture: Image, detector: Detector) -> tuple[Image, Image] | None:
    for share in _SMALLEST_FACE_SHARES:
        if found := detector.search(picture, max(share * min(picture.shape[:2]), 20)):
            face = max(found, key=_prominence)
            chip = cut_chip(picture, max(detector.follow(picture, face.box), key=_prominence, default=face).landmarks)
            return chip, grey_face(chip)
    return None


def _prominence(face: Detection) -> float:
    return float(face.box[3]) * face.score**4


def _cropped(picture: Image) -> tuple[Image, Image]:
    side_px = CHIP_PX - sum(_CROP_BORDERS_PX[:2])
    inner = cv2.resize(picture, (side_px, side_px), interpolation=cv2.INTER_AREA)
    grey = cv2.resize(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), (GREY_PX, GREY_PX), interpolation=cv2.INTER_AREA)
    chip = cv2.copyMakeBorder(inner, *_CROP_BORDERS_PX, cv2.BORDER_REPLICATE)
    return np.asarray(chip, np.uint8), np.asarray(grey, np.uint8)


def by_person(sequences: Iterable[FaceSequence]) -> People:
    """For enrolling or training: everybody must show a face somewhere."""
    people: People = {}
    for sequence in sequences:
        people.setdefault(sequence.person, []).append(sequence)
    for own in people.values():
        if not any(map(len, own)):
            raise UserError(f"found no face in {own[0].path}; if its pictures are faces already, add --cropped")
    return {person: [sequence for sequence in own if len(sequence)] for person, own in people.items()}


def greys(people: People) -> list[list[Image]]:
    return [[sequence.greys for sequence in sequences] for sequences in people.values()]


def pooled(sequences: Sequence[FaceSequence]) -> Image:
    """One person's grey faces as one set (the G-SIM paper's section 2.1.2)."""
    faces = np.concatenate([sequence.greys for sequence in sequences])
    return faces[_thinning(len(faces))]


def _thinning(count: int) -> slice:
    return slice(None, None, 1 + max(count - 1, 0) // MOST_FACES)
