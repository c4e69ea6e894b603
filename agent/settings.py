"""The settings file. No message from here repeats a value, since a value may hold a password."""

import difflib
import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, ValidationInfo
from pydantic_core import ErrorDetails

from agent.folder import SETTINGS, DataFolder
from streams import endpoints
from streams.address import is_file
from streams.errors import UserError
from streams.events import EventType
from streams.geometry import MOST_STRETCH, Geometry

MAX_FILE_BYTES = 1 << 20


def expand(text: str) -> str:
    """Put each `${VARIABLE}`'s value in its place."""

    def value(match: re.Match[str]) -> str:
        if match[1] not in os.environ:
            raise UserError(f"the environment variable {match[1]} is not set")
        return os.environ[match[1]]

    return re.sub(r"\$\{([A-Za-z_]\w*)\}", value, text)


def locate(source: str, folder: Path) -> str:
    """A source ready to open, with a relative path taken from `folder`."""
    source = expand(source).strip()
    return str(folder / endpoints.at_home(source)) if is_file(source) else source


def _expanded(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("cannot be true or false")
    try:
        return expand(value) if isinstance(value, str) else value
    except UserError as error:
        raise ValueError(str(error)) from None


def _beside_file(path: Path, info: ValidationInfo) -> Path:
    return Path(info.context or ".") / endpoints.at_home(path)


def _camera_name(name: str) -> str:
    if not (0 < len(name) <= 100 and name.isprintable() and "/" not in name):
        raise ValueError("a camera's name takes 1 to 100 printable characters, and no /")
    return name


def _host_name(host: str) -> str:
    if not re.fullmatch(r"[\w.-]+|[0-9a-fA-F]*:[0-9a-fA-F]*:[0-9a-fA-F:.]+", host := host.strip()):
        raise ValueError("takes only a name or an address, such as 192.168.1.10; `port` and `password` are apart")
    return host


def _page_address(url: str) -> str:
    if not re.fullmatch(r"https?://([\w.-]+|\[[0-9a-fA-F:]+])(:\d+)?(/[\w./-]*)?", url := url.strip()):
        raise ValueError("must look like https://door.example.org")
    return url


def _topic_level(level: str) -> str:
    if not re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", level):
        raise ValueError("takes up to 64 plain letters, digits, hyphens and underscores")
    return level


def _endpoint(endpoint: str) -> str:
    endpoint = endpoint.replace("tcp://localhost:", "tcp://127.0.0.1:")
    try:
        endpoints.history(endpoint)
    except UserError as error:
        raise ValueError(str(error)) from None
    return endpoint


def _quarter_turns(degrees: int) -> int:
    if degrees % 90:
        raise ValueError("takes 0, 90, 180 or 270 degrees clockwise; faces within 60° of upright need no more")
    return degrees % 360


def _ratio(value: Any) -> Any:
    """Also as video tools write it: "4:3" or "4/3"."""
    value = _expanded(value)
    if isinstance(value, str) and (parts := re.fullmatch(r" *(\d{1,9}) *[:/] *([1-9]\d{0,8}) *", value)):
        return int(parts[1]) / int(parts[2])
    return value


_EXPAND = BeforeValidator(_expanded)
_ANY_CASE = BeforeValidator(lambda value: str(_expanded(value)).strip().lower())
Folder = Annotated[Path, _EXPAND, AfterValidator(_beside_file)]
Days = Annotated[float, Field(gt=0), _EXPAND]
FacePixels = Annotated[int, Field(ge=10, le=2000), _EXPAND]
Fraction = Annotated[float, Field(ge=0, le=1)]
Polygon = Annotated[tuple[tuple[Fraction, Fraction], ...], Field(min_length=3, max_length=200)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)


class Camera(Section):
    # Sources are expanded only when they are opened, so that other commands need none of the passwords.
    source: str = Field(min_length=1, repr=False)
    second_stream: str | None = Field(default=None, min_length=1, repr=False)
    loop: bool = False
    rotate: Annotated[int, _EXPAND, AfterValidator(_quarter_turns)] = 0
    pixel_aspect: Annotated[float, Field(ge=1 / MOST_STRETCH, le=MOST_STRETCH), BeforeValidator(_ratio)] | None = None
    smallest_face_px: FacePixels | None = None
    watch: tuple[Polygon, ...] = ()
    ignore: tuple[Polygon, ...] = ()

    @property
    def geometry(self) -> Geometry:
        return Geometry(self.rotate, self.pixel_aspect)


class Retention(Section):
    events_days: Days = 30
    thumbnails_days: Days = 30
    thumbnails: Annotated[Literal["identified", "all", "none"], _ANY_CASE] = "identified"


class Endpoints(Section):
    events: Annotated[str, _EXPAND, AfterValidator(_endpoint)] | None = None


class Cluster(Section):
    cut_off_s: Annotated[float, Field(ge=5, le=7 * 86_400), _EXPAND] = 300


class Web(Section):
    enabled: bool = True
    host: Annotated[str, _ANY_CASE, AfterValidator(_host_name)] = "127.0.0.1"
    port: Annotated[int, Field(ge=0, le=65535), _EXPAND] = 8710
    url: Annotated[str, _EXPAND, AfterValidator(_page_address)] | None = None
    tls: bool | None = None
    certificate: Folder | None = None
    key: Folder | None = None

    def with_environment(self) -> Self:
        given = {key: value for key in ("host", "port") if (value := os.environ.get(f"DOORWARD_WEB_{key.upper()}"))}
        try:
            checked = Web.model_validate(given)
        except ValidationError as error:
            problem = error.errors(include_input=False)[0]
            raise UserError(f"DOORWARD_WEB_{str(problem['loc'][0]).upper()} sets {_describe(problem)}") from None
        return self.model_copy(update=checked.model_dump(include=set(given)))


class Mqtt(Section):
    host: Annotated[str, _EXPAND, AfterValidator(_host_name)]
    port: Annotated[int, Field(ge=1, le=65535), _EXPAND] | None = None
    # Like a camera's source, these two and a webhook's secrets are expanded only where they are used.
    username: str | None = Field(default=None, repr=False)
    password: str | None = Field(default=None, repr=False)
    tls: bool = False
    ca_file: Folder | None = None
    topic: Annotated[str, _EXPAND, AfterValidator(_topic_level)] = "doorward"
    discovery_prefix: Annotated[str, _EXPAND, AfterValidator(_topic_level)] = "homeassistant"
    images: bool = False


class Webhook(Section):
    url: str = Field(min_length=1, repr=False)
    events: tuple[EventType, ...] = ("identified", "unknown", "retracted")
    headers: dict[str, str] = Field(default={}, repr=False)


class Settings(Section):
    engine: Annotated[Literal["auto", "neural", "classic"], _ANY_CASE] = "auto"
    provider: Annotated[Literal["cpu", "cuda", "coreml"], _ANY_CASE] = "cpu"
    models: Folder | None = None
    trained: Folder | None = None
    wrong_name_rate: Annotated[float, Field(gt=0, le=0.1), _EXPAND] = 0.001
    smallest_face_px: FacePixels = 20
    workers: Annotated[int, Field(ge=0, le=256), _EXPAND] = 0
    retention: Retention = Retention()
    endpoints: Endpoints = Endpoints()
    web: Web = Web()
    cluster: Cluster = Cluster()
    mqtt: Mqtt | None = None
    webhooks: dict[str, Webhook] = {}
    cameras: dict[Annotated[str, AfterValidator(_camera_name)], Camera] = {}

    def weights(self, folder: DataFolder) -> Path:
        given = os.environ.get("DOORWARD_MODELS")
        return (endpoints.at_home(given) if given else self.models or folder.path / "models").resolve()


_SECTIONS: Mapping[str, type[Section]] = {
    "": Settings,
    "retention": Retention,
    "endpoints": Endpoints,
    "cameras": Camera,
    "web": Web,
    "cluster": Cluster,
    "mqtt": Mqtt,
    "webhooks": Webhook,
}


def example() -> Path:
    """The commented file of defaults, where a wheel has it, or a checkout."""
    package = Path(__file__).parent
    return next(path for folder in (package, package.parent) if (path := folder / SETTINGS).exists())


def load(path: Path | None) -> Settings:
    if path is None:
        return Settings()
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise UserError(f"cannot read the settings {path}: {error.strerror}") from None
    return parse(data, path)


def parse(data: bytes, path: Path) -> Settings:
    if len(data) > MAX_FILE_BYTES:
        raise UserError(f"{path} is over {MAX_FILE_BYTES >> 20} MB, too large for a settings file")
    try:
        return Settings.model_validate(tomllib.loads(data.decode("utf-8-sig")), context=path.absolute().parent)
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text: save it as UTF-8") from None
    except RecursionError:
        raise UserError(f"{path} nests too deeply for a settings file") from None
    except tomllib.TOMLDecodeError as error:
        hint = "; write a Windows path in 'single quotes'" if re.search(r"Unescaped|hex value", str(error)) else ""
        raise UserError(f"{path} is not valid TOML: {error}{hint}") from None
    except ValidationError as error:
        # A misspelt key also makes the right one go missing, and is the more useful of the two to hear of.
        problem = min(error.errors(include_input=False), key=lambda found: found["type"] != "extra_forbidden")
        raise UserError(f"{path}: {_describe(problem)}") from None


def _describe(problem: ErrorDetails) -> str:
    *parents, key = place = [str(part) for part in problem["loc"]]
    if problem["type"] == "extra_forbidden":
        return f"unknown key `{'.'.join(place)}`; {_suggest(key, parents[0] if parents else '')}"
    if problem["type"] in ("model_type", "dict_type"):
        example = {"cameras": "cameras.door", "webhooks": "webhooks.home"}.get(place[0], key)
        return f"`{'.'.join(place)}` must be a section, like [{example}]"
    if key == "[key]":
        place = ["cameras"]
    message = problem["msg"].removeprefix("Value error, ").replace("Input should", "should").replace("Tuple", "list")
    return f"`{'.'.join(place)}`: {message.replace('Field required', 'missing')}"


def _suggest(key: str, section: str) -> str:
    own = list(_SECTIONS[section].model_fields)
    for other, model in _SECTIONS.items():
        if key in model.model_fields:
            return f"it belongs under [{other}]" if other else "it belongs above the first [section]"
    close = difflib.get_close_matches(key.lower(), own, 1)
    return f"did you mean `{close[0]}`?" if close else f"the keys here are {', '.join(own)}"
