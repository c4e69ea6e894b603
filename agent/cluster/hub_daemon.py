"""`doorward hub`: the daemon, with nodes in place of its own workers and readers."""

import logging
from collections.abc import Callable

from agent.cluster.entrance import Entrance
from agent.cluster.fleet import Fleet
from agent.cluster.health import Health
from agent.cluster.protocol import Brief
from agent.daemon.live import Daemon
from agent.daemon.pipeline import Crew
from agent.daemon.plan import Plan
from agent.daemon.previews import Previews
from agent.folder import DataFolder
from store.database import Database
from streams import endpoints
from streams.sockets import Context
from streams.wire import Message

log = logging.getLogger(__name__)


class HubDaemon(Daemon):
    def __init__(
        self,
        folder: DataFolder,
        make_plan: Callable[[], Plan],
        on_event: Callable[[Message], None],
        endpoint: str,
        health: Health,
    ) -> None:
        super().__init__(folder, make_plan, on_event)
        self._endpoint, self._health = endpoint, health

    def _make_crew(self, context: Context, database: Database) -> Crew:
        path, settings, engine = self._folder.path, self._plan.settings, self._engine
        entrance = self.enter_context(Entrance(path, self._endpoint))
        log.info("Nodes connect to %s.", entrance.endpoint)
        trained = str(engine.trained.absolute()) if engine.trained else None
        brief = Brief(engine.name, trained, engine.provider, settings.workers, settings.cluster.cut_off_s)
        return Fleet(entrance, Previews(context, endpoints.private(path, "previews")), self._hub, database, brief)

    def _tick(self) -> None:
        super()._tick()
        self._health.beat(ready=not self._hub.trouble)
