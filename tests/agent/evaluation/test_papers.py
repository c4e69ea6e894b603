"""The published results, on the data sets beside the repository."""

from agent.evaluation.experiment import Experiment
from agent.evaluation.sequences import by_person
from agent.vision.viola import ViolaJones
from tests.benchmarks.tables import METHODS, faces96_halves, yale_subsets


def test_gsim_recognises_everybody_in_faces96(shared):
    gallery, probes = faces96_halves(shared, ViolaJones())
    assert Experiment(METHODS["gsim"], by_person(gallery), probes).trial.rank1() == 1


def test_gsim_recognises_yale_b_under_every_light(shared):
    gallery, *subsets = yale_subsets(shared)
    rates = [Experiment(METHODS["gsim"], by_person(gallery), probes).trial.rank1() for probes in subsets]
    assert rates[:3] == [1, 1, 1]
    assert rates[3] >= 0.9
