"""One track's identity: which of its faces to weigh, and what has been said about it."""

import math
from dataclasses import replace

from agent.arrays import Image
from agent.identity.belief import GSIM_FACES, Weigher
from agent.identity.engine import Engine
from agent.identity.events import EventType, Evidence, TrackEvent, TrackView
from agent.identity.gallery import Gallery
from agent.identity.look import Look
from agent.identity.verdicts import UNSURE, Verdict, judge, patience
from agent.tracking.faceset import FaceSet
from agent.tracking.fixtures import Fixture
from agent.tracking.sighting import Sighting
from agent.tracking.track import Track
from agent.vision.faces import grey_face, separation
from streams.frames import Box

SETTLED_INTERVAL_S = 0.3
_EAGER_S = 5.0  # a track that is still unsure after this long is looked at no more often than a settled one
_HOPELESS = -3.0  # log odds below which only a clearly better face is worth describing
_CHECK_EVERY_S = (1.2, 3.0)  # that a track still shows the same person: at first, and after a long stay
_CLEAR_LOOKS = 2
_UNKNOWN_AFTER_S = 0.9
_STRIKES = 2


class Visit:
    def __init__(self, name: str, track: Track, engine: Engine, gallery: Gallery, fixture: Fixture | None) -> None:
        self.name, self.track, self.weigher = name, track, Weigher(engine, gallery)
        self.verdict = UNSURE
        self._calibration, self._gallery, self._fixture = engine.calibration, gallery, fixture
        self._faces = FaceSet()
        self._told: Verdict | None = None
        self._reason: str | None = None
        self._described_s = -math.inf
        self._described_worth = 0.0
        self._strikes = 0
        self._best: tuple[float, Image] | None = None

    def eager(self, time_s: float) -> bool:
        """Whether the next frame could change much."""
        if self.track.lost:
            return False
        return self._strikes > 0 or (self.verdict == UNSURE and time_s - self.track.born_s < _EAGER_S)

    def due(self, time_s: float) -> bool:
        """A settled track keeps its own pace, however many frames its neighbours ask for."""
        return self.track.lost or self.eager(time_s) or time_s - self.track.seen_s >= SETTLED_INTERVAL_S

    def resemblance(self, sighting: Sighting) -> float:
        """Below 0, the face is someone else's. A track that was out of sight asks for more."""
        if (similarity := self.weigher.resemblance(sighting.description)) is None:
            return 0.0
        least = self._calibration.alike_above if self.track.lost else self._calibration.split_below
        return (similarity - least) / (1 - least)

    def see(self, sighting: Sighting, time_s: float) -> None:
        describe = sighting.described or self._worth_describing(sighting, time_s)
        if describe and not self._weigh(sighting, time_s):
            return
        if describe or len(self._faces) < GSIM_FACES or self.eager(time_s):
            self._faces.add(sighting.quality, grey_face(sighting.chip))
            self.weigher.offer(self._faces)
            if self._best is None or sighting.quality.worth > self._best[0]:
                self._best = sighting.quality.worth, sighting.chip

    def proposal(self, threshold: float) -> Verdict:
        """The verdict that this track's own evidence supports."""
        age_s = self.track.seen_s - self.track.born_s
        if self.track.lost:
            self.weigher.offer(self._faces, at_last=True)
        odds = self.weigher.belief().odds
        if odds.leader is not None and len(self._gallery[odds.leader].portrait_numbers) == 1:
            threshold += self._calibration.one_portrait_margin
        clear = sum(look.quality.clear for look in self.weigher.looks)
        well_seen = clear >= _CLEAR_LOOKS and age_s >= _UNKNOWN_AFTER_S
        return judge(odds, self.verdict, threshold, 0.0 if self.track.lost else patience(age_s), well_seen)

    def settle(self, verdict: Verdict, reason: str) -> None:
        """`reason` says why the old verdict, if there was one, no longer stands."""
        if verdict != self.verdict:
            self.verdict, self._reason = verdict, reason

    def news(self, time_s: float) -> list[TrackEvent]:
        """The events that bring subscribers up to date."""
        events = []
        if self._told is None:
            if self.track.sightings < 2 or self._is_fixture():
                return []
            self._told = UNSURE
            events.append(self._event("appeared", UNSURE, time_s))
        if self._told not in (UNSURE, self.verdict):
            retracted = replace(self._event("retracted", self._told, time_s), reason=self._reason)
            if retracted.person_id is not None and retracted.person_id not in self._gallery:
                retracted = replace(retracted, person_id=None, reason="erased")
            events.append(retracted)
        if self.verdict != self._told and self.verdict.outcome != "unsure":
            events.append(self._event(self.verdict.outcome, self.verdict, time_s))
        self._told = self.verdict
        return events

    def farewell(self, time_s: float) -> list[TrackEvent]:
        if self._told is None:
            return []
        self.weigher.offer(self._faces, at_last=True)
        return [replace(self._event("left", self._told, time_s), outcome=self._told.outcome)]

    def view(self) -> TrackView | None:
        if self._told is None or self.track.lost:
            return None
        belief, verdict = self.weigher.belief(), self._told
        probability = belief.odds.probability(self._subject(verdict))
        return TrackView(
            self.name, self._box(), verdict.person_id, verdict.outcome, probability, len(self._faces), belief.gsim
        )

    def _worth_describing(self, sighting: Sighting, time_s: float) -> bool:
        first_s, last_s = _CHECK_EVERY_S
        if self._strikes or time_s - self._described_s >= min(max(first_s, (time_s - self.track.born_s) / 10), last_s):
            return True
        if self.verdict != UNSURE or not self.weigher.would_improve(sighting.quality):
            return False
        if self.weigher.belief().odds.enrolled > _HOPELESS:
            return self.eager(time_s) or sighting.quality.worth > self._described_worth
        return len(self.weigher.looks) < _CLEAR_LOOKS or sighting.quality.worth > 1.4 * self._described_worth

    def _weigh(self, sighting: Sighting, time_s: float) -> bool:
        """Add a face's evidence, unless it is someone else's: then the track may have slipped."""
        self._described_s = time_s
        if self.resemblance(sighting) < 0:
            self._strikes += not sighting.quality.turned  # a profile resembles little, whoever's it is
            if self._strikes >= _STRIKES:
                self._strikes = 0
                self.track.miss(time_s)  # the face starts a track of its own in the next frame
            return False
        self._strikes = 0
        self._described_worth = max(self._described_worth, sighting.quality.worth)
        self.weigher.take(Look(sighting.quality, sighting.description))
        return True

    def _is_fixture(self) -> bool:
        """A face where a fixture hangs is the fixture, until it moves or proves to be someone else."""
        if (fixture := self._fixture) is None:
            return False
        moved = separation(self.track.box, fixture.box) > 0.35
        return not moved and (self.verdict == UNSURE or self.verdict.person_id == fixture.person_id)

    def _subject(self, verdict: Verdict) -> str | None:
        return self.weigher.belief().odds.leader if verdict == UNSURE else verdict.person_id

    def _event(self, kind: EventType, verdict: Verdict, time_s: float) -> TrackEvent:
        belief, subject, person_id = self.weigher.belief(), self._subject(verdict), verdict.person_id
        return TrackEvent(
            kind,
            self.name,
            time_s,
            self._box(),
            person_id,
            None if verdict == UNSURE else belief.odds.probability(subject),
            Evidence(len(self._faces), belief.before_gsim.probability(subject), belief.gsim),
            thumbnail=self._best[1] if self._best and kind in ("identified", "left") else None,
            closest=self.weigher.closest_portrait(person_id) if person_id and kind == "identified" else None,
        )

    def _box(self) -> Box:
        return Box(*(round(value) for value in self.track.box.tolist()))
