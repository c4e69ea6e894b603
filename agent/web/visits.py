"""Visits: the timeline, one visit's grounds, and correcting it."""

import csv
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Query, Response
from fastapi.responses import StreamingResponse

from agent.text import spreadsheet_text
from agent.web.common import JPEG, RowId, TheSite, jpeg
from agent.web.site import Site
from store import visits as stored
from store.database import Database, StoreError, timestamp
from store.events import EventLog
from store.people import People
from streams.errors import UserError
from streams.events import Evidence, Person

_CSV_COLUMNS = ("id", "started", "ended", "camera", "outcome", "name", "probability", "faces", "gsim", "withdrawn")
_CSV_PAGE = 1000  # a read holds up the hub's writes, so none may be long

router = APIRouter(prefix="/api", tags=["Visits"])


@dataclass(frozen=True)
class Visit:
    id: int
    camera: str
    track: str
    started: str
    ended: str | None
    outcome: str
    person: Person | None
    probability: float | None
    evidence: Evidence
    withdrawn: str | None
    has_thumbnail: bool


@dataclass(frozen=True)
class VisitPage:
    visits: list[Visit]
    next: str | None


@dataclass(frozen=True)
class VisitDetail:
    visit: Visit
    closest_portrait: int | None
    events: list[dict[str, Any]]


def _filters(
    person: Annotated[str | None, Query(description="An id.")] = None,
    camera: str | None = None,
    outcome: Annotated[str | None, Query(pattern="^(identified|unknown|unsure)$")] = None,
    since: Annotated[datetime | None, Query(description="Without a zone, it is in the daemon's.")] = None,
    before: datetime | None = None,
) -> dict[str, Any]:
    try:
        times = {"since": since and timestamp(since), "before": before and timestamp(before)}
    except (ValueError, OverflowError):
        raise UserError("that date is out of range") from None
    return {"person_id": person, "camera": camera, "outcome": outcome, **times}


Filters = Annotated[dict[str, Any], Depends(_filters)]


@router.get("/visits")
def list_visits(
    site: TheSite,
    filters: Filters,
    page: Annotated[str | None, Query(pattern=r"^[^_]+_[0-9]{1,18}$", description="The last page's `next`.")] = None,
    limit: Annotated[int, Query(ge=1, le=500)] = 50,
) -> VisitPage:
    """The newest first."""
    return _page(site, filters, page, limit)


@router.get("/visits.csv", response_class=StreamingResponse, responses={200: {"content": {"text/csv": {}}}})
def export_visits(site: TheSite, filters: Filters) -> Response:
    headers = {"content-disposition": 'attachment; filename="doorward-visits.csv"'}
    return StreamingResponse(_csv(site, filters), media_type="text/csv", headers=headers)


@router.get("/visits/{visit_id}")
def get_visit(site: TheSite, visit_id: RowId) -> VisitDetail:
    """With its events, and the id of the enrolled portrait that it was closest to, if that is still there."""
    with site.folder.open() as database, database.transaction(write=False):
        visit, people = _find(database, visit_id), People(database)
        closest = visit.portrait_id if visit.portrait_id and people.portrait(visit.portrait_id) else None
        return VisitDetail(_describe(database, [visit])[0], closest, EventLog(database, people).of_visit(visit_id))


@router.get("/visits/{visit_id}/thumbnail", **JPEG)
def get_thumbnail(site: TheSite, visit_id: RowId) -> Response:
    with site.folder.open() as database:
        return jpeg(stored.Visits(database).thumbnail(visit_id), "thumbnail")


@router.post("/visits/{visit_id}/correction", status_code=204)
def correct_visit(site: TheSite, visit_id: RowId) -> None:
    """That was not them: take the name out of the visit and its events, and delete its thumbnail."""
    with site.folder.open() as database:
        stored.Visits(database).correct(_find(database, visit_id).id)


def _find(database: Database, visit_id: int) -> stored.Visit:
    try:
        return stored.Visits(database).get(visit_id)
    except StoreError as error:
        if type(error) is StoreError:
            raise HTTPException(404, str(error)) from None
        raise


def _page(site: Site, filters: dict[str, Any], page: str | None, limit: int) -> VisitPage:
    started, _, visit_id = (page or "").partition("_")
    with site.folder.open() as database, database.transaction(write=False):
        following = (started, int(visit_id)) if page else None
        rows = stored.Visits(database).search(**filters, following=following, limit=limit + 1)
        visits = _describe(database, rows[:limit])
    return VisitPage(visits, f"{visits[-1].started}_{visits[-1].id}" if len(rows) > limit else None)


def _describe(database: Database, visits: Sequence[stored.Visit]) -> list[Visit]:
    names = People(database).names({visit.person_id for visit in visits if visit.person_id})
    people = {person_id: Person(person_id, name) for person_id, name in names.items()}
    pictured = stored.Visits(database).with_thumbnails(visit.id for visit in visits)
    return [
        Visit(
            *(visit.id, visit.camera, visit.track, visit.started, visit.ended),
            # An open visit keeps its verdict in the store until subscribers have been told of its retraction.
            outcome="unsure"
            if visit.withdrawn and visit.outcome == "identified" and not visit.person_id
            else visit.outcome,
            person=people.get(visit.person_id or ""),
            probability=None if visit.withdrawn and not visit.person_id else visit.details["probability"],
            evidence=Evidence(**visit.details["evidence"]),
            withdrawn=visit.withdrawn,
            has_thumbnail=visit.id in pictured,
        )
        for visit in visits
    ]


def _csv(site: Site, filters: dict[str, Any]) -> Iterator[str]:
    yield "\N{BYTE ORDER MARK}" + ",".join(_CSV_COLUMNS) + "\r\n"  # without the mark, Excel garbles accents
    page = VisitPage([], "")
    while page.next is not None:
        page, text = _page(site, filters, page.next, _CSV_PAGE), io.StringIO()
        for visit in page.visits:
            cells = vars(visit) | vars(visit.evidence) | {"name": visit.person and visit.person.name}
            csv.writer(text).writerow(spreadsheet_text(cells[column]) for column in _CSV_COLUMNS)
        yield text.getvalue()
