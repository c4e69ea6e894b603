"""Enrolling one person: a verdict for each input, and portraits from those that are fit to keep."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

import numpy as np

from agent.arrays import Image
from agent.enrolment.choosing import CLEARLY_OTHER, Choice, choose
from agent.enrolment.footage import subjects_in_footage
from agent.enrolment.inputs import files_in, is_hidden
from agent.enrolment.subjects import SMALLEST_FACE_PX, Subject, subjects_in_photo
from agent.enrolment.verdicts import Enrolment, Verdict
from agent.identity.engine import Engine
from agent.vision.photos import PHOTO_SUFFIXES, load_photo
from agent.vision.portraits import open_portrait
from streams.clips import CLIP_SUFFIXES, pictures
from streams.errors import UserError

LONGEST_CLIP_S = 120.0
_WORKING_PX = 1600
_MOST_WITNESSES = 12
_LEAST_WORTH = 0.02


@dataclass(frozen=True)
class _Input:
    source: str
    subjects: Sequence[Subject]
    note: str = ""


def enrol_files(
    engine: Engine, paths: Sequence[Path], known: Sequence[bytes] = (), progress: Callable[[Path], None] | None = None
) -> Enrolment:
    """Enrol from photos, clips and folders of them. `known` holds the portraits that the person has already."""
    for path in paths:
        if not path.exists():
            raise UserError(f"there is no file or folder {path}")
    inputs = []
    for path in files_in(paths):
        inputs.append(_read(engine, path, named=path in paths))
        if progress:
            progress(path)
    return _judge(engine, inputs, known)


def enrol_pictures(
    engine: Engine, pictures: Iterable[tuple[float, Image]], label: str, known: Sequence[bytes] = ()
) -> Enrolment:
    """Enrol from a camera's pictures, each with its time in seconds."""
    return _judge(engine, [_Input(label, subjects_in_footage(engine, pictures))], known)


def _read(engine: Engine, path: Path, named: bool) -> _Input | Verdict:
    source, suffix = str(path), path.suffix.lower()
    if path.is_dir():
        return Verdict(source, "skipped", "the folder is empty, or cannot be read")
    if not named and (is_hidden(path) or suffix not in PHOTO_SUFFIXES | CLIP_SUFFIXES):
        return Verdict(source, "skipped", "not a photo or a clip")
    if not path.is_file():  # opening a pipe would wait for ever
        return Verdict(source, "refused", "not an ordinary file")
    try:
        if suffix in CLIP_SUFFIXES:
            return _read_clip(engine, path)
        return _Input(source, subjects_in_photo(engine.detector, load_photo(path, _WORKING_PX)))
    except UserError as error:
        return Verdict(source, "refused", str(error))


def _read_clip(engine: Engine, path: Path) -> _Input:
    footage = pictures(path, longest_px=2 * _WORKING_PX)
    subjects = subjects_in_footage(engine, takewhile(lambda picture: picture[0] < LONGEST_CLIP_S, footage))
    return _Input(str(path), subjects, f"from its first {LONGEST_CLIP_S:.0f} s" if next(footage, None) else "")


def _judge(engine: Engine, inputs: Sequence[_Input | Verdict], known: Sequence[bytes]) -> Enrolment:
    # Repeats go first, or a wrong photo and its copy would vouch for each other.
    seen = dict.fromkeys(known, "a photo that is enrolled already")
    screened = [_screen(item, seen) if isinstance(item, _Input) else item for item in inputs]
    choices = iter(_choose(engine, [item for item in screened if isinstance(item, _Input)], known))
    return Enrolment(tuple(_verdict(item, next(choices)) if isinstance(item, _Input) else item for item in screened))


def _screen(item: _Input, seen: dict[bytes, str]) -> _Input | Verdict:
    if not item.subjects:
        return Verdict(item.source, "refused", f"no face found of {SMALLEST_FACE_PX} px or more")
    portraits = [subject.best.portrait for subject in item.subjects]
    if original := next((seen[portrait] for portrait in portraits if portrait in seen), None):
        return Verdict(item.source, "skipped", f"the same as {original}")
    seen |= dict.fromkeys(portraits, item.source)
    return item


def _choose(engine: Engine, inputs: Sequence[_Input], known: Sequence[bytes]) -> list[Choice]:
    if not inputs:
        return []
    chips = [subject.best.chip for item in inputs for subject in item.subjects]
    chips += [open_portrait(portrait, engine.detector)[0] for portrait in known[:: 1 + len(known) // _MOST_WITNESSES]]
    likeness = engine.likenesses(chips) if len(chips) > 1 else np.zeros((1, 1))
    prominences = [[subject.prominence for subject in item.subjects] for item in inputs]
    return choose(prominences, likeness, CLEARLY_OTHER[engine.name])


def _verdict(item: _Input, choice: Choice) -> Verdict:
    if choice.subject is None:
        return Verdict(item.source, "refused", choice.reason)
    subject = item.subjects[choice.subject]
    quality = subject.best.quality
    if quality.height_px < SMALLEST_FACE_PX:
        return Verdict(
            item.source, "refused", f"the face is {quality.height_px:.0f} px high; it needs {SMALLEST_FACE_PX}"
        )
    if quality.worth < _LEAST_WORTH:
        return Verdict(item.source, "refused", "the face is too blurred, too dark or turned too far away")
    found = f"{len(subject.shots)} faces" if len(subject.shots) > 1 else "one face"
    reason = "; ".join(filter(None, [found, choice.reason, item.note]))
    return Verdict(item.source, "enrolled", reason, tuple(shot.portrait for shot in subject.shots))
