"""Rank 1, the ROC and open-set rates, from a table of scores."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from agent.arrays import Doubles

FALSE_RATES = (0.0, 0.01, 0.1)


@dataclass(frozen=True, eq=False)
class Trial:
    scores: Doubles
    """(probes, people), higher for more alike; −inf for a probe with no face."""
    same: NDArray[np.bool_]
    """(probes, people): the truth. A stranger's row is all false."""

    @property
    def enrolled(self) -> NDArray[np.bool_]:
        return np.asarray(self.same.any(axis=1))

    def margins(self) -> Doubles:
        """By how much each probe's own person beats everybody else."""
        own, others = (self.scores.max(axis=1, where=where, initial=-np.inf) for where in (self.same, ~self.same))
        return np.asarray(np.subtract(own, others, where=np.isfinite(own), out=own))

    def rank1(self) -> float:
        """Among the probes of enrolled people. A tie is a miss."""
        return float((self.margins()[self.enrolled] > 0).mean())

    def roc(self) -> "Curve | None":
        """Over pairs of a probe and a person: wrong pairs accepted against right pairs accepted."""
        return Curve.of(self.scores[self.same], self.scores[~self.same])


def open_set_curve(trials: Sequence[Trial]) -> "Curve | None":
    """Over probes: strangers given a name against enrolled people given their own."""
    best = np.concatenate([trial.scores.max(axis=1) for trial in trials])
    right = np.concatenate([trial.margins() > 0 for trial in trials])
    enrolled = np.concatenate([trial.enrolled for trial in trials])
    return Curve.of(np.where(right, best, -np.inf)[enrolled], best[~enrolled])


@dataclass(frozen=True, eq=False)
class Curve:
    """The corners of a staircase: each true rate that a threshold can give, at its least false rate."""

    false_rates: Doubles
    true_rates: Doubles

    @classmethod
    def of(cls, wanted: Doubles, unwanted: Doubles) -> "Curve | None":
        """From the scores that should pass and those that should not; None unless there are both."""
        if not (len(wanted) and len(unwanted)):
            return None
        thresholds = np.append(np.inf, np.unique(wanted[np.isfinite(wanted)])[::-1])
        false, true = (1 - np.searchsorted(np.sort(s), thresholds) / len(s) for s in (unwanted, wanted))
        corners = np.append(false[1:] > false[:-1], True)
        return cls(false[corners], true[corners])

    def at(self, false_rate: float) -> float:
        """The best true rate that keeps within `false_rate`."""
        return float(self.true_rates[self.false_rates <= false_rate + 1e-12].max())

    def area(self) -> float:
        return float(np.diff(self.false_rates, append=1) @ self.true_rates)

    def equal_error_rate(self) -> float:
        return float(np.maximum(self.false_rates, 1 - self.true_rates).min())
