"""Commands that enrol people."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from agent import archives
from agent.cli import common
from agent.cli.common import ConfigOption, JsonOption, counted, print_json, print_table, progress, say, show
from agent.enrolment.verdicts import DOUBT, Verdict
from agent.expiry import parse_expiry
from agent.folder import DataFolder
from store import names
from store.database import Damaged, StoreError, Unavailable
from store.people import People, Terms
from streams.errors import UserError

if TYPE_CHECKING:
    from agent.identity.engine import Engine
    from agent.registrar import Registrar, Registration

Consent = Annotated[str | None, typer.Option(metavar="NOTE", help="How and when they agreed.")]
Expires = Annotated[
    str | None, typer.Option(metavar="WHEN", help="The last day, as 2027-06-30; a span, as 90d or 8h; or never.")
]


def enroll(
    name: Annotated[str, typer.Argument(help="A new name, or an enrolled one to add to.")],
    paths: Annotated[list[Path] | None, typer.Argument(metavar="PATH", help="Photos, folders or clips.")] = None,
    camera: Annotated[str | None, typer.Option(metavar="ID", help="Take them from a camera in the settings.")] = None,
    seconds: Annotated[float, typer.Option(min=1, max=120, help="How long to watch the camera.")] = 10,
    consent: Consent = None,
    expires: Expires = None,
    json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Enrol a person, or change their consent note or expiry."""
    name, terms = names.checked(name), Terms(consent, parse_expiry(expires))
    if paths and camera:
        raise UserError("give either paths or --camera, not both")
    if not paths and not camera:
        _amend(name, terms, json)
        return
    result = (
        _from_camera(name, camera, seconds, terms, config) if camera else _from_paths(name, paths or [], terms, config)
    )
    if json:
        print_json(result.describe(name))
    else:
        print_table(
            ("Source", "Verdict", "Reason"), ((each.source, each.outcome, each.reason) for each in result.verdicts)
        )
    if result.failed:
        why = next((each.reason for each in result.verdicts if each.outcome == "refused"), "there is no photo or clip")
        raise UserError(f'nothing was enrolled for "{name}": {why}')
    if not json:
        show(_summary(name, result))
    _warn_of_look_alikes(name, result)


def import_(
    folder: Annotated[Path, typer.Argument(help="Holds a sub-folder of photos or clips for each person.")],
    consent: Consent = None,
    expires: Expires = None,
    json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Enrol everyone in a folder. A bad file is reported, and the rest goes on."""
    results = import_folder(folder, Terms(consent, parse_expiry(expires)), config)
    if json:
        print_json([result.describe(name) for name, result in results])
    else:
        for name, result in results:
            show(_summary(name, result))
            for verdict in result.verdicts:
                if verdict.outcome != "enrolled" or DOUBT in verdict.reason:
                    show(f"  {verdict.outcome} {verdict.source}: {verdict.reason}")
    for name, result in results:
        _warn_of_look_alikes(name, result)
    if not any(result.person for _, result in results):
        raise UserError(f"nobody could be enrolled from {folder}")


def import_folder(folder: Path, terms: Terms, config: Path | None) -> list[tuple[str, "Registration"]]:
    from agent.enrolment.inputs import people_in

    if not (found := people_in(folder)):
        raise UserError(
            f"{folder} has no sub-folder for each person; for one person, use `doorward enroll NAME FOLDER`"
        )
    from agent.enrolment.enrol import enrol_files
    from agent.registrar import Registration

    results = []
    with _registrar(config) as (engine, registrar), progress("Enrolling", len(found)) as advance:
        for name, path in found:
            try:
                result = registrar.register(names.checked(name), partial(enrol_files, engine, [path]), terms)
            except (Unavailable, Damaged):
                raise
            except (UserError, StoreError) as error:
                result = Registration(None, (Verdict(str(path), "refused", str(error), ()),))
            results.append((name, result))
            advance()
    return results


def _from_paths(name: str, paths: list[Path], terms: Terms, config: Path | None) -> "Registration":
    for path in paths:
        path.stat()  # a mistyped path should not wait for the engine
    from agent.enrolment.enrol import enrol_files

    with _registrar(config) as (engine, registrar), progress("Enrolling", None):
        return registrar.register(name, partial(enrol_files, engine, paths), terms)


def _from_camera(name: str, camera: str, seconds: float, terms: Terms, config: Path | None) -> "Registration":
    from agent.daemon.plan import configured

    plan = configured(common.load_settings(config), common.settings_path(config), camera)
    from agent.enrolment.enrol import enrol_pictures
    from streams.clips import pictures

    with _registrar(config) as (engine, registrar):
        say(f"Stand alone at the camera for {seconds:g} s, and turn your head slowly from side to side.")
        footage = pictures(plan.source, interval_s=0.2, geometry=plan.geometry)
        watched = itertools.takewhile(lambda picture: picture[0] < seconds, footage)
        try:
            with progress("Watching", None):
                return registrar.register(name, partial(enrol_pictures, engine, watched, f"camera {camera}"), terms)
        except UserError as error:
            raise UserError(f"camera {camera}: {error}") from None


def _amend(name: str, terms: Terms, json: bool) -> None:
    if terms == Terms():
        raise UserError("give photos, folders or clips to enrol from, or --camera ID")
    with DataFolder.default().open(create=False) as database:
        person = People(database).set_terms(People(database).named(name).id, terms)
    if json:
        print_json({"name": name, "person": archives.describe(person), "added": 0, "verdicts": [], "look_alikes": []})
    else:
        expires = common.local_time(person.expires) or "never"
        show(f"{person.name}: consent {person.consent or 'not noted'}; expires {expires}.")


@contextmanager
def _registrar(config: Path | None) -> Iterator[tuple["Engine", "Registrar"]]:
    from agent.engines import load_engine
    from agent.registrar import Registrar

    common.load_settings(config)  # a mistake in them must leave no data folder behind
    with DataFolder.default().open() as database:
        engine = load_engine(common.engine_spec(config))
        yield engine, Registrar(engine, database)


def _summary(name: str, result: "Registration") -> str:
    if not result.person:
        return f"{name}: not enrolled, for want of a usable photo."
    expired = " Their enrolment has expired: renew it with --expires." if result.person.expired else ""
    return (
        f"{result.person.name}: {counted(result.added, 'portrait')} added, {result.person.portraits} in all.{expired}"
    )


def _warn_of_look_alikes(name: str, result: "Registration") -> None:
    if result.look_alikes:
        say(f"{name} looks like {', '.join(result.look_alikes)}. If they are one person, keep only one of the names.")
