"""The neural engine's two files: where they come from, and whether the copies at hand are the right ones."""

import hashlib
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from streams.errors import UserError

_TIMEOUT_S = 15


@dataclass(frozen=True)
class Network:
    project: str
    name: str
    size_bytes: int
    sha256: str

    def addresses(self) -> list[str]:
        """`HF_ENDPOINT`, as for Hugging Face's own clients, names a mirror. It is then the only source."""
        mirror = os.environ.get("HF_ENDPOINT", "").rstrip("/")
        hub = f"{mirror or 'https://huggingface.co'}/opencv/{self.project}/resolve/main/{self.name}"
        zoo = f"https://github.com/opencv/opencv_zoo/raw/main/models/{self.project}/{self.name}"
        return [hub] if mirror else [hub, zoo]

    def matches(self, data: bytes) -> bool:
        return hashlib.sha256(data).hexdigest() == self.sha256


YUNET = Network(
    "face_detection_yunet",
    "face_detection_yunet_2023mar_int8bq.onnx",
    122_489,
    "49f000ec501fef24739071fc7e68267d32209045b6822c0c72dce1da25726f10",
)
SFACE = Network(
    "face_recognition_sface",
    "face_recognition_sface_2021dec_int8bq.onnx",
    10_667_852,
    "fb143eea07838aa532d1c95df5f69899974ea0140e1fba05e94204be13ed74ee",
)
NETWORKS = (YUNET, SFACE)


@dataclass(frozen=True)
class WeightFile:
    name: str
    path: Path
    size_bytes: int
    state: Literal["ok", "missing", "damaged"]


def status(folder: Path) -> list[WeightFile]:
    return [WeightFile(net.name, folder / net.name, net.size_bytes, _state(folder, net)) for net in NETWORKS]


def require(folder: Path) -> None:
    for file in status(folder):
        if file.state != "ok":
            raise UserError(f"the neural engine's file {file.path} is {file.state}: `doorward models` can fetch it")


def fetch(folder: Path, progress: Callable[[int], None] | None = None) -> None:
    """Download what is missing or damaged. `progress` is given each block's size in bytes."""
    for network in NETWORKS:
        if _state(folder, network) != "ok":
            data = _download(network, progress or (lambda _: None))
            partial = folder / f"{network.name}.{os.getpid()}.part"
            try:
                folder.mkdir(parents=True, exist_ok=True)
                partial.write_bytes(data)
                partial.replace(folder / network.name)
            except OSError as error:
                raise UserError(f"could not save {network.name} in {folder}: {error.strerror}") from error


def _state(folder: Path, network: Network) -> Literal["ok", "missing", "damaged"]:
    path = folder / network.name
    if not path.is_file():
        return "missing"
    return "ok" if path.stat().st_size == network.size_bytes and network.matches(path.read_bytes()) else "damaged"


def _download(network: Network, progress: Callable[[int], None]) -> bytes:
    from http.client import HTTPException
    from urllib.parse import urlsplit
    from urllib.request import urlopen

    failures = []
    for address in network.addresses():
        data = bytearray()
        try:
            with urlopen(address, timeout=_TIMEOUT_S) as response:
                while len(data) <= network.size_bytes and (block := response.read(1 << 16)):
                    data += block
                    progress(len(block))
        except (OSError, HTTPException) as error:
            failures.append(f"{urlsplit(address).hostname}: {getattr(error, 'reason', error)}")
            continue
        if network.matches(bytes(data)):
            return bytes(data)
        failures.append(f"{urlsplit(address).hostname}: the file's SHA-256 is not the expected one")
    raise UserError(f"could not download {network.name} ({'; '.join(failures)})")
