"""Reading a doorway recording: `door.mp4`, its `truth.json`, and one or more `gallery*` folders."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from agent.arrays import Doubles, Floats, Image
from agent.engines import EngineSpec
from agent.enrolment.enrol import enrol_files
from agent.enrolment.inputs import people_in
from agent.identity.engine import Engine, load_parts
from agent.identity.look import Look
from agent.recogniser import EAGER_INTERVAL_S, Options
from agent.tracking.boxes import around
from agent.tracking.scout import Scout
from agent.tracking.sighting import Sighting
from agent.tracking.zones import Zones
from agent.vision.faces import Detection, grey_face
from agent.vision.matcher import Description, Matcher
from agent.vision.portraits import open_portrait
from streams.clips import gated_frames
from streams.frames import Request


class Enrolled:
    """One person's faces with what a matcher said of them, so that it can stand in for that matcher at no cost."""

    def __init__(self, matcher: Matcher, faces: list[tuple[Image, Detection]]) -> None:
        self.faces = [(chip, face) for chip, face in faces if face.score > 0] or faces
        self.transitions: Doubles = matcher.transitions
        self.views = matcher.template([chip for chip, _ in self.faces])
        self._descriptions = [matcher.describe(chip, float(face.box[3])) for chip, face in self.faces]

    def describe(self, chip: Image, height_px: float) -> Description:
        return next(said for (own, _), said in zip(self.faces, self._descriptions, strict=True) if own is chip)

    def template(self, chips: Sequence[Image]) -> Floats:
        return self.views


People = dict[str, Enrolled]


@dataclass
class KnownVisit:
    person: str
    start_s: float
    end_s: float
    lane: tuple[int, int]
    faces: list[tuple[Look, Image]] = field(default_factory=list)
    """Every face that the recogniser could have looked at, with its grey picture."""


@dataclass(frozen=True)
class Recording:
    visits: list[KnownVisit]
    galleries: list[People]
    """Each folder as it would be enrolled, then the first again with one portrait a person."""


def read_recording(spec: EngineSpec, folder: Path) -> Recording:
    """Everything in it as the engine's matcher describes it before whitening."""
    engine = Engine.load(spec)
    plain = replace(engine, matcher=load_parts(spec)[1])
    galleries = [
        {name: portraits for name, path in people_in(each) if (portraits := enrol_files(engine, [path]).portraits)}
        for each in sorted(folder.glob("gallery*"))
    ]
    galleries.append({name: portraits[:1] for name, portraits in galleries[0].items()})
    return Recording(read_visits(plain, folder), [_enrol(plain, gallery) for gallery in galleries])


def _enrol(engine: Engine, gallery: dict[str, list[bytes]]) -> People:
    return {
        name: Enrolled(engine.matcher, [open_portrait(portrait, engine.detector) for portrait in portraits])
        for name, portraits in gallery.items()
    }


def read_visits(engine: Engine, folder: Path) -> list[KnownVisit]:
    """Find faces as the recogniser does, and give each to the visit in whose time and lane it falls."""
    truth = json.loads((folder / "truth.json").read_bytes())
    visits = [KnownVisit(v["person"], v["start"], v["end"], tuple(v["lane"])) for v in truth]
    scout = Scout(engine.detector, Zones((), ()), Options().smallest_face_px)
    boxes: list[Floats] = []
    time_s = 0.0

    def request() -> Request:
        wanted = (*(around(box, 2.5) for box in boxes), *scout.wanted(time_s + EAGER_INTERVAL_S))
        return Request(wanted, EAGER_INTERVAL_S)

    for frame in gated_frames(folder / "door.mp4", request):
        time_s = frame.time_s
        found = sorted(scout.find(frame, boxes, []), key=lambda each: -each[0].score)
        boxes = []
        for visit in (visit for visit in visits if visit.start_s <= time_s < visit.end_s):
            left, right = visit.lane
            if inside := [(face, patch) for face, patch in found if left <= face.box[0] + face.box[2] / 2 < right]:
                sighting = Sighting(*inside[0], engine.matcher)
                visit.faces.append((Look(sighting.quality, sighting.description), grey_face(sighting.chip)))
                boxes.append(sighting.face.box)
    return [visit for visit in visits if len(visit.faces) > 1]
