"""Follow a daemon's events: each one once, in order, whatever either side missed meanwhile.

from streams.client import Subscriber

for event in Subscriber():
    print(event.type, event.camera, event.person)
"""

import logging
import math
import time
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Self

import zmq

from streams import endpoints
from streams.errors import UserError
from streams.events import Event, Gap, Page, Since, Status
from streams.keys import Key
from streams.sockets import Context, Socket, open_socket, send, waiting
from streams.typed import build, tagged
from streams.wire import Inbox, Message

HEARTBEAT_S = 1.0
"""After this much quiet, the subscriber asks whether it has missed anything."""
_PATIENCE_S = 3.0
_MAX_BYTES = 4 << 20


def _warn(gap: Gap) -> None:
    logging.getLogger(__name__).warning("%s", gap)


class Subscriber:
    """For one thread. It waits for a daemon that is not there yet, and outlasts restarts.

    `endpoint` defaults to the daemon of this user's data folder; one on another machine needs a `key` file from
    `doorward keys`. `since` is the `seq` of the last event that you have; without it you get what is new.
    `on_gap` is told of numbers that will never come, and why.
    """

    def __init__(
        self,
        endpoint: str | None = None,
        *,
        since: int | None = None,
        key: str | Path | None = None,
        on_gap: Callable[[Gap], None] = _warn,
    ) -> None:
        endpoint = endpoint or endpoints.local_events(endpoints.data_folder())
        self.inbox = Inbox(_MAX_BYTES)
        self._history = _connect(zmq.REQ, endpoints.history(endpoint), key)
        self._live = _connect(zmq.SUB, endpoint, key)
        self._live.subscribe(b"")
        self._poller = zmq.Poller()
        for socket in (self._live, self._history):
            self._poller.register(socket, zmq.POLLIN)
        self._on_gap = on_gap
        self._ready: deque[Event] = deque()
        self._seq = since
        self._log: str | None = None
        self._began_s = self._ask_at_s = time.monotonic()
        self._heard_s = -math.inf
        self._asking = False
        self._unheeded = 0  # the highest number that was published while a question was out

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[Event]:
        while True:
            if event := self.receive():
                yield event

    @property
    def connected(self) -> bool:
        """Whether the daemon has been heard from lately. Only `receive` listens for it."""
        return time.monotonic() - self._heard_s < HEARTBEAT_S + _PATIENCE_S

    def receive(self, timeout_s: float = math.inf) -> Event | None:
        """The next event, or None if there is none in time."""
        deadline_s = time.monotonic() + timeout_s
        while not self._ready:
            if time.monotonic() >= self._ask_at_s:
                self._ask()
            self._poller.poll(math.ceil(1000 * max(0.0, min(deadline_s, self._ask_at_s) - time.monotonic())))
            self._take_live()
            self._take_page()
            if time.monotonic() >= deadline_s:
                break
        return self._ready.popleft() if self._ready else None

    def close(self) -> None:
        self._live.close()
        self._history.close()

    def _ask(self) -> None:
        now_s = time.monotonic()
        self._asking = send(self._history, tagged(Since(self._seq, self._log, now_s - self._began_s)))
        just_connecting = now_s - self._began_s < HEARTBEAT_S
        self._ask_at_s = now_s + (_PATIENCE_S if self._asking else 0.01 if just_connecting else HEARTBEAT_S / 4)

    def _take_live(self) -> None:
        for _, event in waiting(self._live, self.inbox, Event.from_message):
            if self._seq is not None and event.seq == self._seq + 1 and self._log and not self._asking:
                self._ready.append(event)
                self._heard(event.seq)
            elif not self._asking and (self._seq is None or event.seq > self._seq):
                self._ask_at_s = 0.0
            else:
                self._unheeded = max(self._unheeded, event.seq)

    def _take_page(self) -> None:
        if not (self._asking and self._history.poll(0)):
            return
        self._asking = False
        if answer := self.inbox.read(self._history.recv_multipart()[-1], _parse_page):
            page, events = answer
            self._log = page.log
            self._ready.extend(events)
            self._heard(page.up_to)
            if page.more or self._unheeded > page.up_to:
                self._ask_at_s = 0.0
            self._unheeded = 0
            for gap in page.gaps:
                self._on_gap(gap)

    def _heard(self, seq: int) -> None:
        self._seq = seq
        self._heard_s = time.monotonic()
        self._ask_at_s = self._heard_s + HEARTBEAT_S


def ask_status(endpoint: str, key: str | Path | None = None, timeout_s: float = 2.0) -> Message | None:
    """What `doorward status --json` shows of a running daemon, or None if none answers."""
    with _connect(zmq.REQ, endpoints.history(endpoint), key) as socket:
        asked = socket.poll(int(1000 * timeout_s), zmq.POLLOUT) and send(socket, tagged(Status()))
        return Inbox(_MAX_BYTES).read(socket.recv(), dict) if asked and socket.poll(int(1000 * timeout_s)) else None


def _parse_page(message: Message) -> tuple[Page, list[Event]]:
    page = build(Page, message)
    return page, [Event.from_message(event) for event in page.events]


def _connect(kind: int, endpoint: str, key: str | Path | None) -> Socket:
    context: Context = zmq.Context.instance()
    socket = open_socket(context, kind, _MAX_BYTES)
    socket.ipv6 = "[" in endpoint
    socket.tcp_keepalive, socket.tcp_keepalive_idle, socket.tcp_keepalive_intvl = 1, 10, 5
    if kind == zmq.REQ:
        socket.immediate = True  # no pile of stale questions for a daemon that is away
        socket.req_relaxed = socket.req_correlate = True  # a question may go unanswered, or be answered late
    if key:
        Key.load(Path(key)).secure(socket)
    try:
        socket.connect(endpoint)
    except zmq.ZMQError as error:
        raise UserError(f"cannot connect to {endpoint}: {zmq.strerror(error.errno or 0)}") from None
    return socket
