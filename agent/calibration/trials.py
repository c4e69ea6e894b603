"""Playing known visits against galleries, to collect what the scorers will be told, with the right answers."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from agent.arrays import Doubles
from agent.calibration.recordings import KnownVisit
from agent.identity.belief import Weigher
from agent.identity.engine import Engine
from agent.identity.features import Features
from agent.identity.gallery import Gallery
from agent.identity.template import Template
from agent.tracking.faceset import FaceSet

Templates = dict[str, Template]

SIZES = (1, 5, 50, 50, 300)
"""Each visit meets a gallery of one of these sizes at a time."""


@dataclass(frozen=True)
class Trial:
    """One visit against one enrolled person."""

    visitor: str
    candidate: str
    weight: float
    """How many pairs this one stands for, as a share of all the pairs that its visit could have made."""
    features: Features
    """One value for each look from the second on. G-SIM's are NaN until it has run."""

    @property
    def genuine(self) -> bool:
        return self.visitor == self.candidate

    @property
    def one_portrait(self) -> bool:
        return bool(self.features["few_portraits"][0] == 1)


def trials(engine: Engine, visits: list[KnownVisit], people: Templates, rng: np.random.Generator) -> Iterator[Trial]:
    """Each visit as a stranger's and, if its visitor is among `people`, as theirs.

    Wrong names come from the rare stranger who resembles someone, so those pairs are drawn far more often than
    they occur, and weighted down to match.
    """
    everyone = Gallery.of(engine, people)
    for visit in visits:
        others = _by_similarity(visit, everyone)
        size = min(int(rng.choice(SIZES)), len(others))
        targets = {others[rank]: stands_for / len(others) for rank, stands_for in draw_ranks(len(others), rng).items()}
        for target, weight in (targets | ({visit.person: 1.0} if visit.person in people else {})).items():
            company = [name for name in rng.permutation(others).tolist() if name != target][: size - 1]
            gallery = Gallery.of(engine, {name: people[name] for name in (target, *company)})
            yield Trial(visit.person, target, float(weight), _play(engine, visit, gallery, target))


def draw_ranks(count: int, rng: np.random.Generator) -> dict[int, float]:
    """The first two of `count` ranks and one of the rest, each with how many ranks it stands for."""
    chances = 1 / np.arange(3, count + 1) ** 1.5
    drawn = int(rng.choice(len(chances), p=chances / chances.sum()))
    return {0: 1.0, 1: 1.0, 2 + drawn: float(chances.sum() / chances[drawn])}


def _by_similarity(visit: KnownVisit, gallery: Gallery) -> list[str]:
    """Everyone but the visitor, the most similar first."""
    totals: Doubles = np.sum(
        [
            look.quality.weight * gallery.similarities(look.description.vectors) @ np.exp(look.description.log_views)
            for look, _ in visit.faces
        ],
        axis=0,
    )
    return [gallery.ids[row] for row in np.argsort(-totals) if gallery.ids[row] != visit.person]


def _play(engine: Engine, visit: KnownVisit, gallery: Gallery, target: str) -> Features:
    weigher, faces = Weigher(engine, gallery), FaceSet()
    steps = []
    for look, grey in visit.faces:
        weigher.take(look)
        faces.add(look.quality, grey)
        weigher.offer(faces)
        if len(faces) > 1:
            steps.append(weigher.features([target]))
    return {name: np.array([step[name][0] if name in step else np.nan for step in steps]) for name in steps[-1]}
