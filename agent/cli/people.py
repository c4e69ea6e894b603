"""Commands on who is enrolled. They all take `--config`, though only `forget` has a use for the settings."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from agent import archives
from agent.cli import common
from agent.cli.common import ConfigOption, JsonOption, counted, local_time, plain, print_json, print_table, say, show
from agent.folder import DataFolder
from store.people import People
from streams.errors import UserError

Name = Annotated[str, typer.Argument(metavar="NAME", help="A name, in any case, or an id.")]


def people(json: JsonOption = False, config: ConfigOption = None) -> None:
    """List who is enrolled."""
    with DataFolder.default().open(create=False) as database:
        everyone = People(database).everyone()
    if json:
        print_json([archives.describe(person) for person in everyone])
    elif not everyone:
        say("Nobody is enrolled. Start with `doorward enroll NAME PHOTO...` or `doorward import FOLDER`.")
    else:
        rows = []
        for person in everyone:
            expires = "expired" if person.expired else local_time(person.expires)
            rows.append(
                (person.name, person.id, person.portraits, local_time(person.enrolled), expires, person.consent)
            )
        print_table(("Name", "Id", "Portraits", "Enrolled", "Expires", "Consent"), rows)


def rename(
    name: Name, new_name: Annotated[str, typer.Argument()], json: JsonOption = False, config: ConfigOption = None
) -> None:
    """Change a person's name, in past events too."""
    with DataFolder.default().open(create=False) as database:
        gallery = People(database)
        person = gallery.named(name)
        gallery.rename(person.id, new_name)
        renamed = gallery.named(new_name)
    if json:
        print_json(archives.describe(renamed))
    else:
        show(f"{person.name} is now {renamed.name}.")


def export(
    name: Name,
    file: Annotated[Path | None, typer.Argument(help="The zip file to write. Default: doorward-ID.zip.")] = None,
    json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Write everything that is held on one person to a zip file."""
    with DataFolder.default().open(create=False) as database:
        person = People(database).named(name)
        place = file or Path()
        path = place / f"doorward-{person.id}.zip" if place.is_dir() else place
        archives.export(database, person, path)
    if json:
        print_json({"file": str(path)})
    else:
        show(f"Wrote all that is held on {person.name} to {path}.")


def forget(
    name: Name,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
    json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Erase a person, with their portraits, visits, thumbnails and events."""
    with DataFolder.default().open(create=False) as database:
        person = People(database).named(name)
        if not yes:
            if not sys.stdin.isatty():
                raise UserError("forgetting cannot be undone, and there is no terminal to ask on: add --yes")
            question = f"Erase {person.name}, with {counted(person.portraits, 'portrait')} and all their visits?"
            typer.confirm(plain(question), abort=True, err=True)
        People(database).forget(person.id)
    if not DataFolder.default().is_locked():
        _clear_broker(person.id, config)
    if json:
        print_json({"forgotten": person.id})
    else:
        show(f"Forgot {person.name}.")


def _clear_broker(person_id: str, config: Path | None) -> None:
    """A running daemon does this by itself."""
    try:
        if mqtt := common.load_settings(config).mqtt:
            from agent.daemon.bridge import clear_person
            from agent.daemon.integrations import mqtt_spec

            clear_person(mqtt_spec(mqtt), person_id)
    except UserError as error:
        say(f"What an MQTT broker retains of them goes when the daemon next connects to it. Just now: {error}")
