"""Two checks for an orchestrator, over HTTP. They tell nothing else, so they need no key.

/live fails when a restart would help. /ready also fails during start-up, and while a hub cannot store events.
"""

import math
import socket
import socketserver
import threading
import time
from contextlib import ExitStack
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import Any

from agent.cluster.protocol import host_and_port
from streams.errors import UserError

PORT = 8714
_STALLED_AFTER_S = 10.0


class Health(ExitStack):
    """With no address, nobody can ask."""

    def __init__(self, address: str | None) -> None:
        super().__init__()
        self._beat_s, self._ready = -math.inf, False
        if address is None:
            return
        host, port = host_and_port(address, PORT)
        try:
            server = self.enter_context(_Server(host, port, self))
        except OSError as error:
            raise UserError(f"cannot answer health checks on {host}:{port}: {error.strerror}") from None
        threading.Thread(target=server.serve_forever, args=(0.2,), daemon=True).start()
        self.callback(server.shutdown)

    def beat(self, ready: bool) -> None:
        """From the main loop, at each tick."""
        self._beat_s, self._ready = time.monotonic(), ready

    def verdict(self, path: str) -> HTTPStatus:
        live = time.monotonic() - self._beat_s < _STALLED_AFTER_S
        checks = {"/live": live, "/ready": live and self._ready}
        if path not in checks:
            return HTTPStatus.NOT_FOUND
        return HTTPStatus.OK if checks[path] else HTTPStatus.SERVICE_UNAVAILABLE


class _Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True

    def __init__(self, host: str, port: int, health: Health) -> None:
        self.health = health
        self.address_family = socket.AF_INET6 if "[" in host else socket.AF_INET
        super().__init__((host.strip("[]"), port), _Check)

    def handle_error(self, *_: Any) -> None:
        """A checker that hangs up early is not worth a traceback."""


class _Check(BaseHTTPRequestHandler):
    server: _Server
    timeout = 5

    def do_GET(self) -> None:
        self.send_response_only(self.server.health.verdict(self.path))
        self.end_headers()

    def log_message(self, *_: Any) -> None:
        pass
