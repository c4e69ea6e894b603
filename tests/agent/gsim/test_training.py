from dataclasses import asdict

import numpy as np
import pytest
from scipy.stats import Covariance, multivariate_normal

from agent.gsim import fitting
from agent.gsim.matching import compare
from agent.gsim.mixture import SHIPPED_MIXTURE, Mixture
from agent.gsim.pictures import PIXELS
from agent.gsim.sets import prepare
from agent.gsim.training import train
from streams.errors import UserError
from tests.helpers.orl_sequences import orl_faces, shadowed


@pytest.fixture(scope="module")
def planted():
    """Samples of three components, each with five strong directions and noise of variance 0.01, and their fit."""
    rng = np.random.default_rng(0)
    clusters = [
        rng.normal(size=PIXELS) + rng.normal(size=(n, 5)) @ rng.normal(0, 0.1, (5, PIXELS)) for n in (150, 150, 300)
    ]
    samples = (np.concatenate(clusters) + rng.normal(0, 0.1, (600, PIXELS))).astype(np.float32)
    return samples, fitting.select(samples, np.zeros(PIXELS, np.float32))


def test_the_order_the_subspace_size_and_the_noise_are_recovered(planted):
    mixture = planted[1]
    assert mixture.variances.shape == (3, 5)
    assert sorted(mixture.weights) == pytest.approx([0.25, 0.25, 0.5], abs=0.01)
    assert mixture.noise == pytest.approx(0.01, rel=0.05)


def test_the_density_is_that_of_the_full_covariance(planted):
    samples, mixture = planted
    axes = mixture.axes[0].astype(float)
    covariance = (axes.T * (mixture.variances[0] - mixture.noise)) @ axes + mixture.noise * np.eye(PIXELS)
    density = multivariate_normal(mixture.means[0], Covariance.from_cholesky(np.linalg.cholesky(covariance)))
    expected = density.logpdf(samples[::100]) + np.log(mixture.weights[0])
    np.testing.assert_allclose(fitting.log_joint(mixture, samples[::100])[:, 0], expected, rtol=1e-3)


def test_a_trained_mixture_survives_its_file_and_recognises_other_people(tmp_path):
    train([[faces, shadowed(faces)] for faces in orl_faces()[:7]]).save(tmp_path / "gsim.npz")
    mixture = Mixture.load(tmp_path / "gsim.npz")
    gallery = [prepare(faces[:5], mixture) for faces in orl_faces()[7:]]
    for person, faces in enumerate(orl_faces()[7:]):
        query = prepare(shadowed(faces[5:]), mixture)
        assert np.argmax([compare(query, own, mixture).score for own in gallery]) == person


def test_a_households_mixture_makes_strangers_no_more_alike_than_the_shipped_one():
    def highest_ratios(mixture):
        sets = [prepare(faces, mixture) for faces in orl_faces()]
        return np.sort([compare(a, b, mixture).ratio for a in sets[4:] for b in sets if a is not b])[-5:].mean()

    own = train([[faces, shadowed(faces, 1), shadowed(faces, 2)] for faces in orl_faces()[:4]])
    assert highest_ratios(own) <= highest_ratios(Mixture.load(SHIPPED_MIXTURE))


def test_too_little_footage_is_refused():
    with pytest.raises(UserError, match="8 samples"):
        train([[orl_faces()[0][:8]], [orl_faces()[1][:1]]])


def test_one_picture_repeated_is_refused():
    with pytest.raises(UserError, match="identical"):
        train([[orl_faces()[0][:1].repeat(120, axis=0)]])


@pytest.mark.parametrize(
    "change",
    [{"format": 2}, {"noise": 0}, {"noise": np.nan}, {"means": np.zeros(3)}, {"weights": np.array([{}], object)}],
)
def test_a_damaged_mixture_is_refused(tmp_path, change):
    np.savez(tmp_path / "gsim.npz", **{"format": 1, **asdict(Mixture.load(SHIPPED_MIXTURE)), **change})
    with pytest.raises(UserError, match="is not a G-SIM mixture"):
        Mixture.load(tmp_path / "gsim.npz")
