"""Stage 2 of re-illumination: each query face as a blend of gallery faces (Eqs. 8-11)."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from agent.arrays import Doubles, Floats, Indices
from agent.gsim.poses import PoseProblem, Solver, descend
from agent.gsim.sets import NEIGHBOURS, Manifold

RIDGE = 1.0
"""In squared pixels of signature. Eq. 10 is singular when frames repeat; this draws the weights towards equal."""


@dataclass(frozen=True, eq=False)
class Blend:
    sources: Indices
    """(query faces, up to K): the matched gallery face and its nearest."""
    weights: Doubles
    """Eq. 8's coefficient for each source, scaled so that the blend has length one, as every face has."""
    pose_errors_px: Doubles
    """(query faces,): what is left of Eq. 9."""

    def apply(self, gallery_rows: Floats) -> Floats:
        """Eq. 8, on one row for each gallery face."""
        return np.asarray(np.einsum("nk,nk...->n...", self.weights.astype(np.float32), gallery_rows[self.sources]))


def relight(query: Manifold, gallery: Manifold, solver: Solver = descend) -> Blend:
    """How to show the query's poses in the gallery's light."""
    products = query.signatures @ gallery.signatures.T
    sources = gallery.neighbours[solver(PoseProblem.between(query, gallery, products)), :NEIGHBOURS]
    weights, errors_px = fit_signatures(products, query.signature_gram, gallery.signature_gram, sources, RIDGE)
    # A blend of unlike faces is short, and so near to everybody's.
    squared = np.einsum("na,nab,nb->n", weights, gallery.log_gram[sources[:, :, None], sources[:, None]], weights)
    return Blend(sources, weights / np.sqrt(np.maximum(squared, 1e-3))[:, None], errors_px)


@njit(cache=True)
def fit_signatures(
    products: Floats, query_gram: Floats, gallery_gram: Floats, sources: Indices, ridge: float
) -> tuple[Doubles, Doubles]:
    """Eq. 9. With C the Gram matrix of the sources less the target, the weights are C⁻¹1, scaled to add up to one."""
    count, size = sources.shape
    weights, errors = np.ones((count, size)), np.empty(count)
    system = np.empty((size, size))
    for i in range(count):
        for a, s in enumerate(sources[i]):
            for b, t in enumerate(sources[i]):
                system[a, b] = gallery_gram[s, t] - products[i, s] - products[i, t] + query_gram[i, i]
            system[a, a] += ridge
        row = weights[i]
        _solve_in_place(system, row)
        total = row.sum()
        row /= total
        errors[i] = np.sqrt(max(1 / total - ridge * (row * row).sum(), 0.0))
    return weights, errors


@njit(cache=True)
def _solve_in_place(matrix: Doubles, vector: Doubles) -> None:
    """Gauss-Jordan for a positive definite matrix. At this size, calling LAPACK would cost ten times the sums."""
    size = len(vector)
    for pivot in range(size):
        for row in range(size):
            if row != pivot:
                factor = matrix[row, pivot] / matrix[pivot, pivot]
                vector[row] -= factor * vector[pivot]
                for column in range(pivot, size):
                    matrix[row, column] -= factor * matrix[pivot, column]
    for row in range(size):
        vector[row] /= matrix[row, row]
