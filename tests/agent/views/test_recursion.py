import itertools

import numpy as np
import pytest
from scipy.special import logsumexp

from agent.views.recursion import advance, marginal, start


def run(transitions, log_emissions):
    state = start(*log_emissions.shape[1:])
    for log_emission in log_emissions:
        state = advance(state, transitions, log_emission)
    return state


def sum_over_paths(transitions, log_emissions):
    frames, _, views = log_emissions.shape
    first = transitions.mean(axis=0)
    terms = [
        np.log(first[path[0]] * transitions[path[:-1], path[1:]].prod())
        + log_emissions[np.arange(frames), :, path].sum(axis=0)
        for path in map(np.array, itertools.product(range(views), repeat=frames))
    ]
    return logsumexp(terms, axis=0)


@pytest.mark.parametrize(("frames", "views"), [(1, 1), (1, 4), (4, 1), (5, 3), (3, 9)])
@pytest.mark.parametrize("spread", [1, 300])
def test_equals_the_sum_over_every_view_path(frames, views, spread):
    rng = np.random.default_rng(frames * views)
    transitions = rng.dirichlet(np.ones(views), views)
    log_emissions = rng.normal(0, spread, (frames, 4, views))
    np.testing.assert_allclose(marginal(run(transitions, log_emissions)), sum_over_paths(transitions, log_emissions))


def test_a_long_track_does_not_underflow():
    state = run(np.full((3, 3), 1 / 3), np.full((5000, 2, 3), -40.0))
    np.testing.assert_allclose(marginal(state), -200_000)


def test_the_impossible_stays_impossible_and_spoils_nothing_else():
    log_emissions = np.zeros((3, 2, 2))
    log_emissions[0, 0] = log_emissions[0, 1, 0] = -np.inf
    assert marginal(run(np.eye(2), log_emissions)).tolist() == [-np.inf, pytest.approx(np.log(0.5))]


def test_takes_any_layout_and_an_empty_gallery():
    log_emission = np.broadcast_to(np.float32(-1), (2, 3))
    np.testing.assert_allclose(marginal(advance(start(2, 3), np.eye(3).T, log_emission)), -1)
    assert marginal(advance(start(0, 3), np.eye(3), np.zeros((0, 3)))).shape == (0,)


def test_refuses_shapes_that_disagree():
    with pytest.raises(ValueError, match="shapes"):
        advance(start(2, 3), np.eye(3), np.zeros((1, 3)))
