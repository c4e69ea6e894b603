"""The one process that writes events: it numbers them, commits them and only then publishes them."""

import itertools
import logging
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress

from agent.daemon.protocol import Batch, GalleryPage, GalleryRequest, Member, Receipt, Record
from store.database import Database, Unavailable
from store.events import Entry, EventLog
from store.people import People
from store.retention import AgeClock, Lifetimes, sweep
from streams.events import Gap, Page, Since
from streams.sockets import Socket, send
from streams.typed import tagged
from streams.wire import Message

log = logging.getLogger(__name__)

_EVENTS_A_PAGE = 500
_MEMBERS_A_PAGE = 200
_PAGE_BYTES = 1 << 20
_RECOVERED_AFTER_S = 5.0


class Hub:
    """`gallery` holds the people and `history` the events: the same database, except in a replay."""

    def __init__(self, gallery: Database, history: Database, publish: Callable[[Message], None]) -> None:
        self.trouble: str | None = None
        """Why nothing can be stored just now."""
        self._troubled_s = 0.0
        self._gallery, self._history = gallery, history
        self._people = People(gallery)
        self._log = EventLog(history, self._people)
        self._clock = AgeClock(history)
        self._publish = publish
        self._gallery_log: str = gallery.recall("log")
        self.published_to = self._log.bounds().head

    def age_s(self) -> float:
        return self._clock.age_s()

    def answer(self, socket: Socket, messages: Iterable[tuple[list[bytes], Batch | GalleryRequest]]) -> None:
        """Answer the workers. One that gets no answer, as when the disk is full, keeps its events and asks again."""
        batches = []
        for sender, message in messages:
            if isinstance(message, Batch):
                batches.append((sender, message))
                continue
            with suppress(Unavailable):
                self._cache(message)
            with self._tolerant():
                send(socket, *sender, tagged(self._gallery_page(message)))
        stored = self.store([batch for _, batch in batches])
        with self._tolerant():
            revision = self._people.revision()
            for sender, batch in batches:  # an erasure must reach the workers even while nothing can be stored
                stored_to = batch.records[-1].number if stored and batch.records else 0
                receipt = Receipt(batch.ticket, stored_to, revision, self._gallery_log, self.age_s())
                send(socket, *sender, tagged(receipt))

    def store(self, batches: Sequence[Batch]) -> bool:
        """In one commit, which is what takes the time. False if that failed."""
        if not any(batch.records for batch in batches):
            return True
        with self._tolerant():
            with self._history.transaction():
                for batch in batches:
                    self._log.append(batch.origin, map(_entry, batch.records), self._clock.age_s())
            self._publish_new()
            return True
        return False

    def close_abandoned(self, alive: Collection[str]) -> None:
        """End the open visits of every origin but these, be they from a dead worker or from the last run."""
        with self._tolerant():
            self._log.close_abandoned(alive, self._clock.age_s())
            self._publish_new()

    def tidy(self, lifetimes: Lifetimes) -> None:
        if jump_s := self._clock.jump_s():
            log.warning(
                "The system clock jumped %s by %.0f s. Events carry the new time; nothing is deleted early for it.",
                *("forward" if jump_s > 0 else "back", abs(jump_s)),
            )
        with self._tolerant():
            self._clock.save_if_due()
            sweep(self._history, lifetimes, self._clock.age_s())
        if self.trouble and time.monotonic() - self._troubled_s > _RECOVERED_AFTER_S:
            self.trouble = None
            log.info("The database can be written again.")

    def page(self, question: Since) -> Page | None:
        """What a subscriber has missed, and why any numbers are missing. None while the database is locked."""
        with self._tolerant(), self._history.transaction(write=False):
            bounds, seq, gaps = self._log.bounds(), question.seq, []
            if seq is None:
                seq = self._log.head_at(self._clock.age_s() - question.waited_s)
            elif seq > bounds.head or (question.log not in (None, bounds.log) and seq > bounds.forked_at):
                gaps.append(Gap(bounds.forked_at + 1, seq, "replaced"))
                seq = bounds.forked_at
            events = self._log.after(seq, _EVENTS_A_PAGE)
            more = len(events) == _EVENTS_A_PAGE
            up_to = events[-1]["seq"] if more else bounds.head
            gaps.extend(_gaps([max(seq, 0), *(event["seq"] for event in events), up_to + 1], bounds.expired_to))
            return Page(bounds.log, tuple(events), tuple(gaps), up_to, more)
        return None

    def _publish_new(self) -> None:
        for message in self._log.after(self.published_to):
            self.published_to = message["seq"]
            self._publish(message)

    def _cache(self, request: GalleryRequest) -> None:
        if request.made:
            with self._gallery.transaction():
                for member in request.made:
                    if member.template:
                        made = (member.portrait_ids, request.template_key, member.template)
                        self._people.cache_template(member.id, *made)

    def _gallery_page(self, request: GalleryRequest) -> GalleryPage:
        members, size = [], 0
        with self._gallery.transaction(write=False):
            for person_id, revision in self._people.changed_since(request.after, _MEMBERS_A_PAGE):
                template = self._people.templates(person_id).get(request.template_key)
                portraits = () if template else tuple(each.jpeg for each in self._people.portraits(person_id))
                members.append(Member(person_id, tuple(self._people.portrait_ids(person_id)), template, portraits))
                size += len(template or b"") + sum(map(len, portraits))
                if size > _PAGE_BYTES or len(members) == _MEMBERS_A_PAGE:
                    return GalleryPage(self._gallery_log, request.after, revision, tuple(members), None)
            everyone = tuple(self._people.current_ids())
            return GalleryPage(self._gallery_log, request.after, self._people.revision(), tuple(members), everyone)

    @contextmanager
    def _tolerant(self) -> Iterator[None]:
        """Outlast a full disk or a long lock. Damage is not tolerated: writing on could only spread it."""
        try:
            yield
        except Unavailable as error:
            if str(error) != self.trouble:
                log.error("Events are being held back, because %s.", error)
            self.trouble, self._troubled_s = str(error), time.monotonic()


def _entry(record: Record) -> Entry:
    details = (record.person_id, record.portrait_id, record.thumbnail, record.node, record.age_s)
    return Entry(record.number, record.event.to_message(), *details)


def _gaps(present: Sequence[int], expired_to: int) -> Iterator[Gap]:
    for before, after in itertools.pairwise(present):
        first, last = before + 1, after - 1
        if first <= min(last, expired_to):
            yield Gap(first, min(last, expired_to), "expired")
        if max(first, expired_to + 1) <= last:
            yield Gap(max(first, expired_to + 1), last, "erased")
