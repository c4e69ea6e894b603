"""Where one face is, and where it is going."""

import math

import numpy as np

from agent.arrays import Floats
from agent.vision.faces import separation

LOST_FOR_S = 3.0
"""A track outlasts this long out of sight."""
_COAST_S = 0.6  # how long an unseen face is supposed to keep moving
_STILL = 0.1  # face heights
_RESTS_AFTER_S = 3.0
_REST_S = 1.5


class Track:
    def __init__(self, box: Floats, time_s: float) -> None:
        self.box = self.first_box = self._anchor = box
        self.born_s = self.seen_s = self._tried_s = self._still_since_s = time_s
        self.lost_since_s: float | None = None
        self.sightings = 1
        self.in_first_place_s = 0.0
        self._velocity = np.zeros(4, np.float32)

    @property
    def lost(self) -> bool:
        return self.lost_since_s is not None

    def see(self, box: Floats, time_s: float) -> None:
        elapsed_s = max(time_s - self.seen_s, 1e-3)
        shift = (box[:2] + box[2:] / 2 - self.box[:2] - self.box[2:] / 2) / elapsed_s
        self._velocity[:2] += (1.0 if self.sightings == 1 else 0.6) * (shift - self._velocity[:2])
        if same_place(box, self.first_box):
            self.in_first_place_s += elapsed_s
        if not same_place(box, self._anchor):
            self._anchor, self._still_since_s = box, time_s
        self.box, self.seen_s, self._tried_s, self.lost_since_s = box, time_s, time_s, None
        self.sightings += 1

    def miss(self, time_s: float) -> None:
        self._tried_s = time_s
        if self.lost_since_s is None:
            self.lost_since_s = time_s

    def stir(self, time_s: float) -> None:
        """The picture has changed where this face is."""
        self._still_since_s = time_s

    def expected(self, time_s: float) -> Floats:
        if time_s - self.seen_s > 2 * _COAST_S:
            return self.box
        return self.box + self._velocity * np.float32(min(time_s - self.seen_s, _COAST_S))

    def distance(self, box: Floats, time_s: float) -> float:
        """How far a face is from where this one should be, in face heights, with a part for a change of size."""
        places = [self.expected(time_s)]
        if self.lost:  # it may have stopped, or walked on behind something
            places += [self.box, self.box + self._velocity * np.float32(time_s - self.seen_s)]
        return min(separation(box, place) for place in places) + abs(math.log(box[3] / self.box[3]))

    def resting(self, time_s: float) -> bool:
        """A face that is still, or gone, needs only an occasional look: the motion gate reports any change."""
        if self.lost_since_s is None:
            idle = time_s - self._still_since_s > _RESTS_AFTER_S
        else:
            idle = self._tried_s > self.lost_since_s
        return idle and time_s - self._tried_s < _REST_S

    def expired(self, time_s: float) -> bool:
        return self.lost_since_s is not None and time_s - self.lost_since_s > LOST_FOR_S


def same_place(a: Floats, b: Floats) -> bool:
    return separation(a, b) < _STILL and abs(math.log(a[3] / b[3])) < _STILL * 1.5
