"""Who may ask what. It stands before every route, so a new one is closed unless it is listed here."""

import base64
import hashlib
import hmac
import re
from pathlib import Path
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from agent.web import access
from agent.web.site import Site

OPEN_PATHS = ("/healthz", "/login")
_SIGN_IN = Path(__file__).with_name("login.html").read_text(encoding="utf-8")
_CLOSED = "default-src 'none'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; connect-src 'self'"
_HEADERS = {
    "content-security-policy": f"{_CLOSED}; script-src 'self'; style-src 'self'; img-src 'self' data: blob:",
    "cache-control": "no-store",  # a face in a browser's cache would outlive `forget`
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
}


def sign_in_page(status: int = 200) -> Response:
    """It carries its own style and script, since no other file is served without the token."""
    policy = f"{_CLOSED}; img-src data:"
    for kind, text in re.findall(r"<(style|script)>(.*?)</\1>", _SIGN_IN, re.DOTALL):
        policy += f"; {kind}-src 'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
    return HTMLResponse(_SIGN_IN, status, {"content-security-policy": policy})


def is_token(site: Site, given: str) -> bool:
    return _same(given.strip(), site.token)


def cookie(site: Site) -> tuple[str, str]:
    """A name and a value. Browsers share cookies among a host's ports, so each installation has its own name."""
    name, value = (hmac.new(site.token.encode(), use, "sha256").hexdigest() for use in (b"name", b"value"))
    return f"doorward-{name[:8]}", value


class Guard:
    def __init__(self, app: ASGIApp, site: Site) -> None:
        self._app, self._site = app, site

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        await (self._refusal(Request(scope)) or self._app)(scope, receive, send_guarded)

    def _refusal(self, request: Request) -> Response | None:
        host = re.fullmatch(r"\[?(.*?)]?(?::\d+)?", request.headers.get("host", "").lower())
        if not (host and access.answers_to(self._site.web, host[1])):
            return _error(400, "Doorward does not answer to this host name: give the address as `url` under [web]")
        if self._is_cross_site(request):
            return _error(403, "this request came from another site; behind a proxy, set `url` under [web]")
        if request.scope["path"] in OPEN_PATHS or self._is_signed_in(request):
            return None
        refusal = sign_in_page(401) if _is_for_page(request) else _error(401, "send the token: Authorization: Bearer …")
        refusal.headers["www-authenticate"] = "Bearer"
        return refusal

    def _is_cross_site(self, request: Request) -> bool:
        """Another port of this host counts too, though a browser sends it our cookie. Links to the page are fine."""
        if origin := request.headers.get("origin"):
            own = (request.headers["host"], urlsplit(self._site.web.url or "").netloc)
            return origin.lower().partition("://")[2] not in {host.lower() for host in own if host}
        if request.headers.get("sec-fetch-site", "none") in ("none", "same-origin"):
            return False
        return not (_is_for_page(request) and request.headers.get("sec-fetch-dest") == "document")

    def _is_signed_in(self, request: Request) -> bool:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        name, value = cookie(self._site)
        return (scheme.lower() == "bearer" and is_token(self._site, given)) or _same(
            request.cookies.get(name, ""), value
        )


def _is_for_page(request: Request) -> bool:
    return request.method == "GET" and request.scope["path"] in ("/", "/login")


def _same(given: str, secret: str) -> bool:
    return given.isascii() and hmac.compare_digest(given, secret)


def _error(status: int, detail: str) -> Response:
    return JSONResponse({"detail": detail}, status)
