"""From trials to a calibration."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from agent.arrays import Doubles
from agent.calibration.trials import Trial
from agent.identity.calibration import Calibration, Scorer, Term
from agent.identity.verdicts import patience
from agent.recogniser import EAGER_INTERVAL_S
from agent.vision.quality import CONDITIONS

SAFETY = 1.5
"""The threshold aims at this many times fewer wrong names than it promises: the rare cases are few to fit on."""
_DECIDING = np.array([[6.0], [0.0]])  # the fit is most exact about these log ratios: a name's, and `unknown`'s
_RIDGE = 2e-4
_CONDITIONS_RIDGE = 0.1  # left free, these raise poor faces' ratios, and poor faces give the wrong names
_TAIL = (2e-5, 5e-4)  # the shares of strangers' pairs between which the threshold's line is drawn


def fit(trials: Sequence[Trial], start: Calibration) -> Calibration:
    names = list(dict.fromkeys(name for trial in trials for name in trial.features))
    plain = [name for name in names if not name.startswith("gsim")]
    fitted = replace(start, alone=fit_scorer(trials, plain), with_gsim=fit_scorer(trials, names))
    return fit_threshold([trial for trial in trials if not trial.genuine], fitted)


def fit_scorer(trials: Sequence[Trial], names: list[str]) -> Scorer:
    """Logistic regression with the classes weighted so that its output is a log likelihood ratio."""
    trials = [trial for trial in trials if trial.features.keys() >= set(names)]
    rows = np.vstack([np.column_stack([trial.features[name] for name in names]) for trial in trials])
    counts = [len(trial.features["similarity"]) for trial in trials]
    genuine, weights = (np.repeat([getattr(t, field) for t in trials], counts) for field in ("genuine", "weight"))
    known = ~np.isnan(rows).any(axis=1)
    rows, genuine, weights = rows[known], genuine[known], weights[known]
    weights = weights * np.where(genuine, 1 / weights[genuine].sum(), np.exp(_DECIDING) / weights[~genuine].sum())
    signs = np.where(genuine, 1, -1)
    low, high = np.quantile(rows, [0.005, 0.995], axis=0)
    low[names.index("similarity")], high[names.index("similarity")] = -1, 1
    rows = rows.clip(low, high)
    mean, deviation = rows.mean(axis=0), rows.std(axis=0) + 1e-9
    signed = signs[:, None] * np.column_stack([(rows - mean) / deviation, np.ones(len(rows))])
    ridge = np.array([_CONDITIONS_RIDGE if name in CONDITIONS else _RIDGE for name in names] + [0])

    def loss(theta: Doubles) -> tuple[float, Doubles]:
        margins = signed @ theta - signs * _DECIDING
        gradient = 2 * ridge * theta - (weights * expit(-margins)).sum(axis=0) @ signed
        return ridge @ theta**2 - (weights * log_expit(margins)).sum(), gradient

    # A better match may never count against someone.
    bounds = [(0 if name.startswith("gsim") else None, 0 if name == "shortfall" else None) for name in [*names, "bias"]]
    theta = minimize(loss, np.zeros(len(bounds)), jac=True, method="L-BFGS-B", bounds=bounds).x
    slopes = theta[:-1] / deviation
    terms = tuple(Term(*term) for term in zip(names, slopes.tolist(), low.tolist(), high.tolist(), strict=True))
    return Scorer(float(theta[-1] - slopes @ mean), terms)


def log_ratios(trial: Trial, calibration: Calibration) -> Doubles:
    """After each look, as the recogniser would have them."""
    ratios = calibration.alone(trial.features)
    if "gsim" not in trial.features:
        return ratios
    return np.where(np.isnan(trial.features["gsim"]), ratios, calibration.with_gsim(trial.features))


def peak(trial: Trial, calibration: Calibration) -> float:
    """The highest threshold that this pair would pass, at any look or on leaving."""
    ratios = log_ratios(trial, calibration)
    waits = [patience(EAGER_INTERVAL_S * (step + 1)) for step in range(len(ratios))]
    return float(max((ratios - waits).max(), ratios[-1]))


def fit_threshold(strangers: Sequence[Trial], calibration: Calibration) -> Calibration:
    """The share of pairs that pass a threshold falls exponentially with it.

    At any threshold more strangers pass for someone known from one portrait, so those have a line of their own.
    """
    shares = np.geomspace(*_TAIL, 20)
    several, one = (
        _levels([trial for trial in strangers if trial.one_portrait == alone], calibration, shares)
        for alone in (False, True)
    )
    margin = max(float((one - several).mean()), 0.0)
    rarities, levels = np.log(1e-3 / SAFETY / shares), (several + one - margin) / 2
    # A true ratio's slope tends to 1, so a gentler line would not hold for the largest galleries.
    slope = max(float(np.polyfit(rarities, levels, 1)[0]), 1.0)
    at_default = float((levels - slope * rarities).mean())
    return replace(calibration, threshold_at_default=at_default, threshold_slope=slope, one_portrait_margin=margin)


def _levels(strangers: Sequence[Trial], calibration: Calibration, shares: Doubles) -> Doubles:
    """The thresholds that these shares of the pairs pass."""
    peaks, weights = np.array([(peak(trial, calibration), trial.weight) for trial in strangers]).T
    order = np.argsort(-peaks)
    return np.asarray(np.interp(shares, np.cumsum(weights[order]) / weights.sum(), peaks[order]))
