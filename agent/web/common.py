"""What the routes share."""

from collections.abc import Callable
from typing import Annotated, Any, TypeVar

import anyio
from fastapi import Depends, HTTPException, Path, Request, Response
from pydantic import BaseModel, ConfigDict

from agent.web.errand import Errands
from agent.web.site import Site
from streams.wire import Message

T = TypeVar("T")
WAIT_S = 1.0
JPEG: dict[str, Any] = {"response_class": Response, "responses": {200: {"content": {"image/jpeg": {}}}}}
"""Documents a route that gives a picture."""
RowId = Annotated[int, Path(ge=0, lt=1 << 62)]
_WAITERS = anyio.CapacityLimiter(64)


async def _site(request: Request) -> Any:
    return request.app.state.site


async def _errands(request: Request) -> Any:
    return request.app.state.errands


def _status(site: "TheSite") -> Message:
    return site.status()


TheSite = Annotated[Site, Depends(_site)]
TheErrands = Annotated[Errands, Depends(_errands)]
TheStatus = Annotated[Message, Depends(_status)]


class Form(BaseModel):
    """A request's body. A misspelt field is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True)


def found(value: T | None, what: str) -> T:
    if value is None:
        raise HTTPException(404, f"there is no such {what}")
    return value


def jpeg(data: bytes | None, what: str) -> Response:
    return Response(found(data, what), media_type="image/jpeg")


async def wait_for(receive: Callable[[float], T]) -> T:
    """Streams wait on threads of their own, so that many of them cannot starve the other routes."""
    return await anyio.to_thread.run_sync(receive, WAIT_S, limiter=_WAITERS)
