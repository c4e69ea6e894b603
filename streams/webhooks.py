"""Posting events to a URL. No message from here shows any part of it, since its path is often the secret."""

import base64
import json
import logging
import threading
from collections.abc import Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from urllib.parse import quote, unquote_to_bytes, urlsplit

from streams.address import spellings
from streams.errors import UserError
from streams.events import Event

log = logging.getLogger(__name__)

RETRY_AFTER_S = (0.5, 2.0, 5.0, 10.0)
_TIMEOUT_S = 5.0


class _Passing(UserError):
    """A failure that may not come again."""


@dataclass(frozen=True)
class Webhook:
    name: str
    url: str = field(repr=False)
    events: tuple[str, ...]
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        try:
            self._connection()
        except (ValueError, HTTPException):
            raise UserError("`url` must look like https://host/path") from None
        if not all(text.isascii() and text.isprintable() for pair in self.headers.items() for text in pair):
            raise UserError("`headers` take only printable ASCII")

    def follow(self, events: Iterable[Event]) -> None:
        """Deliver each in turn, so that they arrive in order."""
        last_failure = None
        for event in events:
            if event.type in self.events and event.is_fresh():
                failure = self._deliver(event)
                if failure and failure != last_failure:
                    log.warning("Webhook %s is missing events, from %d on: %s.", self.name, event.seq, failure)
                last_failure = failure

    def reach(self) -> None:
        """Connect and send nothing, which sets off nothing."""
        self._post(None)

    def _deliver(self, event: Event) -> str | None:
        """Returns why it could not."""
        waits_s = iter(RETRY_AFTER_S)
        while True:
            try:
                self._post(event)
                return None
            except UserError as error:
                if not isinstance(error, _Passing) or (wait_s := next(waits_s, None)) is None:
                    return str(error)
                threading.Event().wait(wait_s)
                if not event.is_fresh():
                    return str(error)

    def _post(self, event: Event | None) -> None:
        """With http.client, which takes no proxy and follows no redirect, so the secrets go only where they should."""
        try:
            with closing(self._connection()) as connection:
                connection.connect()
                if event is None:
                    return
                if not event.is_fresh():
                    raise TimeoutError
                connection.request("POST", self._target(), json.dumps(event.to_message()).encode(), self._headers())
                status = connection.getresponse().status
        except (OSError, HTTPException, ValueError) as error:
            cause = getattr(error, "reason", None) or getattr(error, "strerror", None) or type(error).__name__
            raise _Passing(f"it cannot be reached ({cause})") from None
        if status >= 300:
            raise (_Passing if status >= 500 or status in (408, 429) else UserError)(f"it answered {status}")

    def _connection(self) -> HTTPConnection:
        url = urlsplit(spellings(self.url)[0])
        if url.scheme not in ("http", "https") or not url.hostname:
            raise ValueError
        kind = HTTPSConnection if url.scheme == "https" else HTTPConnection
        return kind(url.hostname, url.port or kind.default_port, timeout=_TIMEOUT_S)

    def _target(self) -> str:
        url = urlsplit(spellings(self.url)[0])
        return quote((url.path or "/") + (f"?{url.query}" if url.query else ""), safe="%/?&=:@+,;!$'()*[]")

    def _headers(self) -> dict[str, str]:
        headers = {"Content-Type": "application/json", "User-Agent": "Doorward"}
        if credentials := urlsplit(spellings(self.url)[0]).netloc.rpartition("@")[0]:
            headers["Authorization"] = f"Basic {base64.b64encode(unquote_to_bytes(credentials)).decode()}"
        return headers | {name.title(): value for name, value in self.headers.items()}
