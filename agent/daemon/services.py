"""The daemon's side processes. Each is an ordinary subscriber, so none can hold up recognition."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from multiprocessing.process import BaseProcess
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from agent.daemon import processes
from agent.daemon.supervisor import BackOff
from streams.wire import Message

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Service:
    target: str
    """As "module:function", so that only the child imports it. It gets `spec`, the data folder and the last `seq`."""
    spec: Any = field(repr=False)


@dataclass
class _Entry:
    service: Service
    process: BaseProcess | None = None
    back_off: BackOff = field(default_factory=BackOff)


class Services:
    def __init__(self, folder: Path, last_seq: Callable[[], int]) -> None:
        self._folder, self._last_seq = folder, last_seq
        self._entries: dict[str, _Entry] = {}

    def want(self, services: Mapping[str, Service]) -> None:
        """Those that are unchanged are not disturbed."""
        for name, entry in list(self._entries.items()):
            if entry.service != services.get(name):
                del self._entries[name]
                if entry.process:
                    processes.kill(entry.process)
        self._entries = {name: self._entries.get(name) or _Entry(service) for name, service in services.items()}
        self.tick()

    def tick(self) -> None:
        for name, entry in self._entries.items():
            if entry.process and (fate := processes.fate(entry.process)):
                log.error("Starting the %s process again: the last one %s.", name, fate)
                entry.process = None
                entry.back_off.fail()
            if entry.process is None and entry.back_off.over():
                entry.process = processes.start(_serve, (entry.service, self._folder, self._last_seq()))

    def status(self) -> list[Message]:
        return [{"name": name, "pid": entry.process and entry.process.pid} for name, entry in self._entries.items()]

    def close(self) -> None:
        self.want({})


def _serve(launch: tuple[Service, Path, int]) -> None:
    service, folder, seq = launch
    resolve_name(service.target)(service.spec, folder, seq)
