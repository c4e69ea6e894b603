"""The web process: its routes, and how a mistake becomes an answer."""

import multiprocessing
import tempfile
from importlib.metadata import version
from typing import Annotated, Any

import uvicorn
from fastapi import APIRouter, Body, Depends, FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from fastapi.security import HTTPBearer

from agent.web import cameras, enrolling, files, guard, health, live, people, visits
from agent.web.common import TheSite
from agent.web.errand import Errands
from agent.web.site import DaemonAway, Site
from store.database import Damaged, StoreError, Unavailable
from streams.errors import UserError

MAX_BODY_BYTES = 1 << 20
"""But for uploads."""
_COOKIE_LIFE_S = 90 * 86_400
_STATUSES = {UserError: 400, StoreError: 400, DaemonAway: 503, Unavailable: 503, Damaged: 500, OSError: 500}

_door = APIRouter(tags=["Signing in"])


@_door.get("/", include_in_schema=False)
async def page() -> Response:
    return HTMLResponse(files.PAGE)


@_door.get("/login", include_in_schema=False)
async def sign_in_page() -> Response:
    return guard.sign_in_page()


@_door.post("/login", status_code=204)
async def sign_in(site: TheSite, token: Annotated[str, Body(embed=True)], request: Request, response: Response) -> None:
    """Trade the token for a cookie. Programs need not: they send the token with each request."""
    if not guard.is_token(site, token):
        raise HTTPException(401, "that is not this installation's token")
    secure = request.headers.get("origin", request.url.scheme).startswith("https")
    response.set_cookie(*guard.cookie(site), max_age=_COOKIE_LIFE_S, secure=secure, httponly=True, samesite="lax")


@_door.post("/logout", status_code=204)
async def sign_out(site: TheSite, response: Response) -> None:
    response.delete_cookie(guard.cookie(site)[0])


def create_app(site: Site) -> FastAPI:
    app = FastAPI(
        title="Doorward",
        version=version("doorward"),
        summary="Which enrolled person is at which camera.",
        docs_url=None,  # both viewers would load scripts from elsewhere
        redoc_url=None,
        redirect_slashes=False,
        max_body_size=MAX_BODY_BYTES,
        generate_unique_id_function=lambda route: route.name,
        telemetry={"auto_configure": False, "tracing": False, "metrics": False, "logs": False},
    )
    app.state.site, app.state.errands = site, Errands()
    app.include_router(_door)
    app.include_router(health.open_router)
    documented = [Depends(HTTPBearer(auto_error=False))]  # the guard does the checking
    for module in (live, visits, people, enrolling, cameras, health):
        app.include_router(module.router, dependencies=documented)
    app.mount(f"/{files.ADDRESS}", files.KeptFiles(directory=files.FOLDER))
    for kind, status in _STATUSES.items():
        app.add_exception_handler(kind, _explainer(status))
    app.add_exception_handler(RequestValidationError, _explain_invalid)
    app.add_middleware(guard.Guard, site=site)
    return app


def serve(site: Site) -> None:
    multiprocessing.current_process().daemon = False  # or it could have no child for its errands
    site.uploads.mkdir(0o700, exist_ok=True)
    tempfile.tempdir = str(site.uploads)  # photos and exports stay in the private folder
    certificate, key = site.certificate or (None, None)
    config = uvicorn.Config(
        create_app(site),
        ssl_certfile=certificate,
        ssl_keyfile=key,
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        lifespan="off",
        ws="none",
        timeout_graceful_shutdown=0,
    )
    uvicorn.Server(config).run([site.listener])


def _explainer(status: int) -> Any:
    return lambda _, error: JSONResponse({"detail": getattr(error, "strerror", None) or str(error)}, status)


def _explain_invalid(_: Request, error: Any) -> Response:
    """FastAPI's own answer repeats the input, which may hold a camera's password."""
    problem = error.errors()[0]
    return JSONResponse({"detail": f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}"}, 422)
