"""The mutual subspace method and its constrained form: CCA and C-CCA in the G-SIM paper's Table 2."""

from collections.abc import Sequence

import numpy as np

from agent.arrays import Doubles

DIMENSIONS = 9
ANGLES = 3


def span(vectors: Doubles, dimensions: int = DIMENSIONS) -> Doubles:
    """Orthonormal rows for the vectors' leading directions about the origin: fewer if their rank is lower."""
    _, lengths, directions = np.linalg.svd(vectors, full_matrices=False)
    return np.asarray(directions[lengths > 1e-4][:dimensions], np.float64)


def similarity(first: Doubles, second: Doubles) -> float:
    """The mean squared cosine of the smallest principal angles between two spans."""
    cosines = np.linalg.svd(first @ second.T, compute_uv=False)[:ANGLES]
    return float(np.mean(cosines**2)) if len(cosines) else 0.0


class MutualSubspace:
    def __init__(self, gallery: Sequence[Doubles]) -> None:
        self._spans = [span(vectors) for vectors in gallery]

    def scores(self, vectors: Doubles) -> Doubles:
        probe = self._probe_span(vectors)
        return np.array([similarity(probe, person) for person in self._spans])

    def _probe_span(self, vectors: Doubles) -> Doubles:
        return span(vectors)


class ConstrainedMutualSubspace(MutualSubspace):
    """Compares within the gallery's difference subspace: all that its people span, less what they most share."""

    def __init__(self, gallery: Sequence[Doubles]) -> None:
        super().__init__(gallery)
        stacked = np.concatenate(self._spans)
        everyone = span(stacked, len(stacked))
        self._constraint = everyone[min(DIMENSIONS, len(everyone) // 4) :]
        self._spans = [span(person @ self._constraint.T) for person in self._spans]

    def _probe_span(self, vectors: Doubles) -> Doubles:
        return span(span(vectors) @ self._constraint.T)
