"""A real RTSP server on loopback, with files published to it as cameras."""

import contextlib
import json
import signal
import socket
import subprocess
import threading
import time
from urllib.parse import quote

import av

from tests.helpers.programs import require

USER = "cam"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class RtspServer:
    """mediamtx. Its cameras publish again by themselves after `kill` and `start`, as after a reboot."""

    def __init__(self, folder, password=None, host="127.0.0.1"):
        self._program = require("mediamtx")
        self.host, self.port = host, free_port()
        self._folder = folder
        self._password = password
        self._process = None
        self._publishers = {}
        self.settings = {}

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()
        for name in list(self._publishers):
            self.unpublish(name)

    def url(self, name):
        """A camera's address, with the right password."""
        credentials = f"{USER}:{quote(self._password, safe='')}@" if self._password else ""
        return f"rtsp://{credentials}{self.host}:{self.port}/{name}"

    def start(self):
        anyone = {"user": "any", "permissions": [{"action": "publish"}]}
        viewer = {"user": USER, "pass": self._password} if self._password else {"user": "any"}
        settings = {
            "logLevel": "error",
            "rtspAddress": f"{self.host}:{self.port}",
            "rtspTransports": ["tcp"],
            **dict.fromkeys(["rtmp", "hls", "webrtc", "srt", "api", "metrics", "pprof", "playback"], False),
            "authInternalUsers": [anyone, viewer | {"permissions": [{"action": "read"}]}],
            "paths": {"all_others": {}},
            **self.settings,
        }
        path = self._folder / f"mediamtx-{self.port}.yml"
        path.write_text(json.dumps(settings))
        self._process = subprocess.Popen([self._program, path], cwd=self._folder)
        deadline = time.monotonic() + 20
        while self._process.poll() is None and time.monotonic() < deadline:
            with contextlib.suppress(OSError), socket.create_connection((self.host, self.port)):
                return
            time.sleep(0.05)
        self.kill()
        raise RuntimeError("mediamtx did not start")

    def kill(self):
        if self._process:
            self._process.kill()
            self._process.wait()

    def freeze(self):
        self._process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self._process.send_signal(signal.SIGCONT)

    def publish(self, name, clip, loop=True):
        """Play a file's packets, at its own pace, as the camera `name`. Returns the address once it is on air."""
        self.unpublish(name)
        publisher = self._publishers[name] = _Publisher(clip, f"rtsp://{self.host}:{self.port}/{name}", loop)
        publisher.start()
        assert publisher.on_air.wait(20), f"could not publish {clip}"
        return self.url(name)

    def unpublish(self, name):
        if publisher := self._publishers.pop(name, None):
            publisher.stopped.set()
            publisher.join()


@contextlib.contextmanager
def lossy_relay(port, loses):
    """A port that passes one RTSP session on, but for the RTP packets for which `loses(packet)` is true."""

    def requests(viewer, server):
        with contextlib.suppress(OSError):
            while data := viewer.recv(65536):
                server.sendall(data)

    def relay():
        with listener.accept()[0] as viewer, socket.create_connection(("127.0.0.1", port)) as server:
            threading.Thread(target=requests, args=(viewer, server), daemon=True).start()
            with contextlib.suppress(OSError), server.makefile("rb") as replies:
                while data := replies.read(1):
                    if data == b"$":  # then a channel, a length and a packet
                        data += replies.read(3)
                        data += replies.read(int.from_bytes(data[2:]))
                    if not (data.startswith(b"$\0") and loses(data[4:])):
                        viewer.sendall(data)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=relay, daemon=True).start()
        yield listener.getsockname()[1]


class _Publisher(threading.Thread):
    def __init__(self, clip, url, loop):
        super().__init__(daemon=True)
        self.on_air, self.stopped = threading.Event(), threading.Event()
        self._clip, self._url, self._loop = clip, url, loop

    def run(self):
        while not self.stopped.is_set():
            try:
                with av.open(self._url, "w", format="rtsp", options={"rtsp_transport": "tcp"}) as output:
                    self._play(output)
                return
            except (av.FFmpegError, OSError):
                self.stopped.wait(0.2)

    def _play(self, output):
        with av.open(str(self._clip)) as clip:
            video = clip.streams.video[0]
            stream = output.add_stream_from_template(video)
            time_base, step = video.time_base, round(1 / (video.average_rate * video.time_base))
            packets = [(bytes(p), p.pts, p.is_keyframe) for p in clip.demux(video) if p.size]
        output.start_encoding()
        self.on_air.set()
        # Matroska keeps no decoding times, but they are the presentation times in order, made early enough.
        in_order = sorted(pts for _, pts, _ in packets)
        lead = max(dts - pts for dts, (_, pts, _) in zip(in_order, packets, strict=True))
        started_s, offset = time.monotonic(), -in_order[0]
        while True:
            for dts, (data, pts, is_keyframe) in zip(in_order, packets, strict=True):
                if self.stopped.wait(started_s + float((dts + offset) * time_base) - time.monotonic()):
                    return
                packet = av.Packet(data)
                packet.pts, packet.dts, packet.is_keyframe = pts + offset + lead, dts + offset, is_keyframe
                packet.stream, packet.time_base = stream, time_base
                output.mux(packet)
            if not self._loop:
                return
            offset += in_order[-1] - in_order[0] + step
