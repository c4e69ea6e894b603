"""The daemon: the pipeline on live cameras, with its events stored and published."""

import logging
import os
import time
from collections.abc import Callable
from contextlib import ExitStack

from agent.daemon import systemd
from agent.daemon.dashboard import Dashboard
from agent.daemon.hub import Hub
from agent.daemon.loop import Signals
from agent.daemon.pipeline import Crew, Pipeline
from agent.daemon.plan import Plan
from agent.daemon.processes import WorkerSpec
from agent.daemon.services import Service, Services
from agent.daemon.supervisor import Supervisor
from agent.engine_choice import choose
from agent.folder import DataFolder
from store.database import Database
from store.people import People
from streams import endpoints
from streams.errors import UserError
from streams.keys import Keyring
from streams.publisher import Publisher
from streams.sockets import Context, sockets_in
from streams.wire import Message

log = logging.getLogger(__name__)

_STOP_S = 1.5
_LOCK_WAIT_S = 0.25  # short, since the hub tries again, and has other work meanwhile
_CHECK_S = 0.5
_CALM_S = 30.0  # without overload, before the log says that it is over
_NEED_RESTART = ("engine", "provider", "models", "trained", "endpoints", "web", "cluster")


class Daemon(ExitStack):
    """`make_plan` is called again at each SIGHUP. `on_event` sees each event as it is published."""

    def __init__(self, folder: DataFolder, make_plan: Callable[[], Plan], on_event: Callable[[Message], None]) -> None:
        super().__init__()
        self._folder, self._make_plan, self._on_event = folder, make_plan, on_event
        self._plan = make_plan()
        self._wanted_services = _services(self._plan)
        self._began_s = time.monotonic()
        self._overloaded_s: float | None = None

    def run(self, until_ended: bool = False) -> None:
        """Until SIGTERM or Ctrl-C, or with `until_ended` until every camera was a recording that is over."""
        with self:
            self._open()
            announced = False
            while not (self._signals.stop or (until_ended and self._all_ended())):
                if self._pipeline.turn():
                    self._tick()
                if self._crew.has_been_ready and not announced:
                    announced = True
                    self._announce()
                if self._signals.reload:
                    self._signals.reload = False
                    self._reload()
            systemd.notify("STOPPING=1")
            self._pipeline.stop(_STOP_S)

    def status(self) -> Message:
        parts = self._crew.status()
        inboxes = (self._crew.inbox, self._publisher.inbox)
        elsewhere = sum(part["malformed"] for part in (*parts["workers"], *parts["cameras"]))
        return {
            "running": True,
            "pid": os.getpid(),
            "ready": self._crew.has_been_ready,
            "uptime_s": round(time.monotonic() - self._began_s, 1),
            "engine": self._engine.name,
            "engine_note": self._note,
            "seq": self._hub.published_to,
            "trouble": self._hub.trouble,
            "overloaded": any(camera["overloaded"] for camera in parts["cameras"]),
            "malformed": sum(inbox.malformed for inbox in inboxes) + elsewhere,
            "dashboard": self._dashboard.status(),
            "services": self._services.status(),
            **parts,
        }

    def _open(self) -> None:
        path, settings = self._folder.path, self._plan.settings
        self.enter_context(self._folder.locked())
        database = self.enter_context(self._folder.open())
        self._enrolled = len(People(database))
        self._engine, self._note = choose(settings, self._folder, database)
        self._signals = self.enter_context(Signals())
        context = self.enter_context(sockets_in(path))
        self._publisher = Publisher(context)
        self.callback(self._publisher.close)
        for endpoint in dict.fromkeys(filter(None, (endpoints.local_events(path), settings.endpoints.events))):
            self._publisher.listen(endpoint, Keyring(path))
        self._hub = Hub(database, database, self._publish)
        self._crew = self._make_crew(context, database)
        self.callback(self._crew.close)
        self._crew.want(self._plan.cameras, self._plan.workers())
        self._services = Services(path, lambda: self._hub.published_to)
        self.callback(self._services.close)
        self._services.want(self._wanted_services)
        database.check(_CHECK_S)  # while the workers load
        database.wait_at_most(_LOCK_WAIT_S)
        self._pipeline = Pipeline(self._hub, self._crew, self._signals)
        self._pipeline.listen(self._publisher.questions, lambda: self._publisher.answer(self._hub.page, self.status))
        self._dashboard = self.enter_context(
            Dashboard(self._folder, self._plan, self._engine, self._pipeline, self._reload)
        )

    def _make_crew(self, context: Context, database: Database) -> Crew:
        return Supervisor(context, self._folder.path, WorkerSpec(self._engine))

    def _tick(self) -> None:
        self._hub.tidy(self._plan.lifetimes)
        self._note_overload()
        self._services.tick()
        self._dashboard.tick()
        systemd.notify("WATCHDOG=1")

    def _publish(self, message: Message) -> None:
        self._publisher.publish(message)
        self._on_event(message)

    def _announce(self) -> None:
        log.info("Engine: %s (%s).", self._engine.name, self._note)
        if not self._plan.cameras:
            log.warning("There is no camera. Add one in the dashboard, or to the settings and send SIGHUP.")
        if not self._enrolled:
            log.warning("Nobody is enrolled yet: see `doorward enroll --help`.")
        self._dashboard.announce()
        systemd.notify("READY=1")
        log.info("Ready. Cameras: %d, people: %d.", len(self._plan.cameras), self._enrolled)

    def _reload(self) -> None:
        try:
            plan = self._make_plan()
            self._services.want(_services(plan))
        except UserError as error:
            log.error("The old settings stay in force: %s", error)
            return
        for key in _NEED_RESTART:
            if getattr(plan.settings, key) != getattr(self._plan.settings, key):
                log.warning("The change to `%s` takes effect at the next start.", key)
        self._plan = plan
        self._crew.want(plan.cameras, plan.workers())
        log.info("Reloaded the settings. Cameras: %d.", len(plan.cameras))

    def _note_overload(self) -> None:
        if slowed := [name for name, health in self._crew.health().items() if health.overloaded]:
            if self._overloaded_s is None:
                log.warning("Overloaded: analysing fewer frames of %s, so that delay does not grow.", ", ".join(slowed))
            self._overloaded_s = time.monotonic()
        elif self._overloaded_s is not None and time.monotonic() - self._overloaded_s > _CALM_S:
            self._overloaded_s = None
            log.info("No longer overloaded.")

    def _all_ended(self) -> bool:
        cameras = self._crew.health().values()
        if cause := next((health.cause for health in cameras if health.cause), None):
            raise UserError(f"the recording cannot be played to its end: {cause}")
        return all(health.state == "ended" for health in cameras)


def _services(plan: Plan) -> dict[str, Service]:
    if not (plan.settings.mqtt or plan.settings.webhooks):
        return {}
    from agent.daemon import integrations

    return integrations.services(plan.settings)
