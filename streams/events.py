"""The events that subscribers get, and the messages with which they catch up."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal, Self

from streams.typed import build
from streams.wire import Message

EventType = Literal["appeared", "identified", "unknown", "retracted", "left", "camera_up", "camera_down"]
Outcome = Literal["identified", "unknown", "unsure"]
FRESH_S = 30.0
_TRACK_FIELDS = ("track", "media_time", "box", "person", "probability", "evidence")


@dataclass(frozen=True)
class Person:
    id: str
    name: str


@dataclass(frozen=True)
class Evidence:
    faces: int
    posterior: float
    gsim: float | None


@dataclass(frozen=True, kw_only=True)
class Event:
    """The fields from `track` to `evidence` are None for a camera's own events."""

    v: int = 1
    seq: int
    type: EventType
    camera: str
    time: str
    """UTC, as 2027-01-02T08:15:03.120Z."""
    track: str | None = None
    media_time: float | None = None
    box: tuple[int, int, int, int] | None = None
    """x, y, width and height, in pixels of the upright source picture."""
    person: Person | None = None
    probability: float | None = None
    evidence: Evidence | None = None
    outcome: Outcome | None = None
    """On `left`."""
    reason: str | None = None
    """On `retracted` and `camera_down`."""
    size: tuple[int, int] | None = None
    """On `camera_up`: width and height."""

    def __post_init__(self) -> None:
        if self.moment.tzinfo is None:
            raise ValueError("a time without a zone")
        of_camera = self.type in ("camera_up", "camera_down")
        if any((field is None) != of_camera for field in (self.track, self.media_time, self.box, self.evidence)):
            raise ValueError(f"not the fields of {self.type}")

    @classmethod
    def from_message(cls, message: Message) -> Self:
        return build(cls, message)

    def to_message(self) -> Message:
        always = _TRACK_FIELDS if self.track is not None else ()
        fields = vars(self) | {key: dict(vars(part)) for key in ("person", "evidence") if (part := getattr(self, key))}
        return {key: value for key, value in fields.items() if value is not None or key in always}

    @property
    def moment(self) -> datetime:
        return datetime.fromisoformat(self.time)

    def is_fresh(self) -> bool:
        """Whether it is recent enough to act on. An event that was caught up on, or held back, may not be."""
        return abs((datetime.now(UTC) - self.moment).total_seconds()) <= FRESH_S


def topic(message: Message) -> bytes:
    return f"{message['type']}/{message['camera']}/".encode()


@dataclass(frozen=True)
class Gap:
    """Numbers from `first` to `last` that will never be delivered."""

    first: int
    last: int
    reason: Literal["expired", "erased", "replaced"]

    def __str__(self) -> str:
        why = {
            "expired": "were older than the retention period",
            "erased": "were erased by the operator",
            "replaced": "belong to a log that has been replaced, and their numbers will be used again",
        }
        return f"events {self.first} to {self.last} {why[self.reason]}"


@dataclass(frozen=True)
class Since:
    """Asks for the events after number `seq`. Asked again when all is quiet, it is also the heartbeat."""

    seq: int | None = None
    """None asks for what is new."""
    log: str | None = None
    """From the last `Page`."""
    waited_s: float = 0.0
    """How long the subscriber has been there. What was stored in that time is new."""


@dataclass(frozen=True)
class Page:
    log: str
    events: tuple[dict[str, Any], ...]
    gaps: tuple[Gap, ...]
    up_to: int
    """Every number up to this one is accounted for."""
    more: bool


@dataclass(frozen=True)
class Status:
    """Asks how the daemon is."""
