"""Events that the hub has not yet said it has stored."""

import itertools
import secrets
import time
from collections import deque
from dataclasses import replace

from agent.daemon.protocol import Batch, Receipt, Record
from store.database import timestamp
from streams.events import Event

MAX_HELD_EVENTS = 10_000
"""Past this, the oldest are lost, and counted."""
_BATCH = 200


def new_origin() -> str:
    return secrets.token_hex(8)


def camera_up(camera: str, size: tuple[int, int]) -> Record:
    return Record(0, Event(seq=0, type="camera_up", camera=camera, time=timestamp(), size=size))


def camera_down(camera: str, cause: str) -> Record:
    return Record(0, Event(seq=0, type="camera_down", camera=camera, time=timestamp(), reason=cause))


class Outbox:
    def __init__(self, origin: str) -> None:
        self.origin = origin
        self.lost = 0
        self._held: deque[Record] = deque(maxlen=MAX_HELD_EVENTS)
        self._numbers = itertools.count(1)
        self._hub_ahead_s: float | None = None

    def __len__(self) -> int:
        return len(self._held)

    def add(self, record: Record) -> None:
        self.lost += len(self._held) == MAX_HELD_EVENTS
        age_s = record.age_s if self._hub_ahead_s is None else time.monotonic() + self._hub_ahead_s
        self._held.append(replace(record, number=next(self._numbers), age_s=age_s))

    def batch(self) -> Batch:
        return Batch(self.origin, tuple(itertools.islice(self._held, _BATCH)))

    def take(self, receipt: Receipt) -> None:
        self._hub_ahead_s = receipt.age_s - time.monotonic()
        self.stored(receipt.stored_to)

    def drop_thumbnails(self) -> None:
        self._held = deque((replace(record, thumbnail=None) for record in self._held), MAX_HELD_EVENTS)

    def stored(self, number: int) -> None:
        while self._held and self._held[0].number <= number:
            self._held.popleft()
