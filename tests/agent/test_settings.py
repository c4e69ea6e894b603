import re
from pathlib import Path

import pytest

from agent import settings
from agent.daemon.plan import make_plan
from streams.errors import UserError
from streams.geometry import Geometry

EXAMPLE = (Path(__file__).parents[2] / "config.toml").read_text(encoding="utf-8")
CAMERA = '[cameras."Tür"]\nsource = "rtsp://cam:${DOOR_PASSWORD}@127.0.0.1/door"\n'


@pytest.fixture
def file(tmp_path):
    def write(content):
        (tmp_path / "config.toml").write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / "config.toml"

    return write


def test_the_example_holds_the_defaults(file):
    assert settings.load(file(EXAMPLE)) == settings.Settings()


def test_the_example_shows_every_setting_and_each_works(file):
    loaded = settings.load(file(re.sub(r"(?m)^# (\w+ = |\[\w)", r"\1", EXAMPLE)))
    for section in (
        loaded,
        loaded.retention,
        loaded.endpoints,
        loaded.mqtt,
        loaded.webhooks["home"],
        loaded.cameras["door"],
    ):
        assert section.model_fields_set == set(type(section).model_fields)


@pytest.mark.parametrize(
    ("typed", "geometry"),
    [
        ("rotate = -90", Geometry(270)),
        ('rotate = "180"', Geometry(180)),
        ("pixel_aspect = 2", Geometry(0, 2.0)),
        ('pixel_aspect = "3:2"', Geometry(0, 1.5)),
        ('pixel_aspect = "3 / 4"', Geometry(0, 0.75)),
    ],
)
def test_a_cameras_geometry_as_people_type_it(file, typed, geometry):
    assert settings.load(file(CAMERA + typed)).cameras["Tür"].geometry == geometry


def test_a_file_as_windows_saves_it_reads_the_same(file):
    plain = settings.load(file(EXAMPLE + CAMERA))
    assert settings.load(file((EXAMPLE + CAMERA).replace("\n", "\r\n").encode("utf-8-sig"))) == plain
    assert list(plain.cameras) == ["Tür"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('engin = "classic"', "unknown key `engin`; did you mean `engine`?"),
        ('Engine = "classic"', "did you mean `engine`?"),
        ('[camera.door]\nsource = "0"', "did you mean `cameras`?"),
        ('[cameras.door]\nsorce = "rtsp://a:hunter2@b/"', "unknown key `cameras.door.sorce`; did you mean `source`?"),
        ('[retention]\nengine = "classic"', "belongs above the first [section]"),
        ("events_days = 3", "belongs under [retention]"),
        ('engine = "hunter2"', "`engine`: should be 'auto', 'neural' or 'classic'"),
        ("[retention]\nevents_days = 0", "`retention.events_days`: should be greater than 0"),
        ("[retention]\nevents_days = nan", "`retention.events_days`"),
        ("[retention]\nevents_days = true", "cannot be true or false"),
        (f"{CAMERA}rotate = 45", "takes 0, 90, 180 or 270 degrees clockwise"),
        (f"{CAMERA}pixel_aspect = 0", "pixel_aspect`: should be greater than or equal to 0.25"),
        (f'{CAMERA}pixel_aspect = "4:0"', "pixel_aspect`: should be a valid number"),
        ("[cameras.door]", "`cameras.door.source`: missing"),
        ('[cameras]\ndoor = "rtsp://a:hunter2@b/"', "must be a section, like [cameras.door]"),
        ('[[cameras]]\nsource = "rtsp://a:hunter2@b/"', "must be a section, like [cameras.door]"),
        ('[cameras."a/b"]\nsource = "0"', "no /"),
        ('[cameras.door]\nsource = "0"\nwatch = [[[0, 0], [640, 0], [1, 1]]]', "less than or equal to 1"),
        ("[cameras.door]\nsource = rtsp://a:hunter2@b/", "line 2"),
        ('models = "C:\\Users\\me"', "single quotes"),
        ('models = "${NOT_SET_ANYWHERE}"', "NOT_SET_ANYWHERE is not set"),
        ('[endpoints]\nevents = "8711"', "tcp://127.0.0.1:8711"),
        ('engine = "auto"'.encode("utf-16"), "save it as UTF-8"),
        pytest.param("a = " + "[" * 100_000, "nests too deeply", id="deep"),
        pytest.param("#" * 2_000_000, "too large", id="large"),
    ],
)
def test_a_mistake_is_named_without_its_value(file, content, message):
    with pytest.raises(UserError) as error:
        settings.load(file(content))
    assert message in str(error.value)
    assert "hunter2" not in str(error.value)


def test_a_password_comes_from_the_environment_only_when_the_camera_is_opened(file, monkeypatch):
    path = file(CAMERA)
    settings.load(path)
    with pytest.raises(UserError, match="camera Tür: the environment variable DOOR_PASSWORD is not set"):
        make_plan(path)
    monkeypatch.setenv("DOOR_PASSWORD", "a$b${c}")
    plan = make_plan(path)
    assert plan.cameras[0].source == "rtsp://cam:a$b${c}@127.0.0.1/door"
    assert "a$b" not in repr(plan)


def test_a_choice_may_be_in_any_case(file):
    assert settings.load(file('engine = "Classic"\nprovider = "CoreML"')).provider == "coreml"


def test_relative_paths_start_from_the_file(file, tmp_path):
    plan = make_plan(file('models = "weights"\n[cameras.door]\nsource = "door.mp4"'))
    assert (plan.settings.models, plan.cameras[0].source) == (tmp_path / "weights", str(tmp_path / "door.mp4"))


def test_sources_get_names_of_their_own_and_a_namesakes_zones(file, tmp_path):
    path = file('[cameras.door]\nsource = "0"\nignore = [[[0, 0], [1, 0], [1, 1]]]')
    files = [tmp_path / name for name in ("door.mp4", "door.mkv", "Tür 2027.01.02.mp4")]
    for each in files:
        each.touch()
    plan = make_plan(path, [*map(str, files), "rtsp://cam:hunter2@127.0.0.1/a", "0"])
    assert [camera.name for camera in plan.cameras] == ["door", "door-2", "Tür 2027.01.02", "camera", "camera-2"]
    assert [len(camera.job.ignore) for camera in plan.cameras] == [1, 0, 0, 0, 0]
