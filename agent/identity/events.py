"""What the recogniser says about a track. Importing this module loads nothing heavy."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from streams.frames import Box, Image

Outcome = Literal["identified", "unknown", "unsure"]
EventType = Literal["appeared", "identified", "unknown", "retracted", "left"]


@dataclass(frozen=True)
class Evidence:
    faces: int
    posterior: float
    """The verdict's probability before G-SIM; with no verdict, the likeliest person's."""
    gsim: float | None
    """G-SIM's score for the likeliest person: 0 for faces that are no more alike than any two people's."""


@dataclass(frozen=True)
class TrackEvent:
    type: EventType
    track: str
    media_time: float
    box: "Box"
    person_id: str | None
    probability: float | None
    evidence: Evidence
    outcome: Outcome | None = None
    reason: str | None = None
    thumbnail: "Image | None" = field(default=None, compare=False, repr=False)
    """The best face so far, aligned, BGR: on `identified` and `left`."""
    closest: int | None = None
    """On `identified`: which of the person's portraits is most like this visit."""


@dataclass(frozen=True)
class TrackView:
    """An open track, as it stands."""

    track: str
    box: "Box"
    person_id: str | None
    state: Outcome
    probability: float
    faces: int
    gsim: float | None
