"""The hub's side of a cluster. It takes the place of the supervisor, but starts nothing: nodes come to it."""

import logging
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from agent.cluster.entrance import Entrance
from agent.cluster.protocol import OWN_ROUTE, Brief, Report
from agent.cluster.roster import Correction, Member, Roster
from agent.daemon.hub import Hub
from agent.daemon.loop import Loop
from agent.daemon.outbox import Outbox, camera_down, camera_up, new_origin
from agent.daemon.plan import CameraPlan
from agent.daemon.previews import Preview, Previews
from agent.daemon.protocol import Batch, CameraHealth, GalleryRequest, Record
from store.database import Database, Unavailable
from store.events import EventLog
from store.people import People
from store.watches import Watches
from streams.sockets import send
from streams.typed import tagged
from streams.wire import Message

log = logging.getLogger(__name__)

_WORK_A_TURN = 1000  # in events
_WORK_OF_A_PAGE = 100


class Fleet:
    """`brief` holds what is the same for every node. Their previews are shown again at `previews`."""

    def __init__(self, entrance: Entrance, previews: Previews, hub: Hub, database: Database, brief: Brief) -> None:
        self.inbox = entrance.inbox
        self.outbox = Outbox(new_origin())
        self.has_been_ready = True
        self._entrance, self._previews, self._hub, self._brief = entrance, previews, hub, brief
        self._watches = Watches(database)
        origins = EventLog(database, People(database)).open_origins()
        self._roster = Roster(self._watches.open(), origins, hub.age_s(), brief.cut_off_s)
        self._plans: dict[str, CameraPlan] = {}
        self._missed: set[str] = set()

    def attach(self, loop: Loop, hub: Hub) -> None:
        loop.listen(self._entrance.socket, self._serve)
        loop.listen(self._previews.socket, self._hear_viewers)

    def want(self, plans: Sequence[CameraPlan], workers: int) -> None:
        """Each node works out its own number of workers."""
        self._plans = {plan.name: plan for plan in plans}

    def tick(self) -> None:
        self._entrance.read_keys()
        self._roster.tick()
        if not self.outbox:  # otherwise nothing can be stored, and the watches are out of date
            with suppress(Unavailable):
                for correction in self._roster.corrections(self._watches.open(), self._hub.age_s()):
                    self.outbox.add(_record(correction))
        silent = {member.id: member for member in self._roster.members.values() if member.silent and member.report}
        for node in silent.keys() - self._missed:
            log.warning("Node %s does not answer.", _title(silent[node]))
        self._missed = set(silent)

    def origins(self) -> set[str]:
        return self._roster.origins()

    def health(self) -> dict[str, CameraHealth]:
        return {name: self._roster.health(name) for name in self._plans}

    def status(self) -> Message:
        reports = [(member, member.report) for member in self._roster.members.values() if member.report]
        workers = [
            vars(worker) | {"node": report.name, "pid": None, "previews": self._previews.endpoint}
            for member, report in reports
            for worker in report.workers
            if not member.silent
        ]
        cameras = []
        for name, plan in self._plans.items():
            holder = self._roster.holder(name)
            node = holder.report.name if holder and holder.report else None
            cameras.append(plan.status(self._roster.health(name)) | {"node": node, "pid": None})
        nodes = sorted((self._describe(*each) for each in reports), key=lambda node: node["id"])
        return {"workers": workers, "cameras": cameras, "nodes": nodes}

    def begin_stop(self) -> None:
        """The nodes carry on, and hold their events for the next hub."""

    def running(self) -> bool:
        return False

    def close(self) -> None:
        self._entrance.close()

    def _serve(self) -> None:
        for_hub: list[tuple[list[bytes], Batch | GalleryRequest]] = []
        reports, work = [], 0
        for machine, envelope, message in self._entrance.waiting():
            member = self._roster.member(envelope[0].hex(), self._hub.age_s())
            member.machine = machine
            if isinstance(message, Batch):
                member.origins.add(message.origin)
                records = tuple(replace(record, node=member.id) for record in message.records)
                for_hub.append((envelope, replace(message, records=records)))
                work += len(records)
            elif isinstance(message, Report):
                reports.append((member, message))
            elif isinstance(message, Preview):
                send(self._previews.socket, envelope[1], tagged(message))
            else:
                for_hub.append((envelope, message))
                work += _WORK_OF_A_PAGE
            if work >= _WORK_A_TURN:
                break
        if for_hub:
            self._hub.answer(self._entrance.socket, for_hub)
        for member, report in reports:
            self._hear(member, report)

    def _hear(self, member: Member, report: Report) -> None:
        news = "has left" if report.leaving else "is back" if member.silent else "" if member.report else "has joined"
        self._roster.hear(member, report, self._hub.age_s())
        member.clock_ahead_s = report.clock_s - time.time()
        if news:
            log.info("Node %s %s.", _title(member), news)
        self._instruct(member)

    def _hear_viewers(self) -> None:
        changed = self._previews.hear()
        for member in {holder for camera in changed if (holder := self._roster.holder(camera))}:
            if member.report and not member.silent:
                self._instruct(member)

    def _instruct(self, member: Member) -> None:
        plans = tuple(self._plans[camera] for camera in self._cameras_of(member))
        topics = tuple(grade.topic(plan.name) for plan in plans for grade in self._previews.wanted(plan.name))
        unknown = tuple(camera for camera in member.asked if camera not in self._plans)
        brief = replace(self._brief, cameras=plans, unknown=unknown, topics=topics)
        send(self._entrance.socket, bytes.fromhex(member.id), OWN_ROUTE, tagged(brief))

    def _cameras_of(self, member: Member) -> list[str]:
        return [camera for camera in self._roster.cameras_of(member) if camera in self._plans]

    def _describe(self, member: Member, report: Report) -> Message:
        cameras = [] if member.silent else self._cameras_of(member)
        others = [camera for camera in member.asked if self._roster.holder(camera) not in (None, member)]
        return {
            "id": report.name,
            "machine": member.machine,
            "state": "silent" if member.silent else "up" if report.ready else "starting",
            "cameras": cameras,
            "standby": [camera for camera in others if camera in self._plans and camera not in cameras],
            "workers": len(report.workers),
            "held_events": sum(worker.held_events for worker in report.workers),
            "lost_events": sum(worker.lost_events for worker in report.workers),
            "silent_s": member.silent_s,
            "clock_ahead_s": round(member.clock_ahead_s, 1),
        }


def _record(correction: Correction) -> Record:
    camera, health = correction.camera, correction.health
    if health.state == "up" and health.size:
        record = camera_up(camera, health.size)
    else:
        record = camera_down(camera, health.cause or "it is starting again")
    return replace(record, node=correction.node, age_s=correction.age_s)


def _title(member: Member) -> str:
    return f"{member.report and member.report.name!r} on {member.machine}"
