"""From trials to a calibration."""

import math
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

SAFETY = 2.0
"""The threshold aims at this many times fewer wrong names than it promises: the rare cases are few to fit on."""
_PRIOR = -6.0  # the fit is most exact where the log ratio is about minus this, which is where names are decided
_RIDGE = 2e-4
_CONDITIONS_RIDGE = 0.1  # left free, these raise poor faces' ratios, and poor faces give the wrong names
_TAIL = (2e-5, 5e-4)  # the shares of strangers' pairs between which the threshold's line is drawn


def fit(trials: Sequence[Trial], start: Calibration) -> Calibration:
    names = list(max((trial.features for trial in trials), key=len))
    plain = [name for name in names if not name.startswith("gsim")]
    fitted = replace(start, alone=fit_scorer(trials, plain), with_gsim=fit_scorer(trials, names))
    at_default, slope = fit_threshold([trial for trial in trials if not trial.genuine], fitted)
    return replace(fitted, threshold_at_default=at_default, threshold_slope=slope)


def fit_scorer(trials: Sequence[Trial], names: list[str]) -> Scorer:
    """Logistic regression with the classes weighted so that its output is a log likelihood ratio."""
    trials = [trial for trial in trials if trial.features.keys() >= set(names)]
    rows = np.vstack([np.column_stack([trial.features[name] for name in names]) for trial in trials])
    counts = [len(trial.features["similarity"]) for trial in trials]
    genuine, weights = (np.repeat([getattr(t, field) for t in trials], counts) for field in ("genuine", "weight"))
    known = ~np.isnan(rows).any(axis=1)
    rows, genuine, weights = rows[known], genuine[known], weights[known]
    weights = np.where(genuine, weights / weights[genuine].sum(), math.exp(-_PRIOR) * weights / weights[~genuine].sum())
    low, high = np.quantile(rows, [0.005, 0.995], axis=0)
    low[names.index("similarity")], high[names.index("similarity")] = -1, 1
    rows = rows.clip(low, high)
    mean, deviation = rows.mean(axis=0), rows.std(axis=0) + 1e-9
    signed = np.where(genuine, 1, -1)[:, None] * np.column_stack([(rows - mean) / deviation, np.ones(len(rows))])
    ridge = np.array([_CONDITIONS_RIDGE if name in CONDITIONS else _RIDGE for name in names] + [0])

    def loss(theta: Doubles) -> tuple[float, Doubles]:
        margins = signed @ theta
        return -weights @ log_expit(margins) + ridge @ theta**2, 2 * ridge * theta - weights * expit(-margins) @ signed

    # A better G-SIM match may never count against someone.
    bounds = [(0.0 if name.startswith("gsim") else None, None) for name in [*names, "bias"]]
    theta = minimize(loss, np.zeros(len(bounds)), jac=True, method="L-BFGS-B", bounds=bounds).x
    slopes = theta[:-1] / deviation
    terms = tuple(Term(*term) for term in zip(names, slopes.tolist(), low.tolist(), high.tolist(), strict=True))
    return Scorer(float(theta[-1] - _PRIOR - slopes @ mean), terms)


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


def fit_threshold(strangers: Sequence[Trial], calibration: Calibration) -> tuple[float, float]:
    """The share of pairs that pass a threshold falls exponentially with it. Returns `Calibration`'s two numbers."""
    peaks, weights = np.array([(peak(trial, calibration), trial.weight) for trial in strangers]).T
    order = np.argsort(-peaks)
    shares = np.geomspace(*_TAIL, 20)
    levels = np.interp(shares, np.cumsum(weights[order]) / weights.sum(), peaks[order])
    slope, at_default = np.polyfit(np.log(1e-3 / SAFETY / shares), levels, 1)
    return float(at_default), float(slope)
