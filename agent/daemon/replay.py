"""The pipeline on recordings, as fast as they go. Its events are published nowhere, and kept only while it runs."""

import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from agent.daemon.hub import Hub
from agent.daemon.loop import Signals
from agent.daemon.pipeline import Pipeline
from agent.daemon.plan import CameraPlan, Plan
from agent.daemon.processes import WorkerSpec
from agent.daemon.supervisor import Supervisor
from agent.engines import EngineSpec
from store.database import Database
from store.people import People
from streams.errors import UserError
from streams.sockets import sockets_in
from streams.wire import Message

_OPEN_A_WORKER = 2  # recordings: while one is being decoded, the other is being analysed
_WORTH_A_WORKER_S = 600.0  # of video: for less, starting another costs more than it saves
_STOP_S = 60.0


def replay(
    plan: Plan, engine: EngineSpec, gallery: Database, total_s: float, on_event: Callable[[Message], None]
) -> Iterator[Mapping[str, float]]:
    """Yields how far each recording has got, in seconds. One that cannot be read is reported after the rest is done."""
    cameras = [replace(camera, job=replace(camera.job, thumbnails="none")) for camera in plan.cameras]
    workers = min(plan.workers(cameras_each=1), plan.settings.workers or 1 + int(total_s / _WORTH_A_WORKER_S))
    annotating = any(camera.job.annotate for camera in cameras)
    names = {person.id: person.name for person in People(gallery).everyone()} if annotating else {}
    with ExitStack() as stack:
        signals = stack.enter_context(Signals())
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="doorward-")))
        context = stack.enter_context(sockets_in(folder))
        hub = Hub(gallery, stack.enter_context(Database(None)), on_event)
        supervisor = Supervisor(context, folder, WorkerSpec(engine, replay=True, names=names))
        stack.callback(supervisor.close)
        pipeline = Pipeline(hub, supervisor, signals)
        while started := _next_due(cameras, supervisor, workers):
            supervisor.want(started, workers)
            if pipeline.turn():
                yield {name: health.media_time for name, health in supervisor.health().items()}
            if signals.stop or signals.reload:
                pipeline.stop(1.5)
                raise KeyboardInterrupt
            if hub.trouble:
                raise UserError(hub.trouble)
        pipeline.stop(_STOP_S)
        causes = {name: health.cause for name, health in supervisor.health().items()}
        if failures := [f"{each.source}: {causes[each.name]}" for each in cameras if causes[each.name]]:
            raise UserError("; ".join(failures))


def _next_due(cameras: list[CameraPlan], supervisor: Supervisor, workers: int) -> list[CameraPlan]:
    """Those that are over and the next few, or none when all are over. A hundred files need no hundred readers."""
    ended = sum(health.state == "ended" for health in supervisor.health().values())
    return cameras[: ended + _OPEN_A_WORKER * workers] if ended < len(cameras) else []
