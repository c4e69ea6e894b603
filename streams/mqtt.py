"""A connection to an MQTT broker that keeps the broker's retained topics equal to a table.

Everything goes at QoS 0, because paho would keep the rest through an outage and deliver it however late.
Instead, each new connection reads what the broker retains, and puts right whatever differs.
"""

import secrets
import select
import ssl
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from streams.errors import UserError

if TYPE_CHECKING:
    from paho.mqtt.client import MQTTMessage

ONLINE, OFFLINE = b"online", b"offline"
_KEEPALIVE_S = 15
_PATIENCE_S = 5.0


@dataclass(frozen=True)
class Address:
    host: str
    port: int
    username: str | None = field(default=None, repr=False)
    password: str | None = field(default=None, repr=False)
    tls: bool = False
    ca_file: Path | None = None

    def __str__(self) -> str:
        return f"the broker {self.host}:{self.port}"

    def tls_context(self) -> ssl.SSLContext:
        try:
            return ssl.create_default_context(cafile=self.ca_file)
        except OSError as error:
            raise UserError(f"cannot use {self.ca_file} as `mqtt.ca_file`: {error.strerror}") from None


class Connection:
    """Subscribes to `filters`. `will` is the topic that the broker sets to offline once this connection is lost."""

    def __init__(self, address: Address, filters: Sequence[str], will: str | None = None) -> None:
        from paho.mqtt.client import Client
        from paho.mqtt.enums import CallbackAPIVersion

        self.address = address
        self.connected = False
        self.held: dict[str, bytes] = {}
        """Those of our topics that the broker is known to retain."""
        self._filters = filters
        self._refusal: str | None = None
        self._heard: list[MQTTMessage] = []
        # By taking the same id, a new connection ends a dead one, whose will would otherwise come after it.
        self._client = Client(CallbackAPIVersion.VERSION2, will or f"doorward-{secrets.token_hex(6)}")
        self._client.connect_timeout = _PATIENCE_S
        self._client.on_connect = self._on_connect
        self._client.on_message = lambda _client, _data, message: self._heard.append(message)
        if address.username is not None:
            self._client.username_pw_set(address.username, address.password)
        if address.tls:
            self._client.tls_set_context(address.tls_context())
        if will:
            self._client.will_set(will, OFFLINE, retain=True)

    def connect(self) -> None:
        """Or raise an error that says what to mend."""
        self.held, self._refusal = {}, None
        try:
            self._client.connect(self.address.host, self.address.port, _KEEPALIVE_S)
        except ssl.SSLCertVerificationError as error:
            cure = "set `mqtt.ca_file` to its authority's certificate, and `mqtt.host` to the name in its own"
            raise UserError(f"{self.address} is not trusted ({error.verify_message}): {cure}") from None
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", None) or type(error).__name__
            cure = "check that it is running, and `host`, `port` and `tls` under [mqtt]"
            raise UserError(f"cannot reach {self.address} ({cause}): {cure}") from None
        deadline_s = time.monotonic() + _PATIENCE_S
        while not self.connected and time.monotonic() < deadline_s and not self._client.loop(0.1):
            pass
        if self._refusal:
            raise UserError(f"{self.address} refused us ({self._refusal}): check `mqtt.username` and `mqtt.password`")
        if not self.connected:
            raise UserError(f"{self.address} did not answer in MQTT: check `mqtt.port` and `mqtt.tls`")
        for each in self._filters:
            self._client.subscribe(each)

    def turn(self, timeout_s: float = 0.0) -> list["MQTTMessage"]:
        """Do the network's work until the broker has been quiet for this long, and return what has come."""
        busy = True
        while self.connected and busy and (line := self._client.socket()):
            buffered = isinstance(line, ssl.SSLSocket) and line.pending()
            busy = bool(buffered or select.select([line], [], [], timeout_s)[0])
            self.connected = not self._client.loop(0)
        self.connected &= self._client.socket() is not None
        heard, self._heard = self._heard, []
        return heard

    def publish(self, topic: str, payload: bytes) -> None:
        self._client.publish(topic, payload)

    def retain(self, wanted: Mapping[str, bytes]) -> None:
        """Make these the only ones. An empty payload is how a retained topic is deleted."""
        for topic in sorted(self.held.keys() - wanted.keys()):
            self._client.publish(topic, b"", retain=True)
        for topic, payload in wanted.items():
            if self.held.get(topic) != payload:
                self._client.publish(topic, payload, retain=True)
        self.held = dict(wanted)

    def close(self) -> None:
        """Cleanly, so with no will. Unread answers would reset the connection, and lose what was sent last."""
        self.turn(0.2)
        self._client.disconnect()

    def _on_connect(self, _client: Any, _data: Any, _flags: Any, reason: Any, _properties: Any) -> None:
        self.connected = not reason.is_failure
        self._refusal = None if self.connected else str(reason).lower()


@contextmanager
def connected(address: Address, filters: Sequence[str] = ()) -> Iterator[Connection]:
    with closing(Connection(address, filters)) as connection:
        connection.connect()
        yield connection
