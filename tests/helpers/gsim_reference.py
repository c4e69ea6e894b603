"""G-SIM's comparison as the paper writes it, in vectorised NumPy. The kernels are tested and timed against it."""

import numpy as np
from scipy.special import logsumexp

from agent.gsim.poses import PoseProblem, evolve
from agent.gsim.relighting import RIDGE
from agent.gsim.sets import NEIGHBOURS


def coefficients(targets, sources, ridge=RIDGE):
    """Eqs. 10 and 11, for targets (n, d) and sources (n, K, d), with a ridge on all K coefficients."""
    steps = sources[:, :1] - sources[:, 1:]
    r = steps @ steps.transpose(0, 2, 1) + ridge * (np.eye(steps.shape[1]) + 1)
    t = steps @ (sources[:, 0] - targets)[..., None] + ridge
    rest = np.linalg.solve(r, t)[..., 0]
    return np.hstack([1 - rest.sum(axis=1, keepdims=True), rest])


def log_density(samples, mixture):
    """Eqs. 16-19."""
    terms = []
    for weight, mean, axes, variances in zip(
        mixture.weights, mixture.means, mixture.axes, mixture.variances, strict=True
    ):
        centred = samples - mean
        inside = (centred @ axes.T) ** 2
        outside = np.vecdot(centred, centred) - inside.sum(axis=1)
        volume = np.log(2 * np.pi * variances).sum() + (len(mean) - len(axes)) * np.log(2 * np.pi * mixture.noise)
        terms.append(np.log(weight) - ((inside / variances).sum(axis=1) + outside / mixture.noise + volume) / 2)
    return logsumexp(terms, axis=0)


def likelihoods(query, gallery, mixture, solver=evolve, same_length=True):
    """Fig. 10's Algorithm 2 on two manifolds: the robust and the plain likelihood, per pixel."""
    matches = solver(PoseProblem.between(query, gallery, query.signatures @ gallery.signatures.T))
    sources = gallery.neighbours[matches, :NEIGHBOURS]
    alphas = coefficients(query.signatures, gallery.signatures[sources]).astype(np.float32)
    relit = (alphas[:, None] @ gallery.logs[sources])[:, 0]
    if same_length:
        relit /= np.linalg.norm(relit, axis=1, keepdims=True)
    each = np.sort(log_density(relit - query.logs, mixture)) / relit.shape[1]
    return each[-int(np.ceil(0.15 * len(each))) :].mean(), each.mean()
