"""A worker's link to the hub: events go up, and the gallery comes down, to be held only in memory."""

import logging
import time
from collections.abc import Callable
from dataclasses import replace

import zmq

from agent.daemon.outbox import Outbox
from agent.daemon.protocol import MAX_MESSAGE_BYTES, GalleryPage, GalleryRequest, Member, Receipt, Reconnected
from agent.identity.engine import Engine
from agent.identity.gallery import Gallery, Template
from streams.sockets import Context, open_socket, send, waiting
from streams.typed import one_of, tagged
from streams.wire import Inbox, Message

log = logging.getLogger(__name__)

_NO_REVISION = -1
_SLOWEST_PORTRAIT_S = 0.3
_FROM_HUB: Callable[[Message], Receipt | GalleryPage | Reconnected] = one_of(Receipt, GalleryPage, Reconnected)


class HubLink:
    """`excuse` is told beforehand how long a slow job may take."""

    def __init__(
        self, context: Context, endpoint: str, origin: str, engine: Engine, excuse: Callable[[float], None]
    ) -> None:
        self.socket = open_socket(context, zmq.DEALER, MAX_MESSAGE_BYTES)
        self.socket.sndhwm = 4  # everything is repeated, so nothing need queue up for a hub that is away
        self.socket.connect(endpoint)
        self.inbox = Inbox(MAX_MESSAGE_BYTES)
        self.outbox = Outbox(origin)
        self.gallery = Gallery(engine)
        self.has_gallery = False
        self.portrait_ids: dict[str, tuple[int, ...]] = {}
        """For each person, in the order in which their template has them."""
        self._engine = engine
        self._excuse = excuse
        self._revision = _NO_REVISION
        self._asked_after: int | None = None  # the ticket that went before the question that is out
        self._log = ""
        self._current_s = time.monotonic()
        self._ask()

    def tick(self) -> None:
        """The receipt tells whether anything was lost on the way, and whether the gallery has changed."""
        send(self.socket, tagged(self.outbox.heartbeat()))

    def unconfirmed_for(self, limit_s: float) -> bool:
        """Whether it holds a gallery, or part of one, that the hub has not vouched for in that long."""
        return (self.has_gallery or bool(self.portrait_ids)) and time.monotonic() - self._current_s > limit_s

    def drop_gallery(self) -> None:
        """And every other face, since any of them may have been erased by now."""
        for person_id in list(self.portrait_ids):
            self._dismiss(person_id)
        self.outbox.drop_thumbnails()
        self.has_gallery, self._revision = False, _NO_REVISION

    def flush(self) -> None:
        """Send new events now, unless earlier ones are still on their way."""
        if batch := self.outbox.news():
            send(self.socket, tagged(batch))

    def receive(self) -> None:
        for _, message in waiting(self.socket, self.inbox, _FROM_HUB):
            if isinstance(message, Reconnected):
                self.tick()
                continue
            if message.log != self._log:
                self._log, self._revision = message.log, _NO_REVISION
            if isinstance(message, Receipt):
                self._take_receipt(message)
            elif message.after == self._revision:
                self._take_page(message)

    def _take_receipt(self, receipt: Receipt) -> None:
        self.outbox.take(receipt)
        if self._asked_after is None and receipt.revision == self._revision:
            self._current_s = time.monotonic()
        elif self._asked_after is None or receipt.ticket > self._asked_after:  # overtaken, so it was lost
            self._ask()

    def _ask(self, made: tuple[Member, ...] = ()) -> None:
        self._asked_after = self.outbox.ticket
        send(self.socket, tagged(GalleryRequest(self._engine.template_key, self._revision, made)))

    def _take_page(self, page: GalleryPage) -> None:
        made = tuple(new for member in page.members if (new := self._admit(member)))
        self._revision, self._asked_after, self._current_s = page.revision, None, time.monotonic()
        if page.everyone is not None:
            for person_id in self.portrait_ids.keys() - set(page.everyone):
                self._dismiss(person_id)
            self.has_gallery = True
        if made or page.everyone is None:
            self._ask(made)

    def _admit(self, member: Member) -> Member | None:
        """Returns the member with their template, if that had to be made."""
        if member.portraits:
            self._excuse(_SLOWEST_PORTRAIT_S * len(member.portraits))
        try:
            cached = member.template
            template = Template.from_bytes(cached) if cached else self._engine.template(member.portraits)
        except Exception as error:  # whatever one person's damaged data raises, the others must still be recognised
            log.error("Person %s cannot be recognised (%s): forget them, and enrol them again.", member.id, error)
            self._dismiss(member.id)
            return None
        self.gallery.put(member.id, template)
        self.portrait_ids[member.id] = member.portrait_ids
        return None if cached else replace(member, template=template.to_bytes(), portraits=())

    def _dismiss(self, person_id: str) -> None:
        if self.portrait_ids.pop(person_id, None) is not None:
            self.gallery.remove(person_id)
