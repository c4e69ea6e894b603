"""The fit, on made-up trials whose true likelihood ratios and tails are known."""

import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import norm

from agent.calibration.calibrate import calibrate
from agent.calibration.fitting import SAFETY, fit_scorer, fit_threshold
from agent.calibration.recordings import read_recording
from agent.calibration.trials import Trial, draw_ranks
from agent.demo.film import film
from agent.engines import EngineSpec
from agent.identity.calibration import Calibration, Scorer, Term, shipped_calibration
from streams.errors import UserError

DEVIATION, GENUINE_MEAN = 0.1, 0.4


def trial(similarity, genuine=False, weight=1.0, one_portrait=False, **features):
    values = {"similarity": similarity, "few_portraits": 1 if one_portrait else 0.5, **features}
    return Trial("a", "a" if genuine else "b", weight, {name: np.array([value]) for name, value in values.items()})


def normal_trials(mean, **fields):
    """A normal distribution of similarities, as a weighted grid."""
    grid = mean + DEVIATION * np.linspace(-6, 6, 601)
    return [trial(value, weight=norm.pdf(value, mean, DEVIATION), **fields) for value in grid]


def test_the_scorer_is_the_true_log_likelihood_ratio():
    scorer = fit_scorer(normal_trials(0) + normal_trials(GENUINE_MEAN, genuine=True), ["similarity"])
    at = np.array([0.2, 0.3, 0.4])
    true = norm.logpdf(at, GENUINE_MEAN, DEVIATION) - norm.logpdf(at, 0, DEVIATION)
    assert scorer({"similarity": at}) == pytest.approx(true, abs=0.5)


def test_a_better_gsim_score_never_counts_against_someone():
    trials = normal_trials(0, gsim=1.0) + normal_trials(GENUINE_MEAN, genuine=True, gsim=0.0)
    assert fit_scorer(trials, ["similarity", "gsim"]).terms[1].weight == 0


def test_the_threshold_keeps_its_promise_for_one_portrait_and_for_several():
    scorer = Scorer(0, (Term("similarity", 50, -1, 1),))
    start = replace(Calibration.load(shipped_calibration("neural")), alone=scorer)
    fitted = fit_threshold(normal_trials(0) + normal_trials(0.05, one_portrait=True), start)
    assert fitted.one_portrait_margin == pytest.approx(50 * 0.05, abs=0.05)
    for people in (25, 50):
        passing = norm.sf((fitted.threshold(1e-3, people) + np.log(people)) / 50, 0, DEVIATION)
        assert people * passing == pytest.approx(1e-3 / SAFETY, rel=0.2)


def test_drawn_ranks_stand_for_all_of_them():
    rng, totals = np.random.default_rng(0), np.zeros(8)
    for _ in range(4000):
        for rank, stands_for in draw_ranks(8, rng).items():
            totals[rank] += stands_for / 4000
    assert totals == pytest.approx(1, abs=0.15)


def test_a_damaged_calibration_is_refused(tmp_path):
    (path := tmp_path / "calibration.json").write_bytes(shipped_calibration("neural").read_bytes()[:-40])
    with pytest.raises(UserError, match="damaged"):
        Calibration.load(path)


def test_a_calibration_is_fitted_from_a_recording(neural, weights, tmp_path):
    recording = film(tmp_path, 12, 1, photos=2, size=(480, 240), visit_s=0.8, gap_s=-0.3, lanes=3)
    truth = [{"person": v.name, "start": v.start_s, "end": v.end_s, "lane": v.lane} for v in recording.visits]
    (tmp_path / "truth.json").write_text(json.dumps(truth))
    read = read_recording(EngineSpec("neural", weights), tmp_path)
    assert sorted(visit.person for visit in read.visits) == sorted(visit.name for visit in recording.visits)
    calibration = calibrate(neural, [read])[1]
    assert next(term.weight for term in calibration.alone.terms if term.feature == "similarity") > 10
    assert calibration.stranger_mean < calibration.alike_above < 0.7
    calibration.save(tmp_path / "fitted.json")
    assert Calibration.load(tmp_path / "fitted.json").threshold(1e-3, 9) == pytest.approx(
        calibration.threshold(1e-3, 9), 1e-3
    )
