"""The daemon's side of the dashboard. It holds the port, and starts the web process when the first request comes.

So a daemon that nobody looks at pays nothing for it, and a web process that dies loses no waiting request.
"""

import errno
import logging
import os
import shutil
import socket
import sys
from collections.abc import Callable
from contextlib import ExitStack
from multiprocessing.process import BaseProcess
from pathlib import Path

from agent.daemon import processes
from agent.daemon.pipeline import Pipeline
from agent.daemon.plan import Plan
from agent.engines import EngineSpec
from agent.folder import FALLBACK_SETTINGS, UPLOADS, DataFolder
from agent.settings import Settings, Web
from agent.web import access
from agent.web.site import Site
from streams.errors import UserError
from streams.wire import Message

log = logging.getLogger(__name__)


class Dashboard(ExitStack):
    """`reload` is called when the page has changed the settings."""

    def __init__(
        self, folder: DataFolder, plan: Plan, engine: EngineSpec, pipeline: Pipeline, reload: Callable[[], None]
    ) -> None:
        super().__init__()
        self._folder, self._pipeline = folder, pipeline
        self._shows_token = plan.throwaway or sys.stderr.isatty()  # a service's log has other readers
        self._site: Site | None = None
        self._process: BaseProcess | None = None
        self.callback(self._stop)
        self._stop()
        web = plan.settings.web.with_environment()
        if not web.enabled:
            return
        try:
            token, certificate = access.token(folder), access.certificate(web, folder)
        except OSError as error:  # a full disk must not stop recognition
            log.error("There is no dashboard in this run: cannot write to %s: %s.", folder.path, error.strerror)
            return
        listener = self.enter_context(_listen(web))
        ear, bell = map(self.enter_context, socket.socketpair())
        file = None if plan.from_arguments else _file_to_edit(plan, folder)
        self._site = Site(folder, web, engine, file, token, certificate, listener, bell)

        def answer_bell() -> None:
            ear.recv(64)
            reload()

        pipeline.listen(ear.fileno(), answer_bell)
        self._await_request(self._site)

    def announce(self) -> None:
        if self._site and self._shows_token:
            log.info("Dashboard: %s", access.sign_in_link(_address(self._site), self._site.token))
        elif self._site:
            log.info("Dashboard: %s (`doorward dashboard` prints a link that signs you in).", _address(self._site))

    def tick(self) -> None:
        if self._site and self._process and (fate := processes.fate(self._process)):
            log.error("The web process %s. The next request starts another.", fate)
            self._stop()
            self._await_request(self._site)

    def status(self) -> Message | None:
        if self._site is None:
            return None
        port = self._site.listener.getsockname()[1]
        return {"url": _address(self._site), "port": port, "pid": self._process and self._process.pid}

    def _await_request(self, site: Site) -> None:
        def start() -> None:
            self._pipeline.ignore(site.listener.fileno())
            self._process = processes.start(_serve, site)

        self._pipeline.listen(site.listener.fileno(), start)

    def _stop(self) -> None:
        if self._process:
            processes.kill(self._process)
            self._process = None
        shutil.rmtree(self._folder.path / UPLOADS, ignore_errors=True)  # out of the reach of `forget`


def _address(site: Site) -> str:
    return access.address(site.web, site.listener.getsockname()[1])


def _file_to_edit(plan: Plan, folder: DataFolder) -> Path:
    """Run from a checkout, the daemon falls back on the example. A camera's password must not go under git."""
    by_chance = plan.file is FALLBACK_SETTINGS and plan.settings == Settings()
    return folder.settings if plan.file is None or by_chance else plan.file.absolute()


def _listen(web: Web) -> socket.socket:
    """A port that is taken is no reason to recognise nobody."""
    family = socket.AF_INET6 if ":" in web.host else socket.AF_INET
    try:
        listener = socket.create_server((web.host, web.port), family=family, dualstack_ipv6=web.host == "::")
    except OSError as error:
        if error.errno != errno.EADDRINUSE or web.port == 0:
            why = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such host"
            raise UserError(f"the dashboard cannot listen on {web.host}:{web.port}: {why}; see [web]") from None
        log.warning("Port %d is in use, so the dashboard takes another. DOORWARD_WEB_PORT chooses one.", web.port)
        return _listen(web.model_copy(update={"port": 0}))
    # Connections inherit this. Without it, each answer's body waits 40 ms for its head to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _serve(site: Site) -> None:
    from agent.web.app import serve

    serve(site)
