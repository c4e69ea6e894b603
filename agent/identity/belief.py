"""Weighing one track's faces against the gallery: the posterior, then G-SIM."""

import math
from dataclasses import dataclass

import numpy as np

from agent.arrays import Doubles
from agent.gsim.matching import Match, compare
from agent.gsim.sets import PreparedSet, prepare
from agent.identity.engine import Engine
from agent.identity.features import Features, gsim_features, leading_candidates, posterior_features
from agent.identity.gallery import Gallery
from agent.identity.look import Look
from agent.identity.posterior import Posterior
from agent.tracking.faceset import FaceSet
from agent.vision.matcher import Description
from agent.vision.quality import Quality

GSIM_FACES = 4
"""G-SIM first runs when a track's set has this many faces."""
_GSIM_AGAIN = 2.5  # and again when the set's worth has grown by this factor
_MOST_LOOKS = 12


@dataclass(frozen=True)
class Odds:
    """A posterior. Before any face, a stranger and "someone enrolled" are equally likely."""

    candidates: tuple[str, ...] = ()
    log_ratios: tuple[float, ...] = ()
    """Each candidate against a stranger, likeliest first. Everyone else's is negligible."""
    people: int = 0

    @classmethod
    def of(cls, candidates: list[str], log_ratios: Doubles, people: int) -> "Odds":
        order = np.argsort(-log_ratios, kind="stable")
        return cls(tuple(candidates[index] for index in order), tuple(log_ratios[order].tolist()), people)

    @property
    def leader(self) -> str | None:
        return self.candidates[0] if self.candidates else None

    @property
    def enrolled(self) -> float:
        """The log odds of someone enrolled against a stranger."""
        return float(np.logaddexp.reduce(self.log_ratios)) - math.log(self.people) if self.candidates else -math.inf

    @property
    def lead(self) -> float:
        """The log odds of the leader against the other enrolled people."""
        return self.log_ratios[0] - float(np.logaddexp.reduce(self.log_ratios[1:]))

    def probability(self, person_id: str | None) -> float:
        """Of a person or, for None, of a stranger."""
        total = float(np.logaddexp(0, self.enrolled))
        if person_id is None:
            return math.exp(-total)
        if person_id not in self.candidates:
            return 0.0
        return math.exp(self.log_ratios[self.candidates.index(person_id)] - math.log(self.people) - total)


@dataclass(frozen=True)
class Belief:
    before_gsim: Odds = Odds()
    odds: Odds = Odds()
    gsim: float | None = None
    """For the leader."""


class Weigher:
    """Everything that is known about who one track is."""

    def __init__(self, engine: Engine, gallery: Gallery) -> None:
        self._engine, self._gallery = engine, gallery
        self.looks: list[Look] = []
        """The best of those weighed so far."""
        self._query: PreparedSet | None = None
        self._query_worth = 0.0
        self._restart()

    def _follow_gallery(self) -> None:
        if self._version != self._gallery.version:
            self._restart()

    def _restart(self) -> None:
        """Weigh the kept looks against the gallery as it now is."""
        self._version = self._gallery.version
        self._posterior = Posterior(self._engine.matcher.transitions, self._gallery)
        self._conditions: Doubles = np.zeros(1)
        self._weight = 0.0
        self._matches: dict[str, Match] = {}
        self._belief: Belief | None = None
        for look in self.looks:
            self._update(look)

    def take(self, look: Look) -> None:
        if not self.would_improve(look.quality):
            return
        self._follow_gallery()
        self._update(look)
        self.looks.append(look)
        if len(self.looks) > _MOST_LOOKS:
            del self.looks[min(range(_MOST_LOOKS), key=lambda index: self.looks[index].quality.worth)]

    def would_improve(self, quality: Quality) -> bool:
        """Once the looks are many, only a better one is weighed, so that waiting gives chance no further tries."""
        return len(self.looks) < _MOST_LOOKS or quality.worth > 1.1 * min(look.quality.worth for look in self.looks)

    def resemblance(self, face: Description) -> float | None:
        """A face's similarity to the track's most similar one."""
        return max((face.similarity(look.description) for look in self.looks), default=None)

    def offer(self, faces: FaceSet, at_last: bool = False) -> None:
        """Give G-SIM the track's set, if it is large enough or has really improved, or if no more is coming."""
        if self._query is None:
            due = len(faces) >= (1 if at_last else GSIM_FACES)
        else:
            due = faces.worth > _GSIM_AGAIN * self._query_worth
        if due:
            self._query, self._query_worth = prepare(faces.pictures(), self._engine.mixture), faces.worth
            self._matches, self._belief = {}, None

    def belief(self) -> Belief:
        self._follow_gallery()
        if self._belief is None:
            self._belief = self._weigh() if self.looks and len(self._gallery) else Belief()
        return self._belief

    def features(self, ids: list[str]) -> Features:
        """All that calibration is told about these people. It needs at least one look."""
        conditions = self._conditions / self._weight
        features = posterior_features(ids, self._posterior, conditions, self._gallery, self._engine.calibration)
        if (query := self._query) is not None:
            for person in ids:
                if person not in self._matches:
                    self._matches[person] = compare(query, self._gallery.face_set(person), self._engine.mixture)
            sizes = [len(self._gallery[person].faces) for person in ids]
            features |= gsim_features([self._matches[person] for person in ids], sizes)
        return features

    def closest_portrait(self, person_id: str) -> int:
        template = self._gallery[person_id]
        return int(template.portrait_numbers[template.portrait_similarities(self._posterior.vectors).argmax()])

    def _weigh(self) -> Belief:
        ids = leading_candidates(self._posterior, self._gallery)
        features = self.features(ids)
        calibration = self._engine.calibration
        before = Odds.of(ids, calibration.alone(features), len(self._gallery))
        if self._query is None:
            return Belief(before, before)
        after = Odds.of(ids, calibration.with_gsim(features), len(self._gallery))
        return Belief(before, after, self._matches[after.candidates[0]].ratio)

    def _update(self, look: Look) -> None:
        weight = look.quality.weight
        self._posterior.update(look.description, weight)
        self._conditions = self._conditions + weight * look.quality.conditions()
        self._weight += weight
        self._belief = None
