"""Places where a face never moves: a portrait on the wall, a poster. Only the place and its verdict are kept."""

from dataclasses import dataclass

from agent.arrays import Floats
from agent.tracking.track import Track, same_place

_FIXED_AFTER_S = 8.0
_TELLING_S = 2.5  # anyone can hold still for less
_FORGOTTEN_AFTER_S = 20 * 3600.0  # longer than a night, shorter than a daily habit
_MOST_PLACES = 64


@dataclass
class Fixture:
    box: Floats
    person_id: str | None = None
    """Whom it was last taken for."""
    still_s: float = 0.0
    seen_s: float = 0.0


class Fixtures:
    def __init__(self) -> None:
        self._places: list[Fixture] = []

    def remember(self, track: Track, person_id: str | None) -> None:
        """Note a track that has ended, if it stayed where it began. One that moved shows that no fixture is there."""
        self._places = [place for place in self._places if track.born_s - place.seen_s < _FORGOTTEN_AFTER_S]
        place, lasted_s = self._find(track.first_box), track.seen_s - track.born_s
        if lasted_s < _TELLING_S:
            return
        if track.in_first_place_s <= 0.8 * lasted_s:
            self._places = [other for other in self._places if other is not place]
            return
        if place is None:
            if len(self._places) == _MOST_PLACES:
                del self._places[min(range(_MOST_PLACES), key=lambda index: self._places[index].still_s)]
            self._places.append(place := Fixture(track.first_box))
        place.still_s += track.in_first_place_s
        place.person_id, place.seen_s = person_id or place.person_id, track.seen_s

    def at(self, box: Floats, time_s: float) -> Fixture | None:
        place = self._find(box)
        return (
            place if place and place.still_s >= _FIXED_AFTER_S and time_s - place.seen_s < _FORGOTTEN_AFTER_S else None
        )

    def _find(self, box: Floats) -> Fixture | None:
        return next((place for place in self._places if same_place(place.box, box)), None)
