"""Enrolling from uploads, and from a camera with guidance."""

import re
import shutil
import tempfile
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Form, UploadFile
from fastapi.concurrency import run_in_threadpool
from fastapi.sse import EventSourceResponse, ServerSentEvent
from pydantic import Field

from agent.daemon.previews import TO_ENROL
from agent.web.coach import Coach
from agent.web.common import TheErrands, TheSite, TheStatus, wait_for
from agent.web.live import CameraUp, viewer
from agent.web.people import Enrolled, TermsForm
from store import names
from streams.errors import UserError

MAX_UPLOAD_BYTES = 256 << 20
MAX_FILES = 200
_MOST_PICTURES = 120
_PATIENCE_S = 600.0

router = APIRouter(prefix="/api", tags=["Enrolment"])


@dataclass(frozen=True)
class Verdict:
    source: str
    outcome: Literal["enrolled", "skipped", "refused"]
    reason: str


@dataclass(frozen=True)
class Registration:
    """As `doorward enroll --json` has it. With nothing `added`, `person` is null unless they were enrolled before."""

    name: str
    person: Enrolled | None
    added: int
    verdicts: list[Verdict]
    look_alikes: list[str]


class Uploads(TermsForm):
    name: str = Field(description="A new name, or an enrolled one to add to.")
    files: list[UploadFile] = Field(min_length=1, max_length=MAX_FILES, description="Photos and clips.")


class Sitting(TermsForm):
    name: str
    seconds: float = Field(45, ge=1, le=120, description="The longest to watch for.")


def _sitting(sitting: Sitting) -> Sitting:
    """A mistake is refused before the stream begins, and before anyone has posed."""
    names.checked(sitting.name)
    sitting.terms()
    return sitting


@router.post("/enrolments", response_model=Registration, max_body_size=MAX_UPLOAD_BYTES)
async def enrol_from_files(
    site: TheSite, errands: TheErrands, form: Annotated[Uploads, Form(media_type="multipart/form-data")]
) -> object:
    """There is a verdict for each file, in their order."""
    name, terms = names.checked(form.name), form.terms()
    with tempfile.TemporaryDirectory() as scratch:
        paths = [await run_in_threadpool(_save, file, Path(scratch, str(n))) for n, file in enumerate(form.files)]
        return await errands.run("enrol_uploads", site.engine, site.folder, name, terms, paths, patience_s=_PATIENCE_S)


@router.post("/cameras/{camera}/enrolments", response_class=EventSourceResponse)
async def enrol_from_camera(
    site: TheSite,
    status: TheStatus,
    errands: TheErrands,
    camera: CameraUp,
    sitting: Annotated[Sitting, Depends(_sitting)],
) -> AsyncIterator[ServerSentEvent]:
    """Gives a `guidance` for each picture, then one `result` (a Registration) or `error`. Hanging up cancels it."""
    coach, footage = Coach(), list[tuple[float, bytes]]()
    try:
        await errands.run("prepare", site.engine)
        deadline_s = time.monotonic() + sitting.seconds
        with viewer(status, [camera], TO_ENROL) as watching:
            while coach.hint and time.monotonic() < deadline_s and len(footage) < _MOST_PICTURES:
                for preview in await wait_for(watching.receive):
                    if coach.see(await errands.run("faces_in", site.engine, preview.jpeg), now_s := time.monotonic()):
                        footage.append((now_s, preview.jpeg))
                    yield ServerSentEvent(event="guidance", data={"hint": coach.hint, "poses": coach.covered})
        if not footage:
            raise UserError("nobody stood alone at the camera, close enough and in enough light")
        who = (names.checked(sitting.name), sitting.terms())
        result = await errands.run(
            "enrol_footage", site.engine, site.folder, *who, camera, footage, patience_s=_PATIENCE_S
        )
        yield ServerSentEvent(event="result", data=result)
    except UserError as error:
        yield ServerSentEvent(event="error", data={"detail": str(error)})


def _save(file: UploadFile, folder: Path) -> Path:
    """Under the end of its own name, which tells its kind, less whatever a file system would obey."""
    name = re.sub(r'[\x00-\x1f<>:"/\\|?*]', "_", (file.filename or "").rpartition("/")[2])[-60:].strip(". ")
    folder.mkdir()
    with (path := folder / (name or "upload")).open("wb") as copy:
        shutil.copyfileobj(file.file, copy)
    return path
