"""Commands for a site of several machines."""

import getpass
import socket
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from agent.cli import common
from agent.cli.common import ConfigOption, JsonOption, print_table, show
from agent.folder import DataFolder
from streams.errors import UserError

HealthOption = Annotated[
    str | None, typer.Option(metavar="HOST:PORT", help="Answer an orchestrator's checks, at /live and /ready.")
]
_CLOCKS_AGREE_S = 5.0


def hub(
    listen: Annotated[str, typer.Option(metavar="HOST:PORT", help="Where nodes connect.")] = "0.0.0.0:8713",
    health: HealthOption = None,
    json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Run the daemon with no camera of its own, for nodes on other machines. SIGHUP reloads the cameras."""
    from agent.cli.daemon import event_logger
    from agent.cluster.health import Health
    from agent.cluster.hub_daemon import HubDaemon
    from agent.cluster.protocol import endpoint
    from agent.daemon.plan import make_plan
    from agent.daemon.processes import start_logging

    start_logging()
    with Health(health) as checks:
        folder, on_event = DataFolder.default(), event_logger(json)
        HubDaemon(folder, lambda: make_plan(common.settings_path(config)), on_event, endpoint(listen), checks).run()


def node(
    cameras: Annotated[list[str], typer.Argument(metavar="CAMERA...", help="Their names in the hub's settings.")],
    key: Annotated[Path, typer.Option(metavar="FILE", help="From `doorward keys NAME --node` on the hub.")],
    hub: Annotated[str | None, typer.Option(metavar="HOST[:PORT]", help="The hub's address.")] = None,
    hub_file: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Holds the hub's address, and is read at each attempt.")
    ] = None,
    name: Annotated[str | None, typer.Option(help="For `status` and the dashboard. Default: the host's.")] = None,
    health: HealthOption = None,
) -> None:
    """Serve some of a hub's cameras on this machine. All settings come from the hub, and nothing is stored here."""
    from agent.cluster.health import Health
    from agent.cluster.node import NodeSpec, run_node
    from agent.cluster.protocol import endpoint
    from agent.daemon.processes import start_logging
    from agent.settings import Settings
    from streams.address import scheme
    from streams.keys import Key

    if (hub is None) == (hub_file is None):
        raise UserError("give the hub's address with either --hub or --hub-file")
    if any(scheme(camera) for camera in cameras):
        raise UserError("a node takes cameras' names: their addresses belong in the hub's settings")
    name = socket.gethostname() if name is None else name
    if not all(0 < len(text) <= 100 and text.isprintable() for text in (name, *cameras)):
        raise UserError("the name of a node or a camera takes 1 to 100 printable characters")
    if (loaded := Key.load(key)).public == loaded.server:
        raise UserError(f"{key} is the hub's own key: make one for this machine with `doorward keys NAME --node`")
    weights = Settings().weights(DataFolder.default())
    spec = NodeSpec(name, tuple(dict.fromkeys(cameras)), hub_file or endpoint(hub or ""), loaded, weights)
    start_logging()
    with Health(health) as checks:
        run_node(spec, checks)


def nomad(
    hub_machine: Annotated[
        str | None, typer.Option(metavar="NAME", help="Nomad's name for this machine. Default: the host's.")
    ] = None,
    key: Annotated[Path, typer.Option(metavar="FILE", help="Where each machine keeps its own key.")] = Path(
        "/etc/doorward/node.key"
    ),
    user: Annotated[str | None, typer.Option(metavar="NAME", help="Who runs the tasks. Default: you.")] = None,
    cameras_per_node: Annotated[int, typer.Option(metavar="N", min=1, max=256, help="They move together.")] = 8,
    mhz_per_camera: Annotated[int, typer.Option(metavar="N", min=1, max=100_000, help="CPU to reserve.")] = 500,
    port: Annotated[int, typer.Option(metavar="N", min=1, max=65535, help="Where the hub listens.")] = 8713,
    job: Annotated[str, typer.Option(metavar="NAME", help="The job's name.")] = "doorward",
    config: ConfigOption = None,
) -> None:
    """Print the Nomad job for the settings' cameras. Run this on the machine that is to be the hub."""
    from agent.cluster.nomad import Site, job_file

    folder, settings = DataFolder.default(), common.load_settings(config)
    site = Site(
        job=job,
        hub_machine=hub_machine or socket.gethostname(),
        port=port,
        user=user or getpass.getuser(),
        command=Path(sys.argv[0]).absolute(),
        data=folder.path,
        settings=(common.settings_path(config) or folder.settings).absolute(),
        weights=settings.weights(folder),
        key=key.absolute(),
        workers=settings.workers,
        cameras_a_node=cameras_per_node,
        mhz_a_camera=mhz_per_camera,
    )
    sys.stdout.buffer.write(job_file(site, list(settings.cameras)).encode())


def print_nodes(nodes: list[dict[str, Any]]) -> None:
    print()
    if not nodes:
        show("No node has joined: see `doorward node --help`.")
        return
    rows = [
        (
            *(each[key] for key in ("id", "machine", "state", "workers", "held_events", "lost_events")),
            *(", ".join(each[key]) for key in ("cameras", "standby")),
        )
        for each in nodes
    ]
    print_table(("Node", "Machine", "State", "Workers", "Held events", "Lost events", "Cameras", "Standing by"), rows)
    for each in nodes:
        if abs(ahead_s := each["clock_ahead_s"]) > _CLOCKS_AGREE_S:
            off = f"{abs(ahead_s):.0f} s {'ahead of' if ahead_s > 0 else 'behind'}"
            show(f"The clock of {each['machine']} is {off} the hub's, and so are its events' times: set up NTP.")
