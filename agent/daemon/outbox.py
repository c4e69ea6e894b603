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
_BATCH = 50  # small, so that every node gets its turn soon even when all have a backlog


def new_origin() -> str:
    return secrets.token_hex(8)


def camera_up(camera: str, size: tuple[int, int]) -> Record:
    return Record(0, Event(seq=0, type="camera_up", camera=camera, time=timestamp(), size=size))


def camera_down(camera: str, cause: str) -> Record:
    return Record(0, Event(seq=0, type="camera_down", camera=camera, time=timestamp(), reason=cause))


class Outbox:
    """Events are sent again only once they are known not to have been stored, so a slow hub gets no extra work.

    The link keeps its order. A receipt for a later batch therefore shows that an earlier one was lost.
    """

    def __init__(self, origin: str) -> None:
        self.origin = origin
        self.lost = 0
        self.ticket = 0
        """The last batch's."""
        self._held: deque[Record] = deque(maxlen=MAX_HELD_EVENTS)
        self._numbers = itertools.count(1)
        self._awaited: int | None = None  # the ticket of the events that are on their way
        self._refused = False
        self._hub_ahead_s: float | None = None

    def __len__(self) -> int:
        return len(self._held)

    def add(self, record: Record) -> None:
        self.lost += len(self._held) == MAX_HELD_EVENTS
        age_s = record.age_s if self._hub_ahead_s is None else time.monotonic() + self._hub_ahead_s
        self._held.append(replace(record, number=next(self._numbers), age_s=age_s))

    def batch(self) -> Batch:
        return Batch(self.origin, tuple(itertools.islice(self._held, _BATCH)))

    def news(self) -> Batch | None:
        """What to send at once, if anything."""
        if not self._held or self._awaited or self._refused:
            return None
        self._awaited = self._next_ticket()
        return replace(self.batch(), ticket=self._awaited)

    def heartbeat(self) -> Batch:
        """What to send at a tick. It may be empty."""
        self._refused = False
        return self.news() or Batch(self.origin, (), self._next_ticket())

    def take(self, receipt: Receipt) -> None:
        self._hub_ahead_s = receipt.age_s - time.monotonic()
        self.stored(receipt.stored_to)
        if self._awaited and receipt.ticket >= self._awaited:
            self._awaited, self._refused = None, receipt.ticket == self._awaited and not receipt.stored_to

    def drop_thumbnails(self) -> None:
        self._held = deque((replace(record, thumbnail=None) for record in self._held), MAX_HELD_EVENTS)

    def stored(self, number: int) -> None:
        while self._held and self._held[0].number <= number:
            self._held.popleft()

    def _next_ticket(self) -> int:
        self.ticket += 1
        return self.ticket
