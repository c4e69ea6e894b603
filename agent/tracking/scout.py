"""Finding the faces in a frame: known ones in small windows, new ones where the picture changed."""

import math
from collections.abc import Sequence

from agent.arrays import Floats
from agent.tracking.boxes import around, bounding, overlap
from agent.tracking.zones import Zones
from agent.vision.faces import Detection, Detector, distinct, separation
from streams.frames import Box, Frame, Patch

MOST_FACES = 64
"""In one frame. Past it, the smallest are left out."""

_WORTH_A_LOOK = 0.5  # a search sees small faces poorly, and the look that follows decides
_THOROUGH_EVERY_S = 0.5
# Effort is a region's area in squares of the smallest face's size. A detector's time is about proportional to it.
_QUICK_EFFORT = 600.0
_THOROUGH_EFFORT_PER_S = 5000.0
_MOST_OWED = 16

Found = tuple[Detection, Patch]


class Scout:
    """A change that is large, or is around someone already tracked, is searched in full only now and then.

    In between, a large one is searched for large faces only. What was put off is owed, and is asked for again, so
    that someone who comes in and stands still is found all the same.
    """

    def __init__(self, detector: Detector, zones: Zones, smallest_px: int) -> None:
        self._detector, self._zones, self._smallest_px = detector, zones, smallest_px
        self._owed: list[Box] = []
        self._thorough_at_s = -math.inf

    def wanted(self, time_s: float) -> list[Box]:
        """The regions that the frame at this time should hold, changed or not."""
        return self._owed if time_s >= self._thorough_at_s else []

    def find(self, frame: Frame, expected: Sequence[Floats], known: Sequence[Floats]) -> list[Found]:
        """Look near each `expected` box, then for new faces. `known` are the tracked faces that need no look."""
        found = [each for box in expected for each in self._follow(frame, box)]
        taken = [*known, *(face.box for face, _ in found)]
        for face in sorted(self._search(frame, taken), key=lambda face: -face.box[3])[:MOST_FACES]:
            if face.score >= _WORTH_A_LOOK and all(separation(face.box, box) > 0.4 for box in taken):
                found += self._follow(frame, face.box)
        patches = {id(face): patch for face, patch in found}
        faces = [face for face in distinct([face for face, _ in found]) if self._counts(face, frame, known)]
        return [(face, patches[id(face)]) for face in sorted(faces, key=lambda face: -face.box[3])[:MOST_FACES]]

    def _counts(self, face: Detection, frame: Frame, known: Sequence[Floats]) -> bool:
        centre = around(face.box, 0)._replace(width=1, height=1)
        return (
            face.box[3] >= 0.75 * self._smallest_px
            and self._zones.touches(centre, frame.width, frame.height)
            and all(separation(face.box, box) > 0.4 for box in known)
        )

    def _follow(self, frame: Frame, box: Floats) -> list[Found]:
        if (patch := patch_with(frame, box)) is None:
            if overlap(region := around(box, 2), frame.box):
                self._owe(region)  # only part of the face came with this frame
            return []
        x, y = patch.box[:2]
        local = box.copy()
        local[:2] -= (x, y)
        return [(face.mapped(1, x, y), patch) for face in self._detector.follow(patch.pixels, local)]

    def _search(self, frame: Frame, tracked: Sequence[Floats]) -> list[Detection]:
        regions = [box for box in frame.changed if self._zones.touches(box, frame.width, frame.height)]
        thorough = frame.time_s >= self._thorough_at_s
        if thorough:
            sent = [box for box in self._owed if _patch_holding(frame, box)]
            regions, self._owed = regions + sent, [box for box in self._owed if box not in sent]
        faces: list[Detection] = []
        spent = 0.0
        for patch in frame.patches:
            if not (parts := [part for box in regions if (part := overlap(box, patch.box))]):
                continue
            area, smallest_px = bounding(parts), float(self._smallest_px)
            effort = area.width * area.height / smallest_px**2
            if not thorough and effort > _QUICK_EFFORT:
                self._owe(area)
                smallest_px *= math.sqrt(effort / _QUICK_EFFORT)
            elif not thorough and any(overlap(area, around(box, 1)) for box in tracked):
                self._owe(area)
                continue
            x, y = area.x - patch.box.x, area.y - patch.box.y
            pixels = patch.pixels[y : y + area.height, x : x + area.width]
            faces += [face.mapped(1, area.x, area.y) for face in self._detector.search(pixels, smallest_px)]
            spent += effort
        if thorough and spent:
            self._thorough_at_s = frame.time_s + max(_THOROUGH_EVERY_S, spent / _THOROUGH_EFFORT_PER_S)
        return faces

    def _owe(self, region: Box) -> None:
        touching = [box for box in self._owed if overlap(box, region) or len(self._owed) >= _MOST_OWED]
        self._owed = [*(box for box in self._owed if box not in touching), bounding([region, *touching])]


def patch_with(frame: Frame, face: Floats) -> Patch | None:
    """The patch that holds all of a face."""
    return _patch_holding(frame, around(face, 1.1))


def _patch_holding(frame: Frame, box: Box) -> Patch | None:
    part = overlap(box, frame.box)
    return next((patch for patch in frame.patches if part and overlap(part, patch.box) == part), None)
