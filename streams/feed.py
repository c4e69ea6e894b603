"""A worker's end of its readers.

ZeroMQ's queues do not bound delay, so a reader sends a frame only against credit, and each camera has one credit out
at most. No camera can then get ahead of another, and under overload all slow down alike.
"""

import itertools
import random
import time
from dataclasses import dataclass, replace

import zmq

from streams import wire
from streams.frames import Request
from streams.messages import (
    MAX_PART_BYTES,
    Credit,
    Delivery,
    Picture,
    PictureWish,
    Report,
    State,
    Stats,
    identity,
    pack_credit,
    parse_report,
)
from streams.sockets import Context, bind, open_socket

QUEUED_MESSAGES = 8
"""For each reader, at each end. Only pictures can pile up, and they are large."""


@dataclass
class _Account:
    camera: str
    credit: Credit | None = None
    pictures: PictureWish | None = None
    fresh: bool = True
    state: State | None = None


class Feed:
    def __init__(self, context: Context, endpoint: str) -> None:
        self.socket = open_socket(context, zmq.ROUTER, wire.MAX_MESSAGE_BYTES)
        self.socket.rcvhwm = QUEUED_MESSAGES
        self.socket.maxmsgsize = MAX_PART_BYTES
        self.socket.router_handover = True  # a replaced reader takes its predecessor's name
        self.endpoint = bind(self.socket, endpoint)
        self._accounts: dict[bytes, _Account] = {}
        self._inbox = wire.Inbox()
        self._tickets = itertools.count(random.getrandbits(62))  # unlike those of the worker before this one

    @property
    def malformed(self) -> int:
        return self._inbox.malformed

    def ask(self, camera: str, request: Request) -> None:
        """Ask for the camera's next frame, unless that has been done."""
        account = self._account(camera)
        if account.credit is None:
            account.credit = Credit(next(self._tickets), request, False, None)
            self._send_credit(account)

    def want_pictures(self, camera: str, interval_s: float, longest_px: int | None = None) -> None:
        """Have whole pictures sent besides the frames."""
        self._wish(camera, PictureWish(interval_s, longest_px))

    def stop_pictures(self, camera: str) -> None:
        self._wish(camera, None)

    def remove(self, camera: str) -> None:
        self._accounts.pop(identity(camera), None)

    def close(self) -> None:
        self.socket.close()

    def receive(self, timeout_s: float) -> Report | None:
        """The next report, taking the cameras in turn."""
        deadline_s = time.monotonic() + timeout_s
        while self.socket.poll(round(1000 * max(deadline_s - time.monotonic(), 0))):
            sender, header, *parts = self.socket.recv_multipart(copy=False)
            account = self._accounts.get(sender.bytes)
            if account and (report := self._read(account, header.bytes, [part.buffer for part in parts])):
                return report
        return None

    def _read(self, account: _Account, header: bytes, parts: list[memoryview]) -> Report | None:
        if not header:  # ZeroMQ's probe: a reader has just connected
            account.fresh, account.state = True, None
            self._send_credit(account)
            return None
        report = self._inbox.read(header, lambda message: parse_report(account.camera, message, parts))
        if isinstance(report, Delivery):
            account.credit, account.fresh = None, False
        elif isinstance(report, Stats):
            self._renew(account, report)
        elif report and not isinstance(report, Picture):
            if report == account.state:
                return None
            account.state = report
        return report

    def _renew(self, account: _Account, stats: Stats) -> None:
        """Messages keep their order, so a reader with no credit has lost ours, or we have lost its answer."""
        if account.credit and not stats.holds_credit:
            if stats.ticket == account.credit.ticket:
                account.credit, account.fresh = replace(account.credit, ticket=next(self._tickets)), True
            self._send_credit(account)

    def _wish(self, camera: str, wish: PictureWish | None) -> None:
        account = self._account(camera)
        if account.pictures != wish:
            account.pictures = wish
            self._send_credit(account)

    def _account(self, camera: str) -> _Account:
        return self._accounts.setdefault(identity(camera), _Account(camera))

    def _send_credit(self, account: _Account) -> None:
        if account.credit:
            credit = replace(account.credit, fresh=account.fresh, pictures=account.pictures)
            self.socket.send_multipart([identity(account.camera), pack_credit(credit)])
