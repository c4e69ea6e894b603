"""The one pipeline: a frame goes in, events come out. It has no socket, clock or SQL."""

import random
from dataclasses import dataclass

from agent.identity.engine import Engine
from agent.identity.events import TrackEvent, TrackView
from agent.identity.gallery import Gallery
from agent.identity.verdicts import UNSURE, Verdict
from agent.identity.visit import SETTLED_INTERVAL_S, Visit
from agent.tracking.association import associate
from agent.tracking.boxes import around, overlap
from agent.tracking.fixtures import Fixtures
from agent.tracking.scout import Scout, patch_with
from agent.tracking.sighting import Sighting
from agent.tracking.track import Track
from agent.tracking.zones import Polygon, Zones
from agent.vision.faces import separation
from streams.frames import Frame, Request

EAGER_INTERVAL_S = 0.13
_IDLE_INTERVAL_S = 0.19
_REGION_HEIGHTS = 2.2
_NEW_FACE_SCORE = 0.7
_SAME_VISIT_WITHIN = 3.0  # face heights
_CLOSE = 1.5  # face heights
_BETTER_CLAIM = 4.0  # log odds by which a second face must beat the one that holds a name


@dataclass(frozen=True)
class Options:
    wrong_name_rate: float = 0.001
    """The most strangers' visits, as a share, that may be given a name."""
    smallest_face_px: int = 20
    watch: tuple[Polygon, ...] = ()
    ignore: tuple[Polygon, ...] = ()
    seed: int | None = None
    """Fixes the tracks' ids."""


class Recogniser:
    """For one camera. Several may share an engine and a gallery, which may change between frames."""

    def __init__(self, engine: Engine, gallery: Gallery, options: Options | None = None) -> None:
        self._engine, self._gallery, self._options = engine, gallery, options or Options()
        self._random = random.Random(self._options.seed)
        self._fixtures = Fixtures()
        self._visits: list[Visit] = []
        self._scout = self._new_scout()
        self._time_s = 0.0

    def request(self) -> Request:
        """What the next frame should hold, and how soon it is wanted."""
        if any(visit.eager(self._time_s) for visit in self._visits):
            interval_s = EAGER_INTERVAL_S
        else:
            in_view = any(not visit.track.lost for visit in self._visits)
            interval_s = SETTLED_INTERVAL_S if in_view else _IDLE_INTERVAL_S
        time_s = self._time_s + interval_s
        tracks = [visit.track for visit in self._visits if not visit.track.resting(time_s)]
        regions = [around(track.expected(time_s), _REGION_HEIGHTS) for track in tracks]
        return Request((*regions, *self._scout.wanted(time_s)), interval_s)

    def process(self, frame: Frame) -> list[TrackEvent]:
        self._time_s = frame.time_s
        events = self._close([visit for visit in self._visits if visit.track.expired(frame.time_s)])
        self._observe(frame)
        return events + self._decide()

    def finish(self) -> list[TrackEvent]:
        """Close every track, when the source ends or goes down."""
        for visit in self._visits:
            visit.track.miss(self._time_s)
        self._scout = self._new_scout()
        return self._decide() + self._close(self._visits)

    def tracks(self) -> list[TrackView]:
        return [view for visit in self._visits if (view := visit.view())]

    def _new_scout(self) -> Scout:
        zones = Zones(self._options.watch, self._options.ignore)
        return Scout(self._engine.detector, zones, self._options.smallest_face_px)

    def _observe(self, frame: Frame) -> None:
        time_s = frame.time_s
        followed = [visit for visit in self._visits if self._needs_a_look(visit, frame)]
        unchanged = [visit for visit in self._visits if visit not in followed and not visit.track.lost]
        found = self._scout.find(
            frame,
            [visit.track.expected(time_s) for visit in followed],
            [visit.track.expected(time_s) for visit in unchanged],
        )
        sightings = [Sighting(face, patch, self._engine.matcher) for face, patch in found]
        visits = [visit for visit in self._visits if visit not in unchanged]
        pairs = associate(
            [visit.track for visit in visits],
            [sighting.face.box for sighting in sightings],
            time_s,
            lambda visit, sighting: visits[visit].resemblance(sightings[sighting]),
        )
        for index, visit in enumerate(visits):
            if index in pairs:
                visit.track.see(sightings[pairs[index]].face.box, time_s)
                visit.see(sightings[pairs[index]], time_s)
            elif visit in followed:
                visit.track.miss(time_s)
        for index, sighting in enumerate(sightings):
            if index not in pairs.values() and sighting.face.score >= _NEW_FACE_SCORE:
                self._open(sighting)

    def _needs_a_look(self, visit: Visit, frame: Frame) -> bool:
        track, expected = visit.track, visit.track.expected(frame.time_s)
        if not track.lost and any(overlap(box, around(expected, 1)) for box in frame.changed):
            track.stir(frame.time_s)
        if track.resting(frame.time_s) or not (visit.due(frame.time_s) or self._crowded(visit, frame.time_s)):
            return False
        return not overlap(around(expected, 1), frame.box) or patch_with(frame, expected) is not None

    def _crowded(self, visit: Visit, time_s: float) -> bool:
        """Faces that may be taken for each other are looked at together."""
        box = visit.track.expected(time_s)
        return any(separation(box, o.track.expected(time_s)) < _CLOSE for o in self._visits if o is not visit)

    def _open(self, sighting: Sighting) -> None:
        name = "".join(self._random.choices("0123456789abcdefghjkmnpqrstvwxyz", k=8))
        track = Track(sighting.face.box, self._time_s)
        visit = Visit(name, track, self._engine, self._gallery, self._fixtures.at(track.box, self._time_s))
        visit.see(sighting, self._time_s)
        self._visits.append(visit)

    def _decide(self) -> list[TrackEvent]:
        events = []
        threshold = self._engine.calibration.threshold(self._options.wrong_name_rate, len(self._gallery))
        for visit in list(self._visits):
            if visit.track.sightings < 2 or visit not in self._visits:
                continue
            proposal = visit.proposal(threshold)
            holder = next(
                (o for o in self._visits if proposal.person_id and o is not visit and o.verdict == proposal), None
            )
            if holder is None:
                visit.settle(proposal, "later evidence disagrees")
            else:
                visit.settle(UNSURE, "later evidence disagrees")
                events += self._contest(visit, holder, proposal)
        return events + [event for visit in self._visits for event in visit.news(self._time_s)]

    def _contest(self, visit: Visit, holder: Visit, name: Verdict) -> list[TrackEvent]:
        """Two tracks claim one name. Nobody is in two places at once."""
        if not holder.track.lost or visit.track.lost:
            if _claim(visit) > _claim(holder) + _BETTER_CLAIM and not visit.track.lost:
                holder.settle(UNSURE, "another face in view is a better match")
                visit.settle(name, "")
                return holder.news(self._time_s)
            return []
        if holder.track.distance(visit.track.box, self._time_s) < _SAME_VISIT_WITHIN:
            holder.track.see(visit.track.box, self._time_s)  # the same visit, which had gone unrecognised for a moment
            return visit.news(self._time_s) + self._close([visit])
        visit.settle(name, "")
        return self._close([holder])

    def _close(self, visits: list[Visit]) -> list[TrackEvent]:
        self._visits = [visit for visit in self._visits if visit not in visits]
        for visit in visits:
            self._fixtures.remember(visit.track, visit.verdict.person_id)
            if visit.verdict.person_id is not None and visit.verdict.person_id not in self._gallery:
                visit.settle(UNSURE, "erased")
        return [event for visit in visits for event in (*visit.news(self._time_s), *visit.farewell(self._time_s))]


def _claim(visit: Visit) -> float:
    return visit.weigher.belief().odds.enrolled
