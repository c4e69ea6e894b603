"""The motion gate: it compares the brightness of 8×8 cells, and lets through only what changed or was asked for."""

import math

import numpy as np

from streams.frames import Box, Frame, Patch, Request
from streams.regions import Mask, clip, islands, merge
from streams.stills import CELL_PX, CELL_SAMPLES, Cells, Still

HEARTBEAT_S = 1.0
"""A frame goes at least this often, with no patches if need be, so that the worker's clock runs."""
JITTER_S = 0.005
"""Timestamps are rounded, and a frame that is this little early is on time."""

# In grey levels of a cell's mean. Lowering them finds fainter things, and wakes the detector for more noise.
_LEAST_CHANGE = 5
_MOST_CHANGE = 12
_NOISE_TIMES = 8
_MARGIN_CELLS = 3
_GAP_CELLS = 2 * _MARGIN_CELLS


def changed_cells(cells: Cells, reference: Cells) -> Mask | None:
    """The cells that differ by more than this picture's noise explains, if there are any."""
    difference = cells - reference
    size = np.abs(difference)
    if size.max() <= _LEAST_CHANGE * CELL_SAMPLES:
        return None
    # Noise is the spread about the median, so that neither a person nor a change of light raises the bar.
    sample = np.sort(difference[::5, ::5], axis=None)
    noise = int(sample[3 * len(sample) // 4] - sample[len(sample) // 4]) / 2
    bar = int(min(max(_NOISE_TIMES * noise, _LEAST_CHANGE * CELL_SAMPLES), _MOST_CHANGE * CELL_SAMPLES))
    # A face covers several cells and noise strikes one, so a lone cell must differ twice as much.
    faint, changed = size > bar, size > 2 * bar
    changed[:, 1:] |= faint[:, 1:] & faint[:, :-1]
    changed[1:] |= faint[1:] & faint[:-1]
    return changed if changed.any() else None


class Restless:
    """Learns the small places that change all the time with nobody there, such as a camera's printed clock.

    Their changes are still sent. They only lose the power to keep a decoder awake.
    """

    _LEARNING_RATE = 0.1
    _MOST_OF_PICTURE = 0.04
    _REACH_CELLS = 16  # along a clock, from its seconds to its minutes

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.settled = np.ones(shape, np.bool_)
        self._share = np.zeros(shape, np.float32)
        self._seen = np.zeros(shape, np.bool_)
        self._since_s = -math.inf

    def learn(self, changed: Mask | None, time_s: float) -> None:
        if changed is not None:
            self._seen |= changed
        if time_s - self._since_s < 2 * HEARTBEAT_S - JITTER_S:
            return
        self._share += self._LEARNING_RATE * (self._seen - self._share)
        self._seen[:], self._since_s = False, time_s
        self.settled[:] = True
        for box in islands(self._share > 0.5, _GAP_CELLS):
            self.settled[_window(box, self._REACH_CELLS, _MARGIN_CELLS)] = False
        if self.settled.mean() < 1 - self._MOST_OF_PICTURE:  # a whole visit could hide in there
            self.settled[:] = True


class Motion:
    """Remembers how each cell looked when it last changed, so that the slowest movement adds up until it shows."""

    def __init__(self, first: Still) -> None:
        self.size = first.width, first.height
        self.calm_s = 0.0
        """For how long nothing was seen to change that could be a visitor, as of the last update."""
        self._stirred_s = first.time_s
        self._reference = first.cells.copy()
        self._restless = Restless(self._reference.shape)

    def matters(self, changed: Mask | None) -> bool:
        return changed is not None and bool((changed & self._restless.settled).any())

    def differs(self, still: Still) -> bool:
        """Whether `update` would be stirred."""
        return (still.width, still.height) != self.size or self.matters(changed_cells(still.cells, self._reference))

    def update(self, still: Still, visited: bool = False) -> list[Box]:
        """What changed, in pixels and with a margin."""
        changed = changed_cells(still.cells, self._reference)
        if visited or self.matters(changed):
            self._stirred_s = still.time_s
        self.calm_s = still.time_s - self._stirred_s
        if not visited:
            self._restless.learn(changed, still.time_s)
        found = [] if changed is None else islands(changed, _GAP_CELLS)
        for box in found:
            window = _window(box, 1, 1)
            self._reference[window] = still.cells[window]
        return [inside for box in found if (inside := clip(_in_pixels(box), *self.size))]


def _window(box: Box, reach_x: int, reach_y: int) -> tuple[slice, slice]:
    return np.s_[
        max(box.y - reach_y, 0) : box.y + box.height + reach_y, max(box.x - reach_x, 0) : box.x + box.width + reach_x
    ]


def _in_pixels(box: Box) -> Box:
    margin = _MARGIN_CELLS
    cells = box.x - margin, box.y - margin, box.width + 2 * margin, box.height + 2 * margin
    return Box(*(CELL_PX * value for value in cells))


class Gate:
    """Decides which pictures of one source become frames, and what of them."""

    def __init__(self) -> None:
        self.motion: Motion | None = None
        self._looked_s = self._sent_s = -math.inf

    def reset(self) -> None:
        """Send all of the next picture, as for a worker that has seen none."""
        self.motion = None

    def is_due(self, time_s: float, request: Request) -> bool:
        return time_s > self._looked_s and time_s - self._looked_s >= request.interval_s - JITTER_S

    def offer(self, still: Still, request: Request) -> Frame | None:
        """The frame that answers `request`, unless it is too soon or there is nothing to say."""
        if not self.is_due(still.time_s, request):
            return None
        self._looked_s = still.time_s
        size = still.width, still.height
        wanted = [inside for box in request.regions if (inside := clip(box, *size))]
        if self.motion is None or self.motion.size != size:
            self.motion = Motion(still)
            changed = [Box(0, 0, *size)]
        else:
            changed = self.motion.update(still, visited=bool(request.regions))
        if not changed and not request.regions and still.time_s - self._sent_s < HEARTBEAT_S - JITTER_S:
            return None
        self._sent_s = still.time_s
        patches = tuple(Patch(box, still.crop(box)) for box in merge(changed + wanted))
        return Frame(still.time_s, *size, patches, tuple(changed))
