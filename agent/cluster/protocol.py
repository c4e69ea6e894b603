"""What a node and its hub say to each other, beside what the node passes on for its workers.

A message is a route and a map. The route is a worker's address, a preview's topic, or empty for the node itself.
As between a worker and the hub, the node speaks first and repeats itself.
"""

import re
from dataclasses import dataclass
from typing import Literal

from agent.daemon.plan import CameraPlan
from agent.daemon.protocol import CameraHealth
from streams.errors import UserError

PORT = 8713
OWN_ROUTE = b""
SILENT_AFTER_S = 10.0
"""The hub then calls a node's cameras down, and gives them to any other node that asks."""


@dataclass(frozen=True)
class WorkerHealth:
    origin: str
    ready: bool
    held_events: int
    lost_events: int
    malformed: int


@dataclass(frozen=True)
class Report:
    name: str
    asked: tuple[str, ...]
    """The cameras that it offers to run."""
    ready: bool = False
    workers: tuple[WorkerHealth, ...] = ()
    cameras: tuple[CameraHealth, ...] = ()
    """Of those that it runs. Here the `key` is the camera's name."""
    clock_s: float = 0.0
    """Its wall clock, which dates its events."""
    leaving: bool = False


@dataclass(frozen=True)
class Brief:
    """All of a node's settings, so that the hub's file is the only one."""

    engine: Literal["neural", "classic"]
    trained: str | None
    provider: str
    workers: int
    cut_off_s: float
    cameras: tuple[CameraPlan, ...] = ()
    unknown: tuple[str, ...] = ()
    """What it asked for that is not in the settings."""
    topics: tuple[bytes, ...] = ()
    """The previews that someone is waiting for."""


def host_and_port(address: str, default_port: int = PORT) -> tuple[str, int]:
    """From HOST, HOST:PORT or tcp://HOST:PORT. An IPv6 host keeps its brackets."""
    found = re.fullmatch(r"(?:tcp://)?(\w[\w.-]*|\[[0-9a-f:.]+])(?::(\d{1,5}))?/?", address.strip().lower(), re.ASCII)
    if not (found and 0 < (port := int(found[2] or default_port)) < 1 << 16):
        raise UserError(f"an address must look like 192.168.1.10:{default_port}")
    return "127.0.0.1" if found[1] == "localhost" else found[1], port


def endpoint(address: str) -> str:
    return "tcp://{}:{}".format(*host_and_port(address))
