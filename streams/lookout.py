"""Not decoding while nothing happens.

Decoding is most of what a quiet camera costs. While the scene is calm the lookout dozes: it holds packets back, and
decodes only each keyframe, which shows whoever is there, and the largest packet of every 0.4 s, which shows whoever
is moving. If either shows anything, it decodes all that it held back, so nothing of the visit is missed.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from streams.decoding import Decoder
from streams.gate import JITTER_S, Gate, Motion
from streams.source import Chunk
from streams.stills import CELL_SAMPLES, Still

CALM_S = 0.5
GLANCE_S = 0.4
LONGEST_DOZE_S = 2.5
"""With keyframes further apart than this, a slow and faint visitor could come and go between them."""
LONGEST_WATCHED_DOZE_S = 5.0
"""The same where a second stream keeps watch; the limit is then how long catching up takes."""
_LONGEST_PATIENCE_S = 30.0
_GREY = 128
_NEWS = 6  # grey levels; a still scene's packets stay under 5
_MOVING_PX = 2  # from one picture to the next; noise fakes less
_SILENCE_S = 1.5


@dataclass(frozen=True)
class Sight:
    still: Still
    late: bool = False
    """It was held back, and is being caught up with."""
    skipped: bool = False
    """It was dozed through, and is decoded only to be shown. The gate must not see it."""


class SecondStream:
    """Watches a camera's small stream on behalf of its large one. The two share no clock but that of arrival."""

    def __init__(self, decoder: Decoder) -> None:
        self.decoder = decoder
        self._motion: Motion | None = None
        self._looked_s = self._stirred_s = -math.inf

    def feed(self, chunk: Chunk) -> None:
        for still in self.decoder.decode(chunk):
            if still.arrived_s - self._looked_s < GLANCE_S / 3:
                continue
            self._looked_s = still.arrived_s
            if self._motion is None or self._motion.size != (still.width, still.height):
                self._motion = Motion(still)
            self._motion.update(still)
            if not self._motion.calm_s:
                self._stirred_s = still.arrived_s

    def is_watching(self, now_s: float) -> bool:
        return now_s - self._looked_s < _SILENCE_S

    def is_stirred(self, now_s: float) -> bool:
        return now_s - self._stirred_s < CALM_S


class Lookout:
    """Turns packets into the pictures that the gate should see. Offer it each one before taking the next."""

    def __init__(self, decoder: Decoder, gate: Gate) -> None:
        self.decoder = decoder
        self.second: SecondStream | None = None
        self.may_doze = True
        self.shows_skipped = False
        self._gate = gate
        self._held: list[Chunk] = []
        """What the decoder has yet to be given, if it is to carry on. Empty while awake."""
        self._glanced = 0
        self._keyframe_s = self._checked_s = self._awake_until_s = -math.inf
        self._keyframes_apart_s = math.inf
        self._patience_s = 0.0

    def feed(self, chunk: Chunk) -> Iterator[Sight]:
        if chunk.packet.is_keyframe:
            self._keyframes_apart_s, self._keyframe_s = chunk.time_s - self._keyframe_s, chunk.time_s
        can_doze = self._can_doze(chunk)
        if not can_doze and not self._held:
            yield from map(Sight, self.decoder.decode(chunk))
            return
        self._held.append(chunk)
        at_keyframe = chunk.packet.is_keyframe and chunk.time_s - self._checked_s >= GLANCE_S
        if not can_doze or self._is_moving(at_keyframe):
            yield from self._wake()
        elif at_keyframe:
            yield from self._pass_keyframe(chunk)

    def finish(self) -> Iterator[Sight]:
        """What is left at the end of a source."""
        yield from self._wake()
        yield from map(Sight, self.decoder.drain())

    def lose(self) -> None:
        """A packet was dropped."""
        self._held, self._glanced = [], 0
        self.decoder.reset()

    def _watcher(self, chunk: Chunk) -> SecondStream | None:
        return self.second if self.second and self.second.is_watching(chunk.arrived_s) else None

    def _can_doze(self, chunk: Chunk) -> bool:
        motion = self._gate.motion
        if not self.may_doze or not motion or motion.calm_s < CALM_S or chunk.time_s < self._awake_until_s:
            return False
        doze_s = max(self._keyframes_apart_s, chunk.time_s - self._keyframe_s)
        if second := self._watcher(chunk):
            return doze_s <= LONGEST_WATCHED_DOZE_S and not second.is_stirred(chunk.arrived_s)
        return doze_s <= LONGEST_DOZE_S and self.decoder.can_glance

    def _is_moving(self, at_keyframe: bool) -> bool:
        waiting = self._held[self._glanced :]
        if not at_keyframe and waiting[-1].time_s - waiting[0].time_s < GLANCE_S - JITTER_S:
            return False
        self._glanced = len(self._held)
        unseen = [chunk for chunk in waiting if not chunk.packet.is_keyframe]
        if not unseen or self._watcher(waiting[-1]):
            return False
        news, motion = self.decoder.glance(max(unseen, key=lambda chunk: chunk.packet.size)), self._gate.motion
        if news is None or motion is None or (news.width, news.height) != motion.size:
            return True
        is_new = np.abs(news.cells - _GREY * CELL_SAMPLES) > _NEWS * CELL_SAMPLES
        return motion.matters(is_new | news.moving_cells(_MOVING_PX))

    def _pass_keyframe(self, keyframe: Chunk) -> Iterator[Sight]:
        """If the scene is still calm, let go of all that came before it."""
        still, motion = None, self._gate.motion
        if not self._watcher(keyframe) or keyframe.time_s - self._checked_s > LONGEST_WATCHED_DOZE_S:
            still = self.decoder.glance(keyframe)
            if not still or not motion or motion.differs(still):
                yield from self._wake()
                return
        if self.shows_skipped:
            yield from (Sight(skipped, skipped=True) for skipped in self._decode_unseen(self._held[:-1]))
            yield from (Sight(skipped, skipped=True) for skipped in self.decoder.drain())
        self.lose()
        self._held, self._patience_s = [keyframe], 0.0
        if still:
            self._checked_s = still.time_s
            yield Sight(still)

    def _wake(self) -> Iterator[Sight]:
        held, self._held, self._glanced = self._held, [], 0
        if held:
            # A doze that ends in waking has saved nothing, so a scene that spoils each one is left alone ever longer.
            self._awake_until_s = held[-1].time_s + self._patience_s
            self._patience_s = min(2 * self._patience_s + CALM_S, _LONGEST_PATIENCE_S)
        yield from (Sight(still, late=True) for still in self._decode_unseen(held))

    def _decode_unseen(self, held: list[Chunk]) -> Iterator[Still]:
        for chunk in held:
            yield from (still for still in self.decoder.decode(chunk) if still.time_s > self._checked_s + JITTER_S)
