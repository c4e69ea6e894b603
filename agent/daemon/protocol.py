"""What a worker says to the hub and to its supervisor, and what they answer.

A worker always speaks first and repeats itself, so neither link minds a lost message or a late peer.
"""

from dataclasses import dataclass
from typing import Literal

from streams.events import Event

TICK_S = 1.0
"""How often each process wakes when it has nothing to do."""
MAX_MESSAGE_BYTES = 64 << 20
"""A page of the gallery can hold all the portraits of one person."""

CUT_OFF = "its node is cut off from the hub, and has dropped the gallery"

Polygon = tuple[tuple[float, float], ...]


# With the hub


@dataclass(frozen=True)
class Record:
    """An event that the hub has yet to number, and to put a name in."""

    number: int
    """Its place among its origin's, by which the hub stores it only once."""
    event: Event
    person_id: str | None = None
    portrait_id: int | None = None
    thumbnail: bytes | None = None
    age_s: float | None = None
    """When it was made, by the hub's age clock, so that no two machines need agree on the time."""
    node: str | None = None
    """Filled in by the hub of a cluster."""


@dataclass(frozen=True)
class Batch:
    origin: str
    """New for each start of a process."""
    records: tuple[Record, ...]
    ticket: int = 0
    """Rises with each batch, and comes back in the receipt."""


@dataclass(frozen=True)
class Receipt:
    ticket: int
    stored_to: int
    revision: int
    """The gallery's."""
    log: str
    """Changes when the hub's database is replaced, after which its revisions mean something else."""
    age_s: float
    """The hub's age clock."""


@dataclass(frozen=True)
class Member:
    """One person of the gallery: a cached template if there is one, or else the portraits to make it from."""

    id: str
    portrait_ids: tuple[int, ...]
    template: bytes | None = None
    portraits: tuple[bytes, ...] = ()


@dataclass(frozen=True)
class GalleryRequest:
    template_key: str
    after: int
    """The revision that the worker has."""
    made: tuple[Member, ...] = ()
    """Templates that it had to make, for the hub to cache."""


@dataclass(frozen=True)
class GalleryPage:
    log: str
    after: int
    revision: int
    members: tuple[Member, ...]
    everyone: tuple[str, ...] | None
    """On the last page. Whoever is not here has been erased, or has expired."""


@dataclass(frozen=True)
class Reconnected:
    """From a node to its workers: the hub is back, so they need not wait for their next tick."""


# With the supervisor


@dataclass(frozen=True)
class Assignment:
    key: str
    """New for each start of the camera's reader, so that nothing from the last one can be taken for its own."""
    camera: str
    wrong_name_rate: float
    smallest_face_px: int
    watch: tuple[Polygon, ...] = ()
    ignore: tuple[Polygon, ...] = ()
    thumbnails: Literal["identified", "all", "none"] = "none"
    annotate: bytes | None = None
    """The path of a video file to write."""


@dataclass(frozen=True)
class Dismissal:
    key: str
    cause: str


@dataclass(frozen=True)
class Orders:
    assignments: tuple[Assignment, ...]
    dismissals: tuple[Dismissal, ...] = ()
    stop: bool = False


@dataclass(frozen=True)
class CameraHealth:
    key: str
    state: Literal["starting", "up", "down", "ended"] = "starting"
    cause: str | None = None
    size: tuple[int, int] | None = None
    media_time: float = 0.0
    tracks: int = 0
    fps: float = 0.0
    """Frames that came from the camera."""
    analysed_fps: float = 0.0
    dropped: int = 0
    overloaded: bool = False
    """Lately, there was no time for many of the frames that were due."""
    delay_ms: float | None = None
    """From a frame's arrival to the end of its analysis: the 95th percentile of the latest."""
    malformed: int = 0
    silent_s: float = 0.0
    """Since the reader last reported."""


@dataclass(frozen=True)
class Pulse:
    origin: str
    ready: bool = False
    feed: str = ""
    """Where its readers connect."""
    previews: str = ""
    """Where its cameras can be watched."""
    cameras: tuple[CameraHealth, ...] = ()
    held_events: int = 0
    lost_events: int = 0
    malformed: int = 0
    cut_off: bool = False
    """It has dropped its gallery, and its cameras with it, and takes none until the hub is back."""
    away_s: float = 0.0
    """How long the next pulse may be late, because of a long job."""
    error: str | None = None
    """It has met a mistake that only the user can mend."""
