"""Reader processes against real servers that misbehave."""

import base64
import functools
import http.server
import itertools
import os
import ssl
import subprocess
import threading
import time
import traceback

import cv2
import numpy as np
import pytest

from streams.clips import pictures
from streams.errors import UserError
from streams.messages import CameraDown, CameraUp, Delivery, Stats
from tests.helpers.programs import require
from tests.helpers.readers import Rig
from tests.helpers.rtsp import USER, RtspServer, free_port, lossy_relay
from tests.helpers.videos import RATE, noisy, scenery, with_blob, write_pacing, write_video

SELF_SIGNED = "req -x509 -newkey rsa:2048 -nodes -subj /CN=camera -keyout server.key -out server.crt"


@pytest.fixture
def rig():
    with Rig() as rig:
        yield rig


@pytest.fixture(scope="module")
def pacing(tmp_path_factory):
    return write_pacing(tmp_path_factory.mktemp("video") / "pacing.mp4", keyframe_every=10)


def test_a_reader_names_each_cause_stays_alive_through_a_freeze_and_keeps_its_clock(rig, tmp_path, pacing):
    with RtspServer(tmp_path) as server:
        rig.start(server.url("door"))
        assert rig.until(CameraDown).cause == "the camera has no stream at this path"
        server.publish("door", pacing)
        rig.until(Delivery)
        server.freeze()
        signs_of_life = len(rig.seen(Stats))
        assert "froze" in rig.until(CameraDown).cause
        assert len(rig.seen(Stats)) >= signs_of_life + 2
        server.thaw()
        rig.until(CameraUp)
        assert rig.until(Delivery).frame.changed == ((0, 0, 320, 240),)
        server.kill()
        assert rig.until(CameraDown).cause == "the camera ended the stream"
    assert (np.diff([delivery.frame.time_s for delivery in rig.seen(Delivery)]) > 0).all()


class Camera(http.server.SimpleHTTPRequestHandler):
    """Serves a folder, to those with the server's `authorization` if it has one."""

    def do_GET(self):
        given = self.headers["Authorization"]
        if given == self.server.authorization:
            return super().do_GET()
        self.server.refusals += given is not None
        self.send_response(401)
        self.send_header("WWW-Authenticate", 'Basic realm="camera"')
        return self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def web(tmp_path):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Camera, directory=tmp_path)) as server:
        server.authorization, server.refusals = None, 0
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_refused_password_is_not_tried_again_soon(rig, web):
    web.authorization = "another"
    rig.start(f"http://{USER}:guess@127.0.0.1:{web.server_port}/door.ts")
    assert rig.until(CameraDown).cause == "the camera refused the user name or password"
    for _ in range(3):
        rig.until(Stats)
    assert web.refusals == 1


@pytest.mark.parametrize(
    ("password", "typed"),
    [("p@ss#w%rd", "p@ss#w%rd"), ("p@ss#w%rd", "p%40ss%23w%25rd"), ("50%41 +/?:é", "50%41 +/?:é")],
)
def test_a_password_works_encoded_or_not(web, tmp_path, password, typed):
    write_pacing(tmp_path / "door.ts", 1)
    web.authorization = "Basic " + base64.b64encode(f"{USER}:{password}".encode()).decode()
    assert len(list(pictures(f"http://{USER}:{typed}@127.0.0.1:{web.server_port}/door.ts"))) == RATE


def test_rtsp_takes_a_password_as_typed_and_names_a_wrong_one(tmp_path, pacing):
    with RtspServer(tmp_path, password="s3cr@t#pw") as server:
        server.publish("door", pacing)
        assert next(pictures(f"rtsp://{USER}:s3cr@t#pw@127.0.0.1:{server.port}/door"))[1].shape == (240, 320, 3)
        with pytest.raises(UserError, match="refused the user name or password"):
            next(pictures(f"rtsp://{USER}:wrong@127.0.0.1:{server.port}/door"))


@pytest.mark.parametrize("template", ["rtsp://cam:{}@{}/a", "http://{1}/a?password={0}", "ftp://cam:{}@{}/a"])
def test_no_traceback_holds_a_password(template):
    url = template.format("hunter" + "2", f"127.0.0.1:{free_port()}")
    with pytest.raises(UserError) as caught:
        next(pictures(url))
    assert "hunter2" not in "".join(traceback.format_exception(caught.value))


def test_a_missing_webcam_says_so():
    with pytest.raises(UserError, match="the webcam 97 gives no picture"):
        next(pictures("97"))


def test_a_device_that_blocks_without_a_picture_says_so_and_may_still_come_up(rig, tmp_path):
    os.mkfifo(device := tmp_path / "device")
    rig.start(device)
    assert "no picture" in rig.until(CameraDown).cause
    device.write_bytes(write_pacing(tmp_path / "a.ts", 1).read_bytes())
    rig.until(CameraUp)


def test_a_camera_may_sign_its_own_certificate(tmp_path, pacing):
    subprocess.run([require("openssl"), *SELF_SIGNED.split()], cwd=tmp_path, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "server.crt", tmp_path / "server.key")
    write_pacing(tmp_path / "door.ts", 1)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Camera, directory=tmp_path)) as web:
        web.authorization, web.socket = None, tls.wrap_socket(web.socket, server_side=True)
        threading.Thread(target=web.handle_request, daemon=True).start()
        assert len(list(pictures(f"https://127.0.0.1:{web.server_port}/door.ts"))) == RATE
    server = RtspServer(tmp_path)
    server.settings = {"rtspEncryption": "optional", "rtspsAddress": f"127.0.0.1:{(port := free_port())}"}
    with server:
        server.publish("door", pacing)
        assert next(pictures(f"rtsps://127.0.0.1:{port}/door"))[1].shape == (240, 320, 3)


class SlowCamera(Camera):
    """Motion JPEG at five pictures a second."""

    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace;boundary=frame")
        self.end_headers()
        jpeg = cv2.imencode(".jpg", scenery())[1].tobytes()
        for _ in range(12):
            self.wfile.write(b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(jpeg))
            self.wfile.write(jpeg + b"\r\n")
            time.sleep(0.2)


def test_motion_jpeg_over_http_is_timed_by_its_arrival(web):
    web.RequestHandlerClass = SlowCamera
    shots = list(itertools.islice(pictures(f"http://127.0.0.1:{web.server_port}/video"), 12))
    assert [pixels.shape for _, pixels in shots] == [(240, 320, 3)] * 12
    assert shots[-1][0] > 1.2  # at the 25 a second that FFmpeg assumes, it would be 0.44


@pytest.mark.parametrize("codec", ["libx264", "libx265"])
def test_a_camera_joined_between_keyframes_gives_no_grey_picture(tmp_path, codec):
    clip = write_pacing(tmp_path / "door.mp4", 1, codec=codec)
    with RtspServer(tmp_path) as server:
        url = server.publish("door", clip)
        time.sleep(0.3)
        _, first = next(pictures(url))
    assert np.abs(first.astype(int) - scenery())[120:].mean() < 6


@pytest.mark.parametrize("codec", ["libx264", "libx265"])
def test_packets_that_a_camera_drops_give_no_smeared_picture(tmp_path, codec, capfd):
    panning = noisy((np.roll(scenery(), 3 * i, axis=1) for i in range(RATE)), 8)
    clip = write_video(tmp_path / "door.mp4", panning, codec, keyframe_every=3, crf="20")
    true = {pixels.tobytes() for _, pixels in pictures(clip)}
    numbers, lost = itertools.count(1), []

    def loses(packet):
        return next(numbers) % 97 == 0 and not lost.append(packet)

    with RtspServer(tmp_path) as server, lossy_relay(server.port, loses) as port:
        server.publish("door", clip)
        got = [pixels.tobytes() for _, pixels in itertools.islice(pictures(f"rtsp://127.0.0.1:{port}/door"), 20)]
    assert (len(got), len(lost) >= 2) == (20, True)
    assert sum(picture not in true for picture in got) == 0
    assert capfd.readouterr().err == ""


def test_a_second_stream_keeps_watch_and_the_visit_is_whole(rig, tmp_path):
    scene = scenery(640, 368)
    visit = range(4 * RATE + 8, 5 * RATE + 8)
    large = [with_blob(scene, 6 * i - 300, 100, 60) if i in visit else scene for i in range(8 * RATE)]
    clips = {
        "large": write_video(tmp_path / "large.mp4", large, keyframe_every=30),
        "small": write_video(tmp_path / "small.mp4", (picture[::2, ::2] for picture in large), keyframe_every=5),
    }
    rig.start(clips["large"], second_stream=str(clips["small"]))
    calm = rig.until(Stats, lambda stats: stats.received > 3 * RATE)
    rig.until(Delivery, lambda delivery: delivery.frame.time_s > visit.stop / RATE)

    assert calm.decoded <= 30 + 2
    times_s = [d.frame.time_s for d in rig.seen(Delivery) if d.frame.changed and d.frame.time_s > 1]
    assert times_s[0] == pytest.approx(visit.start / RATE, abs=0.25)
    assert len(times_s) >= 4
