"""The table of commands, and the one place where a mistake becomes a line and an exit status."""

import io
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from agent.cli import cluster, daemon, enrol, evaluate, events, installation, people, train
from agent.cli.common import say
from store.database import StoreError
from streams.address import redact
from streams.errors import UserError

COMMANDS: dict[str, Callable[..., None]] = {
    "demo": daemon.demo,
    "init": installation.init,
    "enroll": enrol.enroll,
    "import": enrol.import_,
    "people": people.people,
    "rename": people.rename,
    "export": people.export,
    "forget": people.forget,
    "run": daemon.run,
    "replay": daemon.replay,
    "hub": cluster.hub,
    "node": cluster.node,
    "nomad": cluster.nomad,
    "dashboard": installation.dashboard,
    "watch": events.watch,
    "events": events.events,
    "status": events.status,
    "doctor": installation.doctor,
    "models": installation.models,
    "keys": installation.keys,
    "backup": installation.backup,
    "restore": installation.restore,
    "train": train.train,
    "evaluate": evaluate.evaluate,
}

app = typer.Typer(
    rich_markup_mode=None, pretty_exceptions_enable=False, context_settings={"help_option_names": ["--help", "-h"]}
)
for name, command in COMMANDS.items():
    app.command(name, short_help=(command.__doc__ or "").partition(". ")[0].removesuffix(".") + ".")(command)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print("doorward", version("doorward"))
        raise typer.Exit


@app.callback()
def _doorward(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Tells which enrolled person is at which camera. DOORWARD_DATA names the data folder."""


def execute(arguments: list[str]) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for a terminal that cannot show every name
    try:
        status = app(_command_first(arguments) or ["--help"], prog_name="doorward", standalone_mode=False)
    except typer.Abort:
        return _fail("cancelled; nothing was changed", arguments)
    except typer.TyperException as error:
        _fail(f"{error.format_message()} (see --help)", arguments)
        return 2
    except (UserError, StoreError) as error:
        return _fail(str(error), arguments)
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), arguments)
    return int(status or 0)


def _command_first(arguments: list[str]) -> list[str]:
    """`--config FILE` and `--json` may also come before the command."""
    length = 0
    while length < len(arguments) and arguments[length].partition("=")[0] in ("--config", "--json"):
        length += 2 if arguments[length] == "--config" else 1
    return [*arguments[length : length + 1], *arguments[:length], *arguments[length + 1 :]]


def _fail(message: str, arguments: list[str]) -> int:
    """A camera's URL may have been given where something else belongs, such as a path, which loses a slash."""
    for url in (argument for argument in arguments if redact(argument) != argument):
        for spelling in (url, str(Path(url)), repr(url)[1:-1]):
            message = message.replace(spelling, redact(url))
    say(f"doorward: {message}")
    return 1
