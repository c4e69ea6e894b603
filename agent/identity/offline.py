"""A whole engine's evidence for sets of faces that are already cut out, with no tracking."""

from collections.abc import Sequence

import numpy as np

from agent.arrays import Doubles, Image
from agent.identity.belief import Weigher
from agent.identity.engine import ENROLLED_PX, Engine
from agent.identity.gallery import Gallery
from agent.identity.look import Look
from agent.identity.template import Template
from agent.tracking.faceset import FaceSet
from agent.vision.faces import BOX_IN_CHIP, CHIP_LANDMARKS, Detection, grey_face, separation
from agent.vision.portraits import MAX_PORTRAITS
from agent.vision.quality import measure

_NEGLIGIBLE = -30.0


class SetScorer:
    def __init__(self, engine: Engine, people: Sequence[Sequence[Image]]) -> None:
        """Enrol each person from their aligned faces."""
        self._engine, self._gallery = engine, Gallery(engine)
        for number, chips in enumerate(people):
            kept = np.linspace(0, len(chips) - 1, min(len(chips), MAX_PORTRAITS)).round().astype(int).tolist()
            faces = [(chips[index], self._face_in(chips[index])) for index in kept]
            self._gallery.put(str(number), Template.of(engine.matcher, faces))

    def scores(self, chips: Sequence[Image]) -> Doubles:
        """Each person's log likelihood ratio against a stranger; -30 for all but the leading candidates."""
        weigher, faces = Weigher(self._engine, self._gallery), FaceSet()
        for chip in chips:
            quality = measure(chip, self._face_in(chip))
            faces.add(quality, grey_face(chip))
            if weigher.would_improve(quality):
                weigher.take(Look(quality, self._engine.matcher.describe(chip, ENROLLED_PX)))
        weigher.offer(faces, at_last=True)
        odds = weigher.belief().odds
        scores = np.full(len(self._gallery), _NEGLIGIBLE)
        scores[[int(person) for person in odds.candidates]] = odds.log_ratios
        return scores

    def _face_in(self, chip: Image) -> Detection:
        found = [f for f in self._engine.detector.follow(chip, BOX_IN_CHIP) if separation(f.box, BOX_IN_CHIP) < 0.3]
        return max(found, key=lambda face: face.score, default=Detection(BOX_IN_CHIP, CHIP_LANDMARKS, 0.5))
