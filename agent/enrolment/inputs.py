"""Finding people and their files in folders as other programs leave them. Light to import."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from streams.errors import UserError

_SYSTEM_FOLDERS = {"__macosx", "@eadir", "$recycle.bin", "system volume information", "lost+found"}
_FRIGATE_ATTEMPTS = "train"  # everyone whom Frigate has lately seen, strangers included


def is_hidden(path: Path) -> bool:
    return (path.name.startswith(".") and path.name != "..") or path.name.lower() in _SYSTEM_FOLDERS


def people_in(folder: Path) -> list[tuple[str, Path]]:
    """The name and folder of each person in a folder that has a sub-folder for each."""
    return [
        (path.name, path)
        for path in _entries(folder)
        if path.is_dir() and not is_hidden(path) and path.name != _FRIGATE_ATTEMPTS
    ]


def files_in(paths: Sequence[Path]) -> Iterator[Path]:
    """The paths, each folder replaced by all that is under it. An empty or unreadable one stands for itself."""
    visited: set[Path] = set()
    waiting = list(reversed(paths))
    while waiting:
        path = waiting.pop()
        if path.is_dir() and path.resolve() in visited:  # links can form a loop
            continue
        visited.add(path.resolve())
        try:
            entries = _entries(path) if path.is_dir() else []
        except UserError:
            entries = []
        waiting += [entry for entry in reversed(entries) if not (entry.is_dir() and is_hidden(entry))]
        if not entries:
            yield path


def _entries(folder: Path) -> list[Path]:
    try:
        return sorted(folder.iterdir())
    except OSError as error:
        raise UserError(f"cannot read the folder {folder}: {error.strerror}") from None
