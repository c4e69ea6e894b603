"""Changing a camera in the settings file. The rest of the file, and every comment in it, stays as the user wrote it."""

import codecs
import difflib
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.items import InlineTable

from agent import settings
from agent.daemon.plan import configured
from agent.folder import write_private
from streams.errors import UserError


def edit(path: Path, camera: str, changes: Mapping[str, Any] | None) -> None:
    """No `changes` removes the camera, and an empty value its key. Nothing is written that the daemon would refuse."""
    saved = (path if path.exists() else settings.example()).read_bytes()
    settings.parse(saved, path)
    before = saved.decode("utf-8-sig").replace("\r\n", "\n")
    text = _with_comments_of(before, _changed(before, camera, changes))
    data = text.replace("\n", "\r\n" if b"\r\n" in saved else "\n").encode()
    data = codecs.BOM_UTF8 + data if saved.startswith(codecs.BOM_UTF8) else data
    parsed = settings.parse(data, path)
    for name in parsed.cameras:
        configured(parsed, path, name)
    try:
        if path.exists():
            path.open("ab").close()  # one that was made read-only is not to be replaced
        write_private(path.resolve(), data)  # it may now hold a password
    except OSError as error:
        raise UserError(f"cannot write the settings {path}: {error.strerror}") from None


def _changed(text: str, camera: str, changes: Mapping[str, Any] | None) -> str:
    document: Any = tomlkit.parse(text)
    if changes is None:
        del document["cameras"][camera]
        return tomlkit.dumps(document)
    values = {key: value for key, value in changes.items() if value}
    if camera not in document.get("cameras", ()):
        if not isinstance(document.get("cameras"), InlineTable):
            # Beside dotted keys, TOML Kit would put the section's header above settings that are not the camera's.
            return f"{text.rstrip()}\n\n{tomlkit.dumps({'cameras': {camera: values}})}".lstrip("\n")
        document["cameras"][camera] = values
        return tomlkit.dumps(document)
    for key in changes:
        if key in values:
            document["cameras"][camera][key] = values[key]
        else:
            document["cameras"][camera].pop(key, None)
    return tomlkit.dumps(document)


def _with_comments_of(before: str, after: str) -> str:
    """TOML Kit drops the comments inside what it removes, and takes those above a section for the last one's."""
    old, new = before.splitlines(keepends=True), after.splitlines(keepends=True)
    lost = Counter(line for line in old if line.lstrip().startswith("#")) - Counter(new)
    lines = []
    for _, old_from, old_to, new_from, new_to in difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        kept = new[new_from:new_to]
        lines += [line.rstrip("\n") + "\n" for line in old[old_from:old_to] if line in lost and line not in kept] + kept
    return "".join(lines)
