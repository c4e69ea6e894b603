"""Which nodes there are, and which of them has each camera. It has no socket, clock or SQL."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field

from agent.cluster.protocol import SILENT_AFTER_S, Report
from agent.daemon.protocol import TICK_S, CameraHealth

SILENT = "its node does not answer"
_UNSERVED = "no node serves it"
_DOUBTS = 3  # reports that must contradict the events before they are believed, since either can be the later


@dataclass(eq=False)
class Member:
    id: str
    """New for each start of a node."""
    heard_s: float
    """By the hub's age clock."""
    machine: str = ""
    report: Report | None = None
    asked: Collection[str] = ()
    origins: set[str] = field(default_factory=set)
    health: dict[str, CameraHealth] = field(default_factory=dict)
    silent_s: float = 0.0
    clock_ahead_s: float = 0.0

    @property
    def silent(self) -> bool:
        return self.silent_s > SILENT_AFTER_S

    def has_up(self, camera: str) -> bool:
        return camera in self.asked and camera in self.health and self.health[camera].state == "up"


@dataclass(frozen=True)
class Correction:
    """A `camera_up` or `camera_down` that the hub gives for a node."""

    camera: str
    node: str
    health: CameraHealth
    age_s: float


class Roster:
    """`watches` is the node of each camera that the stored events say is up; `origins` have visits open.

    A silent node's visits stay open for `remember_s`, since it may yet come back with the rest of them.
    """

    def __init__(self, watches: Mapping[str, str], origins: Collection[str], age_s: float, remember_s: float) -> None:
        self.members = {
            node: Member(node, age_s, asked={camera for camera in watches if watches[camera] == node})
            for node in set(watches.values())
        }
        self._holders = {camera: self.members[node] for camera, node in watches.items()}
        self._watches = watches
        self._remember_s = max(remember_s, 2 * SILENT_AFTER_S)
        self._unclaimed = Member("", age_s, origins=set(origins))
        self._doubts: Counter[str] = Counter()

    def member(self, node: str, age_s: float) -> Member:
        return self.members.get(node) or self.members.setdefault(node, Member(node, age_s))

    def hear(self, member: Member, report: Report, age_s: float) -> None:
        """A camera goes to the first node that is ready for it, and stays there until that one goes or falls silent."""
        member.report, member.heard_s, member.silent_s = report, age_s, 0.0
        member.asked, member.origins = report.asked, {worker.origin for worker in report.workers}
        member.health = {health.key: health for health in report.cameras}
        self._unclaimed.origins -= member.origins
        if report.leaving:
            self._forget(member)
        elif report.ready:
            for camera in report.asked:
                if (holder := self.holder(camera)) is None or holder.silent:
                    self._holders[camera] = member

    def holder(self, camera: str) -> Member | None:
        holder = self._holders.get(camera)
        return holder if holder and camera in holder.asked else None

    def cameras_of(self, member: Member) -> list[str]:
        """What it is to run. One that comes back and finds itself replaced carries on until the other has a picture."""
        return [
            camera
            for camera in member.asked
            if self.holder(camera) is member or (member.has_up(camera) and camera not in self._watches)
        ]

    def health(self, camera: str) -> CameraHealth:
        holder = self.holder(camera)
        if holder is None or holder.silent:
            return CameraHealth(camera, "down", SILENT if holder else _UNSERVED)
        return holder.health.get(camera) or CameraHealth(camera)

    def origins(self) -> set[str]:
        return self._unclaimed.origins.union(*(member.origins for member in self.members.values()))

    def tick(self) -> None:
        """Silence is counted in ticks, so that no node is blamed for time in which the hub was away."""
        for member in (self._unclaimed, *self.members.values()):
            member.silent_s += TICK_S
            if member.silent_s > self._remember_s:
                self._forget(member)

    def corrections(self, watches: Mapping[str, str], age_s: float) -> Iterator[Correction]:
        """Where the stored events and the nodes' reports disagree on whether a camera is up. After each tick."""
        self._watches = watches
        for camera in self._watches.keys() | self._holders.keys():
            node, holder = self._watches.get(camera), self.holder(camera)
            watcher = self.members.get(node or "")
            if node and (watcher is None or watcher.silent):
                yield Correction(
                    camera, node, CameraHealth(camera, "down", SILENT), watcher.heard_s if watcher else age_s
                )
            elif (witness := watcher or holder) is None or witness.has_up(camera) == (node is not None):
                self._doubts.pop(camera, None)
            elif witness.report and witness.silent_s <= TICK_S:
                self._doubts[camera] += 1
                if self._doubts[camera] >= _DOUBTS:
                    del self._doubts[camera]
                    health = witness.health.get(camera) or CameraHealth(camera, "down", _UNSERVED)
                    yield Correction(camera, witness.id, health, age_s)

    def _forget(self, member: Member) -> None:
        member.asked, member.origins = (), set()
        self.members.pop(member.id, None)
