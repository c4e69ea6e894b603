import numpy as np
import pytest
from sklearn.metrics import roc_auc_score, roc_curve

from agent.evaluation.metrics import Curve, Trial, open_set_curve


@pytest.mark.parametrize("seed", range(3))
def test_the_roc_agrees_with_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    truth = np.arange(300) < 40
    scores = rng.normal(1.5 * truth)
    assert Curve.of(scores[truth], scores[~truth]).area() == pytest.approx(roc_auc_score(truth, scores))
    scores = scores.round(1)  # with ties
    curve, (false, true, _) = Curve.of(scores[truth], scores[~truth]), roc_curve(truth, scores, drop_intermediate=False)
    for rate in 0, 0.01, 0.1, 0.5, 1:
        assert curve.at(rate) == pytest.approx(true[false <= rate].max())
    assert curve.equal_error_rate() == pytest.approx(np.maximum(false, 1 - true).min())


def test_ties_wrong_names_and_faceless_probes_are_misses_and_strangers_set_the_threshold():
    scores = np.array([[9, 1], [1, 3], [8, 8], [7, 6], [-np.inf, -np.inf], [5, 0], [0, 2]])
    trial = Trial(scores, np.array([0, 1, 0, 1, 0, -1, -1])[:, None] == [0, 1])
    assert trial.rank1() == pytest.approx(2 / 5)
    assert [open_set_curve([trial]).at(rate) for rate in (0, 0.5, 1)] == pytest.approx([1 / 5, 2 / 5, 2 / 5])


def test_a_gallery_of_one_has_no_curves():
    trial = Trial(np.array([[0.3]]), np.array([[True]]))
    assert (trial.rank1(), trial.roc(), open_set_curve([trial])) == (1, None, None)
