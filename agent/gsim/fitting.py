"""Fitting the mixture to samples of the manifold by EM (section 3.2)."""

from collections.abc import Sequence

import numpy as np
from scipy.special import logsumexp, softmax
from sklearn.cluster import KMeans
from sklearn.utils.extmath import randomized_svd

from agent.arrays import Doubles, Floats
from agent.gsim.mixture import Mixture

_ITERATIONS = 12
_CONVERGED_NATS = 0.5
_LEAST_NOISE = 1e-6


def fit(samples: Floats, components: int, dimensions: int, mean_face: Floats) -> Mixture:
    """EM from a k-means start."""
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
    noise = max(weights @ (totals - variances.sum(axis=1)) / (samples.shape[1] - dimensions), _LEAST_NOISE)
    arrays = weights, means, axes, np.maximum(variances, noise), noise, mean_face
    return Mixture(*(np.asarray(array, np.float32) for array in arrays))


def _principal(samples: Floats, shares: Doubles, dimensions: int) -> tuple[Floats, Floats, Floats, float]:
    """The weighted samples' mean, leading directions, variances along them, and total variance."""
    members = shares > 1e-4
    weights = (shares[members] / shares[members].sum()).astype(np.float32)
    mean = weights @ samples[members]
    spread = (samples[members] - mean) * np.sqrt(weights)[:, None]
    _, deviations, axes = randomized_svd(spread, dimensions, n_iter=3, random_state=0)
    return mean, axes, deviations**2, float(np.vdot(spread, spread))
