"""Stage 1 of re-illumination: for each query face, the gallery face in the same pose (Eq. 4)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numba import njit

from agent.arrays import Doubles, Floats, Indices
from agent.gsim.sets import Manifold, squared_distances

SMOOTHNESS = 0.02
"""The paper's ω. Raising it keeps neighbours together at the price of matching each face less well."""
CHROMOSOMES = 20
GENERATIONS = 200
_ELITE = 2
_SHORTEST_GEODESIC = 0.1
"""Eq. 4 divides by the distance between two query faces, which is zero when a frame repeats."""


@dataclass(frozen=True, eq=False)
class PoseProblem:
    mismatch: Floats
    """(query faces, gallery faces): Eq. 5, squared."""
    neighbours: Indices
    """(query faces, K)."""
    stiffness: Floats
    """(query faces, K): ω over the geodesic distance to each neighbour."""
    geodesics: Floats
    """The gallery's."""

    @classmethod
    def between(cls, query: Manifold, gallery: Manifold, signature_products: Floats) -> "PoseProblem":
        neighbours = query.neighbours[:, 1:].copy()
        steps = np.maximum(np.take_along_axis(query.geodesics, neighbours, axis=1), _SHORTEST_GEODESIC)
        mismatch = squared_distances(signature_products, query.signature_gram, gallery.signature_gram)
        return cls(mismatch, neighbours, (SMOOTHNESS / steps).astype(np.float32), gallery.geodesics)

    def cost(self, matches: Indices) -> Doubles:
        """Eq. 4 for each row of `matches`, (..., query faces)."""
        matching = self.mismatch[np.arange(len(self.mismatch)), matches].sum(axis=-1, dtype=float)
        stretched = self.geodesics[matches[..., None], matches[..., self.neighbours]]
        return np.asarray(matching + (stretched * self.stiffness).sum(axis=(-2, -1), dtype=float))


Solver = Callable[[PoseProblem], Indices]


def evolve(problem: PoseProblem, seed: int = 0) -> Indices:
    """The paper's genetic algorithm: tournaments, one-point crossover, mutation of a gene a child, and an elite."""
    rng = np.random.default_rng(seed)
    genes, choices = problem.mismatch.shape
    population = rng.integers(choices, size=(CHROMOSOMES, genes))
    population[0] = problem.mismatch.argmin(axis=1)
    children = CHROMOSOMES - _ELITE
    for _ in range(GENERATIONS):
        population = population[np.argsort(problem.cost(population))]
        mothers, fathers = population[rng.integers(CHROMOSOMES, size=(2, 2, children)).min(axis=0)]
        brood = np.where(np.arange(genes) < rng.integers(genes, size=(children, 1)), mothers, fathers)
        brood[np.arange(children), rng.integers(genes, size=children)] = rng.integers(choices, size=children)
        population[_ELITE:] = brood
    return np.asarray(population[problem.cost(population).argmin()])


def descend(problem: PoseProblem) -> Indices:
    """Move one face at a time to its cheapest match until none moves."""
    return _descend(problem.mismatch, problem.neighbours, problem.stiffness, problem.geodesics)


@njit(cache=True)
def _descend(mismatch: Floats, neighbours: Indices, stiffness: Floats, geodesics: Floats) -> Indices:
    count = len(mismatch)
    springs = np.zeros((count, count), np.float32)
    matches = np.empty(count, np.int64)
    for i in range(count):
        matches[i] = np.argmin(mismatch[i])
        for k, j in enumerate(neighbours[i]):
            springs[i, j] += stiffness[i, k]
            springs[j, i] += stiffness[i, k]
    costs = np.empty(mismatch.shape[1], np.float32)
    stale = np.ones(count, np.bool_)
    while stale.any():
        for i in range(count):
            if not stale[i]:
                continue
            stale[i] = False
            costs[:] = mismatch[i]
            for j in range(count):
                if springs[i, j] > 0:
                    spring, lengths = springs[i, j], geodesics[matches[j]]
                    for choice in range(len(costs)):
                        costs[choice] += spring * lengths[choice]
            best = np.argmin(costs)
            if costs[best] < 0.9999 * costs[matches[i]]:  # a real gain, so rounding cannot make it cycle
                matches[i] = best
                stale |= springs[i] > 0
    return matches
