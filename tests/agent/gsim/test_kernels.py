"""Each numba kernel against NumPy or SciPy."""

from itertools import product

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from scipy.sparse.csgraph import minimum_spanning_tree, shortest_path
from scipy.spatial.distance import cdist

from agent.gsim.pictures import blur
from agent.gsim.poses import SMOOTHNESS, PoseProblem, descend, evolve
from agent.gsim.relighting import fit_signatures
from agent.gsim.sets import geodesics, link
from tests.helpers.gsim_reference import coefficients


def curve(count, rng):
    """A manifold along which the signature changes smoothly, but for noise."""
    along = np.sort(rng.uniform(0, 3, count))[:, None]
    points = np.hstack([np.cos(along), np.sin(along)])
    return link(points.astype(np.float32), (points + rng.normal(0, 0.2, points.shape)).astype(np.float32))


def problem_of(queries, choices, seed):
    rng = np.random.default_rng(seed)
    query, gallery = curve(queries, rng), curve(choices, rng)
    return query, gallery, PoseProblem.between(query, gallery, query.signatures @ gallery.signatures.T)


@pytest.mark.parametrize("count", [1, 2, 9, 40])
def test_geodesics_match_scipy_and_bridge_separate_clusters(count):
    rng = np.random.default_rng(count)
    points = rng.normal(size=(count, 3)) + 50 * rng.integers(3, size=(count, 1))
    distances = cdist(points, points).astype(np.float32)
    neighbours = np.argsort(distances, axis=1)[:, :3].copy()
    edges = minimum_spanning_tree(distances).toarray() > 0
    np.put_along_axis(edges, neighbours, True, axis=1)
    expected = shortest_path(distances * edges, directed=False)
    assert np.isfinite(expected).all()
    np.testing.assert_allclose(geodesics(distances, neighbours), expected, rtol=1e-5)


def test_the_cost_is_equation_4():
    query, gallery, problem = problem_of(7, 6, 0)
    c = np.random.default_rng(0).integers(6, size=7)
    matching = sum(((query.signatures[j] - gallery.signatures[c[j]]) ** 2).sum() for j in range(7))
    ratios = [
        gallery.geodesics[c[j], c[n]] / max(query.geodesics[j, n], 0.1)
        for j in range(7)
        for n in query.neighbours[j, 1:]
    ]
    assert problem.cost(c) == pytest.approx(matching + SMOOTHNESS * sum(ratios), rel=1e-4)


@pytest.mark.parametrize("seed", range(5))
def test_no_single_move_improves_on_the_descent(seed):
    problem = problem_of(20, 15, seed)[2]
    matches = descend(problem)
    moves = np.array([np.where(np.arange(20) == face, choice, matches) for face in range(20) for choice in range(15)])
    assert problem.cost(moves).min() >= problem.cost(matches) * 0.9999
    assert problem.cost(matches) < problem.cost(problem.mismatch.argmin(axis=1))


def test_the_genetic_algorithm_is_seeded_and_finds_a_small_optimum():
    problem = problem_of(5, 5, 1)[2]
    best = problem.cost(np.array(list(product(range(5), repeat=5)))).min()
    assert problem.cost(problem.mismatch.argmin(axis=1)) > best
    assert problem.cost(evolve(problem)) == pytest.approx(best)
    large = problem_of(60, 60, 1)[2]
    assert (evolve(large, 3) == evolve(large, 3)).all()
    assert (evolve(large, 3) != evolve(large, 4)).any()


@pytest.mark.parametrize("size", [1, 2, 4])
def test_the_blend_solves_equations_10_and_11_even_when_frames_repeat(size):
    rng = np.random.default_rng(size)
    query, gallery = rng.normal(size=(2, 30, 12)).astype(np.float32)
    sources = rng.integers(5, size=(30, size))
    weights, errors = fit_signatures(query @ gallery.T, query @ query.T, gallery @ gallery.T, sources, 0.3)
    np.testing.assert_allclose(weights, coefficients(query, gallery[sources], 0.3), atol=1e-4)
    left = query - np.einsum("nk,nkd->nd", weights, gallery[sources])
    np.testing.assert_allclose(errors, np.linalg.norm(left, axis=1), atol=1e-3)


def test_blur_is_gaussian():
    picture = np.random.default_rng(0).random((50, 50), np.float32)
    np.testing.assert_allclose(blur(picture, 1.5)[8:-8, 8:-8], gaussian_filter(picture, 1.5)[8:-8, 8:-8], atol=1e-4)
