"""People: who is enrolled, their portraits, and renaming, exporting and forgetting them."""

import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Depends, Response
from pydantic import Field

from agent import archives
from agent.expiry import parse_expiry
from agent.web.coach import Pose
from agent.web.common import JPEG, Form, RowId, TheErrands, TheSite, found, jpeg
from store import people as stored
from store.people import People, Terms

router = APIRouter(prefix="/api", tags=["People"])


@dataclass(frozen=True)
class Enrolled:
    """As `doorward people --json` has them."""

    id: str
    name: str
    enrolled: str
    consent: str | None
    expires: str | None
    expired: bool
    portraits: int


@dataclass(frozen=True)
class Portrait:
    id: int
    added: str
    source: str


@dataclass(frozen=True)
class Review:
    poses: dict[int, Pose]
    look_alikes: tuple[str, ...]


class TermsForm(Form):
    consent: str | None = Field(None, description="How and when they agreed. An empty one clears it.")
    expires: str | None = Field(None, description="The last day, as 2027-06-30; a span, as 90d; or never.")

    def terms(self) -> Terms:
        return Terms(self.consent, parse_expiry(self.expires or None))


class PersonChange(TermsForm):
    name: str | None = None


def _person(site: TheSite, person_id: str) -> stored.Person:
    with site.folder.open() as database:
        return found(People(database).get(person_id), "person")


ThePerson = Annotated[stored.Person, Depends(_person)]


@router.get("/people", response_model=list[Enrolled])
def list_people(site: TheSite) -> object:
    with site.folder.open() as database:
        return [archives.describe(person) for person in People(database).everyone()]


@router.get("/people/{person_id}", response_model=Enrolled)
def get_person(person: ThePerson) -> object:
    return archives.describe(person)


@router.patch("/people/{person_id}", response_model=Enrolled)
def change_person(site: TheSite, person: ThePerson, change: PersonChange) -> object:
    """What is left out stays as it is."""
    with site.folder.open() as database, database.transaction():
        if change.name is not None:
            People(database).rename(person.id, change.name)
        return archives.describe(People(database).set_terms(person.id, change.terms()))


@router.delete("/people/{person_id}", status_code=204)
def forget_person(site: TheSite, person: ThePerson) -> None:
    """Erase them, with their portraits, visits, thumbnails and events."""
    with site.folder.open() as database:
        People(database).forget(person.id)


@router.get(
    "/people/{person_id}/export", response_class=Response, responses={200: {"content": {"application/zip": {}}}}
)
def export_person(site: TheSite, person: ThePerson) -> Response:
    """All that is held on them."""
    with site.folder.open() as database, tempfile.TemporaryDirectory() as scratch:
        archives.export(database, person, path := Path(scratch) / f"doorward-{person.id}.zip")
        headers = {"content-disposition": f'attachment; filename="{path.name}"'}
        return Response(path.read_bytes(), media_type="application/zip", headers=headers)


@router.get("/people/{person_id}/picture", **JPEG)
def get_first_portrait(site: TheSite, person: ThePerson) -> Response:
    with site.folder.open() as database:
        first = found(next(iter(People(database).portrait_ids(person.id)), None), "portrait")
    return get_portrait(site, first)


@router.get("/people/{person_id}/portraits")
def list_portraits(site: TheSite, person: ThePerson) -> list[Portrait]:
    with site.folder.open() as database:
        return [Portrait(each.id, each.added, each.source) for each in People(database).portraits(person.id)]


@router.get("/people/{person_id}/review")
async def review_person(site: TheSite, errands: TheErrands, person: ThePerson) -> Review:
    """Which way the face in each portrait is turned, and the names of those who look like them. Loads the engine."""
    faces, look_alikes = await errands.run("review", site.engine, site.folder, person.id)
    return Review({portrait_id: face.pose for portrait_id, face in faces.items()}, look_alikes)


@router.get("/portraits/{portrait_id}", **JPEG)
def get_portrait(site: TheSite, portrait_id: RowId) -> Response:
    with site.folder.open() as database:
        return jpeg(found(People(database).portrait(portrait_id), "portrait").jpeg, "portrait")


@router.delete("/portraits/{portrait_id}", status_code=204)
def remove_portrait(site: TheSite, portrait_id: RowId) -> None:
    """A person's last one cannot be removed."""
    with site.folder.open() as database:
        People(database).remove_portrait(found(People(database).portrait(portrait_id), "portrait").id)
