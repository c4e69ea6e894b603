"""Model files: named plain arrays and a format number, never pickles."""

import zlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar
from zipfile import BadZipFile

import numpy as np

from agent.arrays import Floats
from streams.errors import UserError

Model = TypeVar("Model")


def save_arrays(path: Path, version: int, arrays: Mapping[str, Any]) -> None:
    with path.open("wb") as file:
        np.savez_compressed(file, format=version, **arrays)


def load_arrays(path: Path, version: int, build: Callable[..., Model], what: str, remedy: str) -> Model:
    """Call `build` with the file's arrays by name. It raises ValueError if they do not fit together."""
    try:
        with path.open("rb") as file, np.load(file) as stored:
            if stored["format"] != version:
                raise ValueError(f"its format is {stored['format']}, not {version}")
            arrays: dict[str, Floats] = {name: stored[name].astype(np.float32) for name in stored if name != "format"}
        if not all(np.isfinite(array).all() for array in arrays.values()):
            raise ValueError("some of its numbers are not finite")
        return build(**arrays)
    except (OSError, ValueError, KeyError, TypeError, EOFError, BadZipFile, zlib.error) as error:
        raise UserError(f"{path} is not {what} ({error}); {remedy}") from error
