"""One method on one gallery and its probes."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from agent.evaluation.methods import Method, Scorer
from agent.evaluation.metrics import FALSE_RATES, Curve, Trial, open_set_curve
from agent.evaluation.sequences import FaceSequence, People


class Experiment:
    """Enrols the gallery and scores every probe."""

    def __init__(
        self,
        method: Method,
        gallery: People,
        probes: Sequence[FaceSequence],
        advance: Callable[[], None] = lambda: None,
    ) -> None:
        self.method, self.gallery, self.probes, self._advance = method, gallery, probes, advance
        self.scorer = method.enrol(gallery)
        self.trial = self._try(self.scorer, gallery, probes)

    def first_faces(self, count: int) -> Trial:
        """The trial as it would be had each probe ended after `count` faces."""
        return self._try(self.scorer, self.gallery, [probe[:count] for probe in self.probes])

    @cached_property
    def open_set(self) -> Curve | None:
        """If no probe is a stranger's, strangers are made by enrolling each half of the gallery in turn."""
        if not self.trial.enrolled.all():
            return open_set_curve([self.trial])
        halves = [dict(list(self.gallery.items())[start::2]) for start in (0, 1)]
        if len(halves[1]) < 2:  # among one person, a posterior or a vote is always certain
            return None
        return open_set_curve([self._try(self.method.enrol(half), half, self.probes) for half in halves])

    def as_json(self) -> dict[str, object]:
        """Rates run from 0 to 1. A curve that the data cannot give is null."""
        roc = self.trial.roc()
        return {
            "rank1": self.trial.rank1(),
            **self._counts(),
            "roc": {"auc": roc.area(), "eer": roc.equal_error_rate(), **_plain(roc)} if roc else None,
            "open_set": _plain(self.open_set) if self.open_set else None,
        }

    def as_rows(self) -> list[tuple[str, str]]:
        """The same figures, for people to read."""
        labels = "People enrolled", "Probe sequences", "Probes of strangers", "Probes with no face (misses)"
        rows = [(label, str(count)) for label, count in zip(labels, self._counts().values(), strict=True)]
        rows.append(("Rank 1", f"{self.trial.rank1():.1%}"))
        if roc := self.trial.roc():
            rows += [("Area under the ROC", f"{roc.area():.4f}"), ("Equal error rate", f"{roc.equal_error_rate():.1%}")]
        if curve := self.open_set:
            how = " (half the gallery enrolled)" if self.trial.enrolled.all() else ""
            for rate in FALSE_RATES:
                rows.append((f"Named rightly with {rate:.0%} of strangers named{how}", f"{curve.at(rate):.1%}"))
        return rows

    def _counts(self) -> dict[str, int]:
        return {
            "people": len(self.gallery),
            "probes": len(self.probes),
            "strangers": int((~self.trial.enrolled).sum()),
            "faceless": sum(not len(probe) for probe in self.probes),
        }

    def _try(self, scorer: Scorer, gallery: People, probes: Sequence[FaceSequence]) -> Trial:
        scores = np.full((len(probes), len(gallery)), -np.inf)
        for row, probe in zip(scores, probes, strict=True):
            if len(probe):
                row[:] = scorer(probe)
            self._advance()
        return Trial(scores, np.array([[probe.person == person for person in gallery] for probe in probes]))


def _plain(curve: Curve) -> dict[str, object]:
    return {
        "true_rate_at": {f"{rate:g}": curve.at(rate) for rate in FALSE_RATES},
        "false_rates": curve.false_rates.tolist(),
        "true_rates": curve.true_rates.tolist(),
    }
