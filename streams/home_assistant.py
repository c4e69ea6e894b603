"""Doorward's MQTT topics, and the discovery messages that make them entities in Home Assistant."""

import hashlib
import json
import re
from dataclasses import dataclass
from typing import Any, get_args

from streams.events import Event, EventType

Retained = dict[str, bytes]
_TRACK_EVENTS = [kind for kind in get_args(EventType) if not kind.startswith("camera_")]


def slug(camera: str) -> str:
    """A camera's name as it may stand in a topic and an id. One that had to be changed gets a hash, to stay unique."""
    safe = re.sub(r"[^a-zA-Z0-9_-]", "_", camera)
    return safe if safe == camera else f"{safe}-{hashlib.sha256(camera.encode()).hexdigest()[:6]}"


@dataclass(frozen=True)
class Topics:
    root: str
    discovery_prefix: str

    @property
    def status(self) -> str:
        return f"{self.root}/status"

    @property
    def birth(self) -> str:
        """Where Home Assistant says that it has started."""
        return f"{self.discovery_prefix}/status"

    @property
    def filters(self) -> list[str]:
        return [f"{self.root}/person/#", f"{self.root}/camera/#", f"{self.discovery_prefix}/device/+/config"]

    def is_ours(self, topic: str, payload: bytes) -> bool:
        """For what `filters` match, which takes in other programs' discovery and other Doorwards'."""
        return not topic.startswith(f"{self.discovery_prefix}/device/") or _json(self.status) in payload

    def is_of(self, person_id: str, topic: str) -> bool:
        return topic in self.person(person_id, "", ("", ""))

    def event(self, event: Event) -> tuple[str, bytes]:
        topic = f"{self.root}/camera/{slug(event.camera)}/event"
        return topic, _json({"event_type": event.type, **event.to_message()})

    def camera(self, name: str, up: bool, face: bool, image: bytes | None) -> Retained:
        """With `image` None there is no such entity, and with it empty there is no picture yet."""
        base = f"{self.root}/camera/{slug(name)}"
        entities: dict[str, dict[str, Any]] = {
            "visit": _entity("event", "Visit", f"{base}/event", event_types=_TRACK_EVENTS),
            "face": _entity("binary_sensor", "Face visible", f"{base}/face", device_class="occupancy"),
            "connected": _entity("binary_sensor", "Connected", f"{base}/connected", device_class="connectivity"),
        }
        states = {f"{base}/connected": b"ON" if up else b"OFF", f"{base}/face": b"ON" if face else b"OFF"}
        if image is not None:
            entities["image"] = {"platform": "image", "name": "Last named face", "image_topic": f"{base}/image"}
        if image:
            states[f"{base}/image"] = image
        return self._device("camera", slug(name), name, entities) | states

    def person(self, person_id: str, name: str, last_seen: tuple[str, str] | None) -> Retained:
        """`last_seen` is a time and a camera."""
        topic = f"{self.root}/person/{person_id}/last_seen"
        entities = {
            "when": _entity("sensor", "Last seen", topic, value_template=_field("time"), device_class="timestamp"),
            "where": _entity("sensor", "Last seen at", topic, value_template=_field("camera")),
        }
        time, camera = last_seen or (None, None)
        return self._device("person", person_id, name, entities) | {topic: _json({"time": time, "camera": camera})}

    def _device(self, kind: str, key: str, name: str, entities: dict[str, dict[str, Any]]) -> Retained:
        device_id = f"{self.root}-{kind}-{key}"
        config = {
            "device": {"identifiers": [device_id], "name": name, "manufacturer": "Doorward", "model": kind.title()},
            "origin": {"name": "Doorward"},
            "availability_topic": self.status,
            "components": {part: entity | {"unique_id": f"{device_id}.{part}"} for part, entity in entities.items()},
        }
        return {f"{self.discovery_prefix}/device/{device_id}/config": _json(config)}


def _entity(platform: str, name: str, topic: str, **more: Any) -> dict[str, Any]:
    return {"platform": platform, "name": name, "state_topic": topic, **more}


def _field(name: str) -> str:
    """A null comes out as None, which Home Assistant reads as unknown."""
    return f"{{{{ value_json.{name} }}}}"


def _json(value: object) -> bytes:
    return json.dumps(value, ensure_ascii=False).encode()
