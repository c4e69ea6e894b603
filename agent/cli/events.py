"""Commands that show what the daemon has seen, and how it is."""

import csv
import sys
from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from agent.cli.cluster import print_nodes
from agent.cli.common import ConfigOption, JsonOption, counted, local_time, print_json, print_table, say, show
from agent.folder import DataFolder
from agent.text import spreadsheet_text
from store.events import EventLog, Message
from store.people import People
from streams import endpoints
from streams.errors import UserError

Kind = StrEnum("Kind", "appeared identified unknown retracted left camera_up camera_down")
Since = Annotated[int | None, typer.Option(metavar="SEQ", min=0, max=1 << 60, help="Start after this event's number.")]
_LATEST = 50
_CSV_COLUMNS = ("seq", "time", "camera", "type", "track", "name", "probability", "outcome", "reason")


def print_event(event: Message, json: bool) -> None:
    if json:
        print_json(event)
    else:
        show(f"{event['seq']:>5}  {local_time(event['time'])}  {describe(event)}")


def describe(event: Message) -> str:
    """The camera, the media time, the track and what happened."""
    if "track" not in event:
        detail = event.get("reason") or "×".join(map(str, event.get("size", ())))
        return f"{event['camera']}  {event['type']}: {detail}"
    name, evidence = (event["person"] or {}).get("name"), event["evidence"]
    grounds = counted(evidence["faces"], "face") + (
        "" if evidence["gsim"] is None else f", G-SIM {evidence['gsim']:.1f}"
    )
    details = {
        "identified": f"{name} (probability {event['probability'] or 0:.4f}, {grounds})",
        "unknown": f"nobody enrolled ({grounds})",
        "retracted": f"{name or 'the verdict'} ({event.get('reason')})",
        "left": f"{name or event.get('outcome')} ({grounds})",
    }
    what = f"{event['type']:<10}  {details.get(event['type'], '')}".rstrip()
    return f"{event['camera']}  {event['media_time']:6.1f} s  {event['track']}  {what}"


def watch(
    since: Since = None,
    endpoint: Annotated[str | None, typer.Option(help="Another daemon's, as tcp://HOST:PORT.")] = None,
    key: Annotated[Path | None, typer.Option(metavar="FILE", help="From `doorward keys` on that machine.")] = None,
    json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Print events as they happen, catching up after any break."""
    from streams.client import Subscriber

    with Subscriber(endpoint, since=since, key=key, on_gap=lambda gap: say(f"Note: {gap}.")) as subscriber:
        was_connected = True
        while True:
            if event := subscriber.receive(2.0):
                print_event(event.to_message(), json)
            elif subscriber.connected != was_connected:
                was_connected = subscriber.connected
                doubt = (
                    "`doorward run` is not running, or does not allow this key" if key else "is `doorward run` running?"
                )
                say("Connected." if was_connected else f"Waiting for the daemon: {doubt}")


def events(
    person: Annotated[str | None, typer.Option(metavar="NAME", help="Only those that name this person.")] = None,
    camera: Annotated[str | None, typer.Option(metavar="ID", help="Only this camera's.")] = None,
    kind: Annotated[Kind | None, typer.Option("--type", help="Only this type.")] = None,
    since: Since = None,
    limit: Annotated[
        int | None,
        typer.Option(
            "--limit", "-n", min=1, max=1 << 60, help=f"The last so many. Default: {_LATEST}, or all --since."
        ),
    ] = None,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
    json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Print stored events, the oldest first."""
    if as_csv and json:
        raise UserError("give either --csv or --json, not both")
    with DataFolder.default().open(create=False) as database:
        people = People(database)
        found = EventLog(database, people).search(
            person_id=people.named(person).id if person is not None else None,
            camera=camera,
            type=kind and kind.value,
            since=since or 0,
            last=limit or (_LATEST if since is None else None),
        )
        if as_csv:
            _print_csv(found)
            return
        event = None
        for event in found:
            print_event(event, json)
    if event is None and not json:
        say("There are no such events.")


def status(json: JsonOption = False, config: ConfigOption = None) -> None:
    """Show how the daemon and its cameras are. Exits with 3 if it is not running."""
    from streams.client import ask_status

    folder = DataFolder.default()
    running = folder.is_locked()
    report = (running and ask_status(endpoints.local_events(folder.path))) or {"running": running}
    with folder.open(create=False) as database:
        people = People(database)
        report = {"seq": EventLog(database, people).bounds().head, **report, "people": len(people)}
    report["data"] = str(folder.path)
    if json:
        print_json(report)
    else:
        _print_status(report)
    if "cameras" not in report:
        raise typer.Exit(3)


def _print_status(report: dict[str, Any]) -> None:
    show(f"Data: {report['data']}, with {counted(report['people'], 'person', 'people')}; last event {report['seq']}.")
    if "cameras" not in report:
        show("The daemon does not answer." if report["running"] else "The daemon is not running: `doorward run`.")
        return
    state = "running" if report["ready"] else "starting"
    workers = counted(len(report["workers"]), "worker")
    show(f"Daemon: {state} for {report['uptime_s']:.0f} s, pid {report['pid']}, {workers}.")
    show(f"Engine: {report['engine']} ({report['engine_note']}).")
    lost = sum(worker["lost_events"] for worker in report["workers"])
    warnings = {
        f"Events are being held back, because {report['trouble']}.": report["trouble"],
        f"Lost {counted(lost, 'event')} while nothing could be stored.": lost,
        "Overloaded: fewer frames are being analysed, so that delay does not grow.": report["overloaded"],
        f"Dropped {counted(report['malformed'], 'malformed message')}.": report["malformed"],
    }
    for warning in filter(warnings.get, warnings):
        show(warning)
    rows = [
        (
            *(each["id"], each["state"], "×".join(map(str, each["size"] or ()))),
            *(each[key] for key in ("fps", "analysed_fps", "dropped", "delay_ms", "tracks", "source", "cause")),
        )
        for each in report["cameras"]
    ]
    if rows:
        print()
        columns = (
            "Camera",
            "State",
            "Size",
            "Frames/s",
            "Analysed/s",
            "Dropped",
            "Delay ms",
            "Tracks",
            "Source",
            "Cause",
        )
        print_table(columns, rows)
    if report.get("nodes") is not None:
        print_nodes(report["nodes"])


def _print_csv(found: Iterable[Message]) -> None:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(_CSV_COLUMNS)
    for event in found:
        fields = event | {"name": (event.get("person") or {}).get("name")}
        writer.writerow(spreadsheet_text(fields.get(column)) for column in _CSV_COLUMNS)
