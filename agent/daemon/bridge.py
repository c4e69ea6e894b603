"""The MQTT process. What the broker retains is derived from the database, so whatever is erased there goes too."""

import logging
import time
from collections import deque
from contextlib import suppress
from pathlib import Path

from agent.daemon.integrations import MqttSpec
from agent.daemon.supervisor import BackOff
from agent.folder import DataFolder
from store.database import Database, Unavailable
from store.visits import Visits
from streams import endpoints
from streams.client import Subscriber, ask_status
from streams.errors import UserError
from streams.events import Event
from streams.home_assistant import Retained
from streams.mqtt import OFFLINE, ONLINE, Connection, connected

log = logging.getLogger(__name__)

_TURN_S = 0.25
_LOOK_EVERY_S = 1.0
_MAX_WAITING_EVENTS = 10_000


def run_bridge(spec: MqttSpec, folder: Path, seq: int) -> None:
    endpoint = endpoints.local_events(folder)
    with DataFolder(folder).open() as database, Subscriber(endpoint, since=seq, on_gap=lambda _: None) as subscriber:
        database.wait_at_most(_TURN_S)
        bridge = Bridge(spec, database, endpoint)
        while True:
            bridge.turn(subscriber)


def clear_person(spec: MqttSpec, person_id: str) -> None:
    """For when no daemon is there to do it. Any camera's picture may be of them, so those go too."""
    with connected(spec.address, spec.topics.filters) as broker:
        for message in broker.turn(1.0):
            topic = message.topic
            if message.retain and (spec.topics.is_of(person_id, topic) or topic.endswith("/image")):
                broker.held[topic] = bytes(message.payload)
        broker.retain({})


class Bridge:
    def __init__(self, spec: MqttSpec, database: Database, endpoint: str) -> None:
        self._spec, self._topics, self._db, self._endpoint = spec, spec.topics, database, endpoint
        self._broker = Connection(spec.address, [self._topics.birth, *self._topics.filters], will=self._topics.status)
        self._back_off = BackOff()
        self._complaint: str | None = None
        self._waiting: deque[Event] = deque(maxlen=_MAX_WAITING_EVENTS)
        self._tracks: dict[str, set[str | None]] = {}
        self._cameras: dict[str, bool] | None = None
        """Whether each is up. None until the daemon has said."""
        self._answering = False
        self._people: Retained = {}
        self._images: dict[str, bytes] = {}
        self._looked_at: tuple[int, list[str]] | None = None
        self._look_at_s = 0.0
        self._stale = True

    def turn(self, subscriber: Subscriber) -> None:
        timeout_s = _TURN_S
        while event := subscriber.receive(timeout_s):
            self._take(event)
            timeout_s = 0.0
        self._hear_broker()
        if time.monotonic() >= self._look_at_s:
            with suppress(Unavailable):
                self._look()
        if self._broker.connected and self._looked_at:
            self._tell_broker()

    def _take(self, event: Event) -> None:
        if event.track is None:
            self._tracks.pop(event.camera, None)  # those of a node that has gone stay open for a while
            self._look_at_s = 0.0
            return
        tracks = self._tracks.setdefault(event.camera, set())
        had_face = bool(tracks)
        if event.type == "left":
            tracks.discard(event.track)
        elif event.is_fresh():
            tracks.add(event.track)
        self._stale |= had_face != bool(tracks)
        self._waiting.append(event)

    def _hear_broker(self) -> None:
        if not self._broker.connected and self._back_off.over():
            self._connect()
        for message in self._broker.turn():
            if message.topic == self._topics.birth:
                if message.payload == ONLINE and not message.retain:
                    self._broker.held = dict.fromkeys(self._broker.held, b"")  # so that all is sent again
                    self._stale = True
            elif message.retain and self._topics.is_ours(message.topic, bytes(message.payload)):
                self._broker.held.setdefault(message.topic, bytes(message.payload))
                self._stale = True

    def _connect(self) -> None:
        self._back_off.fail()
        try:
            self._broker.connect()
        except UserError as error:
            if str(error) != self._complaint:
                log.warning("MQTT: %s. Trying again.", error)
            self._complaint = str(error)
            return
        if self._complaint:
            log.warning("MQTT: connected to %s.", self._spec.address)
        self._complaint, self._stale, self._look_at_s = None, True, 0.0

    def _look(self) -> None:
        """At the daemon, and at the database if anyone has written to it."""
        self._look_at_s = time.monotonic() + _LOOK_EVERY_S
        before = self._cameras, self._answering
        status = ask_status(self._endpoint)
        self._answering = status is not None
        if status:
            self._cameras = {camera["id"]: camera["state"] == "up" for camera in status["cameras"]}
        self._stale |= before != (self._cameras, self._answering)
        if self._cameras is None or (version := (self._db.version(), list(self._cameras))) == self._looked_at:
            return
        visits = Visits(self._db)
        people = (self._topics.person(*person) for person in visits.last_of_each_person())
        self._people = {topic: payload for topics in people for topic, payload in topics.items()}
        if self._spec.images:
            self._images = {camera: visits.last_named_thumbnail(camera) or b"" for camera in self._cameras}
        self._looked_at, self._stale = version, True

    def _tell_broker(self) -> None:
        if self._stale:
            wanted = dict(self._people)
            for name, up in (self._cameras or {}).items():
                wanted |= self._topics.camera(name, up, up and bool(self._tracks.get(name)), self._images.get(name))
            self._broker.retain(wanted | {self._topics.status: ONLINE if self._answering else OFFLINE})
            self._stale = False
        while self._waiting:
            if (event := self._waiting.popleft()).is_fresh():
                self._broker.publish(*self._topics.event(event))
