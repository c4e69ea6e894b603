"""Commands that set an installation up, and move it."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from agent import archives
from agent.cli import common
from agent.cli.common import ConfigOption, JsonOption, counted, print_json, print_table, progress, say, show
from agent.folder import DataFolder, private_opener
from streams import address
from streams.errors import UserError


def init(
    source: Annotated[str | None, typer.Argument(help="A first camera, to be called `door`.")] = None,
    json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Write a commented settings file that only you can read."""
    from agent import settings

    folder = DataFolder.default()
    path = config or folder.settings
    if path.exists():
        raise UserError(f"{path} already exists: edit it, or remove it to start again")
    text = settings.example().read_text(encoding="utf-8")
    if source:
        source = _checked(source)
        escaped = "".join(c if c.isprintable() and c not in '"\\' else f"\\U{ord(c):08x}" for c in source)
        text = text.replace("# [cameras.door]", f'[cameras.door]\nsource = "{escaped}"')
    settings.parse(text.encode(), path)
    if config is None:
        folder.create()
    with open(path, "x", encoding="utf-8", opener=private_opener) as file:
        file.write(text)
    _report(json, path, f"Wrote {path}. {'Next' if source else 'Add a camera to it, then'}: `doorward run`.")


def doctor(json: JsonOption = False, config: ConfigOption = None) -> None:
    """Check the settings, weights, cameras, broker and webhooks, and say how to mend each. Exits with 1 on a fault."""
    from agent.doctor import examine

    findings = []
    for finding in examine(DataFolder.default(), common.settings_path(config)):
        findings.append(finding)
        if not json:
            show(f"{finding.state:<8} {finding.check}: {finding.detail}")
    if json:
        print_json([asdict(finding) for finding in findings])
    if any(finding.state == "failed" for finding in findings):
        raise typer.Exit(1)


def dashboard(json: JsonOption = False, config: ConfigOption = None) -> None:
    """Print the link that signs you in to the running daemon's dashboard. It holds the token of the HTTP API."""
    from agent.web import access
    from streams.client import ask_status
    from streams.endpoints import local_events

    folder = DataFolder.default()
    if not (status := folder.is_locked() and ask_status(local_events(folder.path))):
        raise UserError("the dashboard is served by the daemon, which is not running: `doorward run`")
    if not status["dashboard"]:
        raise UserError("the daemon serves no dashboard: see `enabled` under [web], and its log")
    url, token = status["dashboard"]["url"], access.token(folder)
    if json:
        print_json({"url": url, "token": token, "link": access.sign_in_link(url, token)})
    else:
        show(access.sign_in_link(url, token))


def models(
    action: Annotated[str, typer.Argument(metavar="list|fetch", help="`fetch` downloads what is missing.")] = "list",
    json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """List or download the neural engine's weights."""
    from agent.vision import weights

    if action not in ("list", "fetch"):
        raise UserError(f"`doorward models` can list or fetch, not {action}")
    place = common.load_settings(config).weights(DataFolder.default())
    if action == "fetch":
        DataFolder.default().create()
        total = sum(file.size_bytes for file in weights.status(place) if file.state != "ok")
        with progress("Downloading", total) as advance:
            weights.fetch(place, advance)
    files = weights.status(place)
    if json:
        print_json([asdict(file) | {"path": str(file.path)} for file in files])
        return
    print_table(("File", "MB", "State"), ((file.path, f"{file.size_bytes / 1e6:.1f}", file.state) for file in files))
    if any(file.state != "ok" for file in files):
        say("`doorward models fetch` downloads them.")


def keys(
    name: Annotated[str | None, typer.Argument(help="Make and allow a key, written to NAME.key.")] = None,
    revoke: Annotated[bool, typer.Option("--revoke", help="Stop allowing the key NAME.")] = False,
    node: Annotated[bool, typer.Option("--node", help="The keys of a cluster's machines, not of subscribers.")] = False,
    json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """List, make or revoke the keys of subscribers or nodes on other machines."""
    from streams.keys import NODES, SUBSCRIBERS, Keyring

    folder = DataFolder.default()
    keyring = Keyring(folder.path, NODES if node else SUBSCRIBERS)
    if revoke and not name:
        raise UserError("--revoke needs the name of a key")
    if name and not revoke:
        folder.create()
        keyring.issue(name, path := Path(f"{name}.key"))
        use = "that machine: `doorward node --hub" if node else "the subscriber: `doorward watch --endpoint"
        _report(json, path, f"Wrote {path}. Move it to {use} ... --key {path}`.")
        return
    if name:
        keyring.revoke(name)
        say(f"Revoked {name}." + ("" if node else " Restart the daemon to end a connection that it already has."))
    if json:
        print_json([{"name": name, "public": public} for name, public in keyring.allowed().items()])
    elif keyring.allowed():
        print_table(("Name", "Public key"), keyring.allowed().items())
    else:
        say(f"No key is allowed. `doorward keys NAME{' --node' if node else ''}` makes one.")


def backup(
    file: Annotated[Path, typer.Argument(help="The zip file to write.")],
    json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Write people, events, settings and keys to one file. The daemon may be running."""
    with progress("Backing up", None):
        archives.back_up(DataFolder.default(), common.settings_path(config), file)
    _report(json, file, f"Wrote {file}. It holds faces and keys: keep it private.")


def restore(
    file: Annotated[Path, typer.Argument(help="From `doorward backup`.")],
    force: Annotated[bool, typer.Option("--force", help="Replace what the data folder holds.")] = False,
    json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Put a backup in the data folder. The daemon must be stopped."""
    folder = DataFolder.default()
    with progress("Restoring", None):
        enrolled = archives.restore(folder, file, force)
    _report(json, folder.database, f"Restored {counted(enrolled, 'person', 'people')} to {folder.path}.")


def _checked(source: str) -> str:
    """As the settings are to hold it."""
    if fault := address.fault(source):
        raise UserError(fault)
    if not address.is_file(source) or "${" in source:
        return source
    if not Path(source).is_file():
        raise UserError(f"there is no file {address.redact(source)}; a camera's address starts with rtsp:// or http://")
    return str(Path(source).resolve())


def _report(json: bool, file: Path, sentence: str) -> None:
    if json:
        print_json({"file": str(file)})
    else:
        show(sentence)
