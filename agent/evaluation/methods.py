"""Every method that `doorward evaluate` can run, behind one interface."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from agent.arrays import Doubles
from agent.evaluation import representations
from agent.evaluation.divergence import GaussianDivergence
from agent.evaluation.sequences import FaceSequence, People, greys, pooled
from agent.evaluation.subspaces import ConstrainedMutualSubspace, MutualSubspace
from agent.evaluation.voting import Voting
from agent.gsim.matching import compare
from agent.gsim.mixture import Mixture
from agent.gsim.pictures import PIXELS
from agent.gsim.poses import Solver, descend, evolve
from agent.gsim.sets import prepare
from agent.views.bayes import BayesRecogniser

if TYPE_CHECKING:
    from agent.identity.engine import Engine

Scorer = Callable[[FaceSequence], Doubles]
"""From a probe with at least one face to a score for each enrolled person, higher for more alike."""


@dataclass(frozen=True)
class Method:
    enrol: Callable[[People], Scorer]
    nats: float | None = None
    """What turns its scores into log-likelihoods, if anything does."""
    detector: str | None = "classic"
    """The engine that finds its faces unless the user names one; None for that of the settings."""


def paper_methods(mixture: Mixture) -> dict[str, Method]:
    """The G-SIM paper finds faces with Viola-Jones. The view model wants profiles too, which only YuNet finds."""
    methods = {
        "gsim": Method(partial(_gsim, mixture, descend, "score"), PIXELS),
        "gsim-plain": Method(partial(_gsim, mixture, descend, "plain"), PIXELS),
        "gsim-genetic": Method(partial(_gsim, mixture, evolve, "score"), PIXELS),
        "bayes": Method(_bayes, 1, None),
    }
    forms = {
        "": representations.raw,
        "-highpass": representations.high_pass,
        "-quotient": representations.self_quotient,
    }
    for name, baseline in ("msm", MutualSubspace), ("cmsm", ConstrainedMutualSubspace), ("kl", GaussianDivergence):
        methods |= {name + suffix: Method(partial(_set_baseline, baseline, form)) for suffix, form in forms.items()}
    return methods | {
        f"{kind}-voting": Method(partial(_voting, kind), detector=None) for kind in ("pca", "lda", "nlda")
    }


def engine_method(engine: "Engine") -> Method:
    """The posterior and G-SIM together, as the daemon weighs them."""
    from agent.identity.offline import SetScorer

    def enrol(people: People) -> Scorer:
        model = SetScorer(engine, [[chip for own in sequences for chip in own.chips] for sequences in people.values()])
        return lambda probe: model.scores(list(probe.chips))

    return Method(enrol, 1, engine.name)


def _gsim(mixture: Mixture, solver: Solver, likelihood: str, people: People) -> Scorer:
    gallery = [prepare(pooled(sequences), mixture) for sequences in people.values()]

    def scores(probe: FaceSequence) -> Doubles:
        query = prepare(probe.greys, mixture)
        return np.array([getattr(compare(query, person, mixture, solver), likelihood) for person in gallery])

    return scores


def _set_baseline(
    baseline: Callable[[Sequence[Doubles]], MutualSubspace | GaussianDivergence],
    form: representations.Representation,
    people: People,
) -> Scorer:
    model = baseline([form(pooled(sequences)) for sequences in people.values()])
    return lambda probe: model.scores(form(probe.greys))


def _bayes(people: People) -> Scorer:
    model = BayesRecogniser(greys(people))
    return lambda probe: model.scores(probe.greys)


def _voting(kind: str, people: People) -> Scorer:
    model = Voting(greys(people), kind)
    return lambda probe: model.scores(probe.greys)
