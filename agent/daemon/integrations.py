"""MQTT and webhooks, as the settings ask for them. Their secrets are read from the environment only here."""

import threading
from dataclasses import dataclass
from pathlib import Path

from agent import settings
from agent.daemon.services import Service
from streams import endpoints
from streams.client import Subscriber
from streams.errors import UserError
from streams.home_assistant import Topics
from streams.mqtt import Address
from streams.webhooks import Webhook


@dataclass(frozen=True)
class MqttSpec:
    address: Address
    topics: Topics
    images: bool


def services(chosen: settings.Settings) -> dict[str, Service]:
    wanted = {}
    if chosen.mqtt:
        wanted["mqtt"] = Service("agent.daemon.bridge:run_bridge", mqtt_spec(chosen.mqtt))
    if chosen.webhooks:
        hooks = tuple(webhook(name, section) for name, section in chosen.webhooks.items())
        wanted["webhooks"] = Service(f"{__name__}:run_webhooks", hooks)
    return wanted


def mqtt_spec(section: settings.Mqtt) -> MqttSpec:
    try:
        username, password = (text and settings.expand(text) for text in (section.username, section.password))
    except UserError as error:
        raise UserError(f"[mqtt]: {error}") from None
    tls = section.tls or section.ca_file is not None
    address = Address(section.host, section.port or (8883 if tls else 1883), username, password, tls, section.ca_file)
    if section.ca_file:
        address.tls_context()  # a wrong file is refused now
    return MqttSpec(address, Topics(section.topic, section.discovery_prefix), section.images)


def webhook(name: str, section: settings.Webhook) -> Webhook:
    try:
        headers = {key: settings.expand(value).strip() for key, value in section.headers.items()}
        return Webhook(name, settings.expand(section.url).strip(), section.events, headers)
    except UserError as error:
        raise UserError(f"[webhooks.{name}]: {error}") from None


def run_webhooks(hooks: tuple[Webhook, ...], folder: Path, seq: int) -> None:
    """Each has a subscription of its own, so that a slow one delays no other."""
    failed = threading.Event()

    def follow(hook: Webhook) -> None:
        try:
            hook.follow(Subscriber(endpoints.local_events(folder), since=seq, on_gap=lambda _: None))
        finally:
            failed.set()

    for hook in hooks:
        threading.Thread(target=follow, args=(hook,), daemon=True).start()
    failed.wait()
