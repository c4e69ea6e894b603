"""The forward recursion over (identity, view) for one track, with a row for a stranger."""

import numpy as np

from agent.arrays import Doubles, Floats
from agent.identity.gallery import Gallery
from agent.views import recursion
from agent.vision.matcher import Description, unit

_NATS_PER_COSINE = 4.0  # how strongly a person's own templates pull the view towards the one that fits them


class Posterior:
    """Each face multiplies hypothesis (person, view) by P(view | face) × exp(weight × cosine), and the stranger's by
    P(view | face) alone.

    The product would be a likelihood ratio if faces were independent. They are not, so `similarities` divides its
    logarithm by the length of the faces' summed vectors: n copies of a face count as one, and n unrelated faces
    as √n. Calibration turns that into a ratio that means what it says.
    """

    def __init__(self, transitions: Doubles, gallery: Gallery) -> None:
        self._transitions, self._gallery = transitions, gallery
        self._state = recursion.start(len(gallery) + 1, len(transitions))
        self._vector_sums: Floats = np.zeros((len(transitions), 1), np.float32)
        self._view_weights = np.zeros(len(transitions))
        self.similarities: Doubles = np.zeros(len(gallery))
        """For each enrolled person, on the scale of a cosine."""

    def update(self, face: Description, weight: float) -> None:
        emission = np.zeros_like(self._state)
        emission[:-1] = self._gallery.similarities(face.vectors) * (weight * _NATS_PER_COSINE)
        self._state = recursion.advance(self._state, self._transitions, emission + face.log_views)
        self._vector_sums = self._vector_sums + np.float32(weight) * face.vectors
        self._view_weights += weight * np.exp(face.log_views)
        totals = recursion.marginal(self._state)
        self.similarities = (totals[:-1] - totals[-1]) / (_NATS_PER_COSINE * self.length)

    @property
    def vectors(self) -> Floats:
        """The track's mean face in each view."""
        return unit(self._vector_sums)

    @property
    def length(self) -> float:
        """Of the faces' weighted sum, in the views that they were seen in."""
        lengths = np.linalg.norm(self._vector_sums, axis=1)
        return max(float(self._view_weights @ lengths / self._view_weights.sum()), 1e-30)
