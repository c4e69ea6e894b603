"""Fitting the mixture to samples of the manifold by EM (section 3.2)."""

import numpy as np
from scipy.special import logsumexp, softmax
from sklearn.cluster import KMeans
from sklearn.mixture import GaussianMixture
from sklearn.utils.extmath import randomized_svd

from agent.arrays import Doubles, Floats
from agent.gsim.mixture import Mixture

SAMPLES_PER_COMPONENT = 100
_ORDERS = (1, 2, 3, 4, 6, 8, 12, 16)
_DIAGONAL_COMPONENTS = 4
_SPECTRUM_LENGTH = 64
_ITERATIONS = 12
_CONVERGED_NATS = 0.1
LEAST_NOISE = 1e-7


def select(samples: Floats, mean_face: Floats) -> Mixture:
    """The mixture of least description length. The search ends at the second order in a row that gains nothing."""
    dimensions = subspace_size(samples)
    mixtures: list[Mixture] = []
    lengths: list[float] = []
    for components in _ORDERS[: np.searchsorted(_ORDERS, _most_components(samples), side="right")]:
        mixtures.append(fit(samples, components, dimensions, mean_face))
        lengths.append(description_length(mixtures[-1], samples))
        if np.argmin(lengths) < len(lengths) - 2:
            break
    return mixtures[np.argmin(lengths)]


def description_length(mixture: Mixture, samples: Floats) -> float:
    """In nats: the samples given the mixture, and half of log n for each free parameter."""
    components, dimensions, pixels = mixture.axes.shape
    parameters = components * (1 + pixels + dimensions * pixels - dimensions * (dimensions - 1) / 2)
    return float(parameters / 2 * np.log(len(samples)) - logsumexp(log_joint(mixture, samples), axis=1).sum())


def subspace_size(samples: Floats) -> int:
    """The knee of the mean eigenspectrum of a diagonal mixture's clusters: where it lies farthest below its chord."""
    clusters = min(_DIAGONAL_COMPONENTS, _most_components(samples))
    diagonal = GaussianMixture(clusters, covariance_type="diag", tol=_CONVERGED_NATS, random_state=0)
    shares = diagonal.fit(samples).predict_proba(samples)
    spectrum = np.zeros(_SPECTRUM_LENGTH)
    for share in shares.T:
        if share.sum() > _SPECTRUM_LENGTH:
            spectrum += share.mean() * _principal(samples, share, _SPECTRUM_LENGTH)[2]
    return max(int(np.argmax(np.linspace(spectrum[0], spectrum[-1], _SPECTRUM_LENGTH) - spectrum)), 1)


def _most_components(samples: Floats) -> int:
    return len(samples) // SAMPLES_PER_COMPONENT


def fit(samples: Floats, components: int, dimensions: int, mean_face: Floats) -> Mixture:
    """EM from a k-means start. A component that is left with too few samples for its subspace is dropped."""
    labels = KMeans(components, n_init=1, max_iter=20, random_state=0).fit_predict(samples)
    shares, reached = np.eye(components)[labels], -np.inf
    for _ in range(_ITERATIONS):
        mixture = _maximise(samples, shares[:, shares.sum(axis=0) > dimensions], dimensions, mean_face)
        joint = log_joint(mixture, samples)
        shares, before, reached = softmax(joint, axis=1), reached, logsumexp(joint, axis=1).mean()
        if reached - before < _CONVERGED_NATS:
            break
    return mixture


def log_joint(mixture: Mixture, samples: Floats) -> Doubles:
    """(samples, components): log P(sample, component)."""
    return mixture.log_peaks - mixture.distances(np.einsum("np,np->n", samples, samples), mixture.project(samples)) / 2


def _maximise(samples: Floats, shares: Doubles, dimensions: int, mean_face: Floats) -> Mixture:
    weights = shares.sum(axis=0) / shares.sum()
    means, axes, variances, totals = map(
        np.array, zip(*(_principal(samples, s, dimensions) for s in shares.T), strict=True)
    )
    noise = max(weights @ (totals - variances.sum(axis=1)) / (samples.shape[1] - dimensions), LEAST_NOISE)
    arrays = weights, means, axes, np.maximum(variances, noise), noise, mean_face, 1
    return Mixture(*(np.asarray(array, np.float32) for array in arrays))


def _principal(samples: Floats, shares: Doubles, dimensions: int) -> tuple[Floats, Floats, Floats, float]:
    """The weighted samples' mean, leading directions, variances along them, and total variance."""
    members = shares > 1e-4
    weights = (shares[members] / shares[members].sum()).astype(np.float32)
    mean = weights @ samples[members]
    spread = (samples[members] - mean) * np.sqrt(weights)[:, None]
    _, deviations, axes = randomized_svd(spread, dimensions, n_iter=3, random_state=0)
    return mean, axes, deviations**2, float(np.vdot(spread, spread))
