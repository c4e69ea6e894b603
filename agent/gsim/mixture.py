"""The density of the generic shape-illumination manifold: a mixture of probabilistic PCA (Eqs. 16-19)."""

from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from agent.arrays import Doubles, Floats
from agent.gsim.pictures import PIXELS
from agent.model_files import load_arrays, save_arrays

SHIPPED_MIXTURE = Path(__file__).parents[1] / "assets" / "gsim.npz"
FORMAT = 1


@dataclass(frozen=True, eq=False)
class Mixture:
    weights: Floats
    """(components,)."""
    means: Floats
    """(components, pixels)."""
    axes: Floats
    """(components, dimensions, pixels): each component's principal directions, orthonormal."""
    variances: Floats
    """(components, dimensions): the variance along each of them."""
    noise: Floats
    """(): the variance in every other direction, the same for all components."""
    mean_face: Floats
    """(pixels,): the direction of the mean face, which is what any two people have in common."""
    trust: Floats
    """(): the share of `Match.ratio` to believe. It is one for the mixture that the calibration was fitted with."""

    def __post_init__(self) -> None:
        components, dimensions = self.variances.shape
        arrays = self.weights, self.means, self.axes, self.noise, self.mean_face, self.trust
        shapes = [(components,), (components, PIXELS), (components, dimensions, PIXELS), (), (PIXELS,), ()]
        if [array.shape for array in arrays] != shapes:
            raise ValueError("its arrays have the wrong shapes")
        if not (self.weights.min() > 0 and 0 < self.noise <= self.variances.min() and 0 <= self.trust <= 1):
            raise ValueError("its numbers do not make a density")

    @classmethod
    def load(cls, path: Path) -> "Mixture":
        return load_arrays(path, FORMAT, cls, "a G-SIM mixture", "write one with `doorward train`")

    def save(self, path: Path) -> None:
        save_arrays(path, FORMAT, asdict(self))

    def project(self, samples: Floats) -> Floats:
        """(n, components, 1 + dimensions): with its squared length, all that the density needs of a sample.

        The map is linear, so a difference of faces can be projected by projecting each face once.
        """
        return (samples @ self._directions).reshape(len(samples), len(self.weights), -1)

    def distances(self, squared_lengths: Doubles, projections: Floats) -> Doubles:
        """(n, components): squared Mahalanobis distances, from the samples' squared lengths and projections."""
        from_mean = squared_lengths[:, None] - 2 * projections[:, :, 0] + self._projected_means[:, 0]
        along_axes = projections[:, :, 1:] - self._projected_means[:, 1:]
        return np.asarray((from_mean - np.einsum("nqd,nqd->nq", along_axes, along_axes)) / self.noise, np.float64)

    @cached_property
    def log_peaks(self) -> Doubles:
        """(components,): the log of each component's weight times its density at its mean."""
        _, dimensions, pixels = self.axes.shape
        log_volumes = np.log(self.variances, dtype=float).sum(axis=1) + (pixels - dimensions) * np.log(
            float(self.noise)
        )
        return np.asarray(np.log(self.weights) - (log_volumes + pixels * np.log(2 * np.pi)) / 2)

    @cached_property
    def _directions(self) -> Floats:
        # By Woodbury's identity, the variance along an axis forgives this share of a sample's squared length there.
        forgiven = self.axes * np.sqrt(1 - self.noise / self.variances)[:, :, None]
        return np.concatenate([self.means[:, None], forgiven], axis=1).reshape(-1, self.means.shape[1]).T

    @cached_property
    def _projected_means(self) -> Floats:
        return np.asarray(np.einsum("qqd->qd", self.project(self.means)))
