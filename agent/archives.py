"""Zip files: all that is held on one person, and a whole installation."""

import json
import os
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from pathlib import Path

from agent.folder import DATABASE, REMADE, SETTINGS, STAGING, DataFolder, private_opener
from store.database import Damaged, Database
from store.events import EventLog
from store.people import People, Person
from store.visits import Visits
from streams.errors import UserError


def describe(person: Person) -> dict[str, object]:
    return {key: value for key, value in asdict(person).items() if key != "revision"} | {"expired": person.expired}


def export(database: Database, person: Person, path: Path) -> None:
    """File names in it are numbers, so that no name or source can become a path."""
    people, visits = People(database), Visits(database)
    with _new_zip(path) as archive:
        portraits = []
        for portrait in people.portraits(person.id):
            archive.writestr(file := f"portraits/{portrait.id}.jpg", portrait.jpeg)
            portraits.append({"id": portrait.id, "added": portrait.added, "source": portrait.source, "file": file})
        for number, template in enumerate(people.templates(person.id).values(), 1):
            archive.writestr(f"templates/{number}.bin", template)
        theirs = visits.search(person_id=person.id)
        for visit in theirs:
            if thumbnail := visits.thumbnail(visit.id):
                archive.writestr(f"thumbnails/{visit.id}.jpg", thumbnail)
        archive.writestr("person.json", _json(describe(person) | {"portraits": portraits}))
        archive.writestr("visits.json", _json([asdict(visit) for visit in theirs]))
        archive.writestr("events.json", _json(EventLog(database, people).about(person.id)))


def back_up(folder: DataFolder, settings: Path | None, path: Path) -> None:
    """Safe beside a running daemon."""
    if not folder.database.exists():
        raise UserError(f"there is nothing to back up in {folder.path}")
    if path.resolve().is_relative_to(folder.path):
        raise UserError("a backup belongs outside the data folder, where `forget` could not reach into it")
    with _new_zip(path) as archive, tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        with folder.open() as database:
            database.copy_to(copy := Path(scratch) / DATABASE)
        archive.write(copy, DATABASE)
        if settings:
            archive.write(settings, SETTINGS)
        for file in sorted(folder.path.rglob("*")):
            inside = file.relative_to(folder.path)
            if file.is_file() and inside.parts[0] not in (*REMADE, SETTINGS) and not file.name.startswith(DATABASE):
                archive.write(file, inside)


def restore(folder: DataFolder, path: Path, replace: bool) -> int:
    """Nothing is touched until the whole backup has been unpacked and checked. Returns how many people it holds."""
    staged = folder.path / STAGING
    with _opened(path) as archive, folder.locked(), ExitStack() as afterwards:
        afterwards.callback(shutil.rmtree, staged, ignore_errors=True)
        if sum(member.file_size for member in archive.infolist()) > shutil.disk_usage(folder.path).free:
            raise UserError(f"there is not enough room in {folder.path} for {path}")
        archive.extractall(staged)
        with Database(staged / DATABASE) as database:
            database.check()
            EventLog(database, People(database)).fork()
            enrolled = len(People(database))
        arrivals = [entry for entry in staged.iterdir() if entry.name not in REMADE]
        if not replace and any((folder.path / entry.name).exists() for entry in arrivals):
            raise UserError(f"{folder.path} already holds an installation; --force replaces it")
        for entry in staged.rglob("*"):
            entry.chmod(0o700 if entry.is_dir() else 0o600)
        # A journal that outlived a crash belongs to the old file, and would be played into the new one.
        (folder.path / f"{DATABASE}-journal").unlink(missing_ok=True)
        for entry in arrivals:
            if entry.is_dir():
                shutil.rmtree(folder.path / entry.name, ignore_errors=True)
            entry.replace(folder.path / entry.name)
        return enrolled


@contextmanager
def _opened(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            if DATABASE not in archive.namelist():
                raise UserError(f"{path} is not a backup that `doorward backup` made")
            if any(member.flag_bits & 1 for member in archive.infolist()):
                raise UserError(f"{path} has a password: unpack it, and zip its contents again without one")
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, Damaged):
        raise UserError(f"{path} is damaged, or is not a backup that `doorward backup` made") from None


@contextmanager
def _new_zip(path: Path) -> Iterator[zipfile.ZipFile]:
    """Private, never over another file, and gone again if it cannot be finished."""
    with open(path, "xb", opener=private_opener) as file:
        try:
            with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
                yield archive
            file.flush()
            os.fsync(file.fileno())
        except BaseException:
            path.unlink()
            raise


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, indent=1)
