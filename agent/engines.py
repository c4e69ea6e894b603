"""Choosing and loading an engine. Importing this module loads nothing heavy."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from agent.vision import weights as weight_files
from streams.errors import UserError

if TYPE_CHECKING:
    from agent.identity.engine import Engine

EngineName = Literal["neural", "classic"]


@dataclass(frozen=True)
class EngineSpec:
    name: EngineName
    weights: Path
    trained: Path | None = None
    """A folder written by `doorward train`."""
    provider: str = "cpu"


def choose_engine(wanted: EngineName | Literal["auto"], weights: Path, has_run_neural: bool) -> tuple[EngineName, str]:
    """The engine to run, and a note for the user on why. Downloads the weights if they are wanted and missing."""
    if wanted == "classic":
        return "classic", 'as the settings ask; engine = "neural" names more people'
    try:
        weight_files.fetch(weights)
    except UserError as error:
        cure = f"put {' and '.join(network.name for network in weight_files.NETWORKS)} from OpenCV Zoo in {weights}"
        if wanted == "neural" or has_run_neural:
            raise UserError(f"the neural engine cannot start: {error}; {cure}") from error
        return "classic", f"{error}. For the neural engine, which names more people, {cure}"
    return "neural", 'YuNet and SFace; engine = "classic" needs no weights'


def load_engine(spec: EngineSpec) -> "Engine":
    from agent.identity.engine import Engine

    return Engine.load(spec)
