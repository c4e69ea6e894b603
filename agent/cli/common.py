"""Options that commands share, and output in which users' text stays text."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from agent.folder import DataFolder
from agent.text import plain as plain
from streams.errors import UserError

if TYPE_CHECKING:
    from agent.engines import EngineSpec
    from agent.settings import Settings

ConfigOption = Annotated[
    Path | None,
    typer.Option(
        "--config", metavar="FILE", help="The settings. Default: config.toml in the data folder, else in this one."
    ),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else, on standard output.")]


def say(text: str) -> None:
    """A line for a person, which is not the command's result."""
    print(plain(text), file=sys.stderr)


def show(text: str) -> None:
    """A line of the command's result."""
    print(plain(text), flush=True)


def print_json(value: Any) -> None:
    """On one line, in ASCII, which is safe in any terminal and any locale."""
    print(json.dumps(value), flush=True)


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    # Rich's own tables take seconds over ten thousand rows.
    from rich.cells import cell_len

    lines = [list(columns), *([plain("" if cell is None else cell) for cell in row] for row in rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    for line in lines:
        print(
            "  ".join(cell + " " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)).rstrip()
        )


def local_time(timestamp: str | None) -> str | None:
    return timestamp and f"{datetime.fromisoformat(timestamp).astimezone():%Y-%m-%d %H:%M:%S}"


def counted(number: int, one: str, many: str = "") -> str:
    return f"{number} {one if number == 1 else many or one + 's'}"


@contextmanager
def progress(description: str, total: float | None) -> Iterator[Callable[..., None]]:
    """Gives `advance(n=1)`. The bar is on standard error, and only if that is a terminal."""
    if not sys.stderr.isatty():
        yield lambda n=1: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    console = Console(stderr=True, soft_wrap=True, markup=False, emoji=False, highlight=False)
    with Progress(console=console, transient=True, redirect_stdout=sys.stdout.isatty(), refresh_per_second=4) as bar:
        task = bar.add_task(escape(plain(description)), total=total)
        yield lambda n=1: bar.advance(task, n)


def settings_path(config: Path | None) -> Path | None:
    return DataFolder.default().find_settings(config)


def load_settings(config: Path | None) -> "Settings":
    from agent import settings

    return settings.load(settings_path(config))


def engine_spec(config: Path | None, engine: str | None = None) -> "EngineSpec":
    """The engine of the settings, or the one named, saying so if it is not what the user may expect."""
    from agent.engine_choice import choose

    if engine not in (None, "auto", "neural", "classic"):
        raise UserError(f"there is no engine called {engine}: choose neural, classic or auto")
    settings, folder = load_settings(config), DataFolder.default()
    settings = settings.model_copy(update={"engine": engine or settings.engine})
    with folder.open(create=False) as database:
        spec, note = choose(settings, folder, database)
    if (settings.engine, spec.name) == ("auto", "classic"):
        say(f"Using the classic engine: {note}")
    return spec
