"""Sets as Gaussians, compared by Kullback-Leibler divergence: G-KLD in the G-SIM paper's Table 2."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from agent.arrays import Doubles

KEPT_VARIANCE = 0.85
_LEAST_NOISE = 1e-6


@dataclass(frozen=True, eq=False)
class Gaussian:
    """Full in its principal subspace and isotropic outside it, since a set has fewer faces than pixels."""

    mean: Doubles
    axes: Doubles
    variances: Doubles
    noise: float

    @classmethod
    def fit(cls, vectors: Doubles) -> "Gaussian":
        mean = vectors.mean(axis=0)
        _, lengths, axes = np.linalg.svd(vectors - mean, full_matrices=False)
        variances = lengths**2 / len(vectors)
        kept = int(np.searchsorted(variances.cumsum(), KEPT_VARIANCE * variances.sum())) + 1
        noise = max(float(variances[kept:].sum()) / (len(mean) - kept), _LEAST_NOISE)
        return cls(mean, axes[:kept], np.maximum(variances[:kept], noise), noise)

    def divergence(self, other: "Gaussian") -> float:
        """KL(self ‖ other) in nats, without forming either covariance."""
        pixels = len(self.mean)
        # The second moment about the other's mean is noise·I + spreadᵀ·spread.
        spread = np.vstack([self.axes * np.sqrt(self.variances - self.noise)[:, None], self.mean - other.mean])
        along_axes = ((spread @ other.axes.T) ** 2).sum(axis=0) + self.noise
        elsewhere = np.vdot(spread, spread) + pixels * self.noise - along_axes.sum()
        trace = (along_axes / other.variances).sum() + elsewhere / other.noise
        return float(trace - pixels + other._log_determinant() - self._log_determinant()) / 2

    def _log_determinant(self) -> float:
        return float(np.log(self.variances / self.noise).sum() + len(self.mean) * np.log(self.noise))


class GaussianDivergence:
    def __init__(self, gallery: Sequence[Doubles]) -> None:
        self._people = [Gaussian.fit(vectors) for vectors in gallery]

    def scores(self, vectors: Doubles) -> Doubles:
        probe = Gaussian.fit(vectors)
        return np.array([-probe.divergence(person) for person in self._people])
