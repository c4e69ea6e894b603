"""Commands that start the processes."""

import logging
import os
import sys
import tempfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from agent.cli import common
from agent.cli.common import ConfigOption, JsonOption, plain, progress, say
from agent.cli.enrol import import_folder
from agent.cli.events import describe, print_event
from agent.folder import DataFolder
from store.events import Message
from store.people import People, Terms
from streams.address import is_file, redact
from streams.errors import UserError

if TYPE_CHECKING:
    from agent.daemon.plan import Plan


def run(
    sources: Annotated[
        list[str] | None,
        typer.Argument(metavar="SOURCE", help="URLs, webcams or files, in place of the settings' cameras."),
    ] = None,
    json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Run the daemon until SIGTERM or Ctrl-C. SIGHUP reloads the cameras."""
    from agent.daemon.live import Daemon
    from agent.daemon.plan import make_plan
    from agent.daemon.processes import start_logging

    start_logging()
    on_event = event_logger(json)
    Daemon(DataFolder.default(), lambda: make_plan(common.settings_path(config), sources or ()), on_event).run()


def event_logger(json: bool) -> Callable[[Message], None]:
    """What a daemon shows of each event."""

    def on_event(event: Message) -> None:
        if "track" not in event:
            logging.log(logging.INFO if event["type"] == "camera_up" else logging.WARNING, "%s", plain(describe(event)))
        # A service's log outlives `forget`, so names go only to a terminal, or where they are asked for.
        if json or ("track" in event and sys.stdout.isatty()):
            print_event(event, json)

    return on_event


def replay(
    sources: Annotated[list[str], typer.Argument(metavar="SOURCE", help="Video files, each a camera.")],
    annotate: Annotated[
        Path | None,
        typer.Option(metavar="OUT.mp4", help="Also write the video with boxes and names; for several, OUT-CAMERA.mp4."),
    ] = None,
    json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Recognise people in recordings, as fast as they go. Nothing is stored or published."""
    from agent.daemon.plan import make_plan
    from agent.daemon.replay import replay

    plan = make_plan(common.settings_path(config), sources)
    for camera in plan.cameras:
        if not is_file(camera.source):
            raise UserError(f"{redact(camera.source)} is not a recording: use `doorward run` for a live source")
    plan = _annotated(plan, annotate) if annotate else plan
    engine = common.engine_spec(config)
    total_s = _duration_s(plan)
    with DataFolder.default().open(create=False) as gallery, progress("Replaying", total_s or None) as advance:
        done_s = 0.0
        for reached in replay(plan, engine, gallery, total_s, lambda event: print_event(event, json)):
            advance(sum(reached.values()) - done_s)
            done_s = sum(reached.values())
        if not len(People(gallery)):
            say("Nobody is enrolled, so nobody could be named: see `doorward enroll --help`.")


def demo(
    once: Annotated[bool, typer.Option("--once", help="End with the recording, which otherwise repeats.")] = False,
    json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Enrol sample people in a temporary folder, and run the daemon on a sample recording."""
    from agent.daemon.live import Daemon
    from agent.daemon.plan import make_plan
    from agent.daemon.processes import start_logging
    from agent.demo.film import film

    with tempfile.TemporaryDirectory(prefix="doorward-demo-") as scratch:
        say("Filming a doorway, with faces from the ORL database (Olivetti Research Laboratory).")
        sample = film(Path(scratch))
        engine = common.engine_spec(config)
        # From here on, the user's own data and settings are out of reach.
        os.environ.update(DOORWARD_DATA=str(Path(scratch) / "data"), DOORWARD_MODELS=str(engine.weights))
        settings = Path(scratch) / "config.toml"
        settings.write_text(
            f'engine = "{engine.name}"\n[web]\nport = 0\n'  # the usual port stays free for a real daemon
            f'[cameras.door]\nsource = "{sample.video.name}"\nloop = {str(not once).lower()}\n'
        )
        say(f"Enrolling on the {engine.name} engine, from pictures that the recording does not use.")
        import_folder(sample.gallery, Terms(), settings)
        say(
            "These come to the door: "
            + ", ".join(each.name if each.enrolled else "a stranger" for each in sample.visits)
        )
        say("Starting the daemon. The first start compiles its kernels, which can take a minute.")
        start_logging()
        on_event = partial(print_event, json=json)
        Daemon(DataFolder.default(), lambda: replace(make_plan(settings), throwaway=True), on_event).run(once)


def _annotated(plan: "Plan", out: Path) -> "Plan":
    if out.suffix.lower() not in (".mp4", ".mkv"):
        raise UserError(f"--annotate takes a name that ends in .mp4 or .mkv, not {out}")
    if not out.absolute().parent.is_dir():
        raise UserError(f"cannot write {out}: there is no folder {out.parent}")
    cameras = []
    for camera in plan.cameras:
        path = out if len(plan.cameras) == 1 else out.with_stem(f"{out.stem}-{camera.name}")
        if path.exists() and any(path.samefile(each.source) for each in plan.cameras):
            raise UserError(f"--annotate would overwrite the recording {path}")
        cameras.append(replace(camera, job=replace(camera.job, annotate=os.fsencode(path))))
    return replace(plan, cameras=tuple(cameras))


def _duration_s(plan: "Plan") -> float:
    import av

    total_s = 0.0
    for camera in plan.cameras:
        try:
            with av.open(f"file:{camera.source}") as container:
                total_s += (container.duration or 0) / av.time_base
        except av.FFmpegError:
            continue  # its reader will say what is wrong
    return total_s
