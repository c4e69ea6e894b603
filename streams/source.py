"""Opening a camera or a file, and reading its packets with their true times. Nothing is decoded here."""

import errno
import math
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import av
from av.container import InputContainer

from streams import address, rtp
from streams.errors import UserError
from streams.geometry import AS_TAGGED, Geometry

MAX_PIXELS = 8192 * 4608
NO_PICTURE = "no picture could be decoded: it is damaged, or over the limit of 8192×4608"
OPEN_TIMEOUT_S = 5.0
READ_TIMEOUT_S = 2.5
"""FFmpeg's RTSP client gives up after twice this."""
_LONGEST_LIVE_GAP_S = 10.0
_LONGEST_REORDERING_S = 1.0
_FALLBACK_RATE = 25
_RTSP_OPTIONS = {
    "rtsp_transport": "tcp",  # a packet lost over UDP smears the picture, and no decoder says so
    "allowed_media_types": "video",
    "probesize": "32",  # the session's description names the codec; probing would only delay the first frame
    **rtp.OPTIONS,
}
_HTTP_OPTIONS = {"analyzeduration": "500000", "fpsprobesize": "0"}
# Opening may decode a picture. Up to this bound it learns the size, which a refusal can then quote.
_PROBE_OPTIONS = {"max_pixels": str(2 * MAX_PIXELS)}
_TLS_OPTIONS = {"tls_verify": "0"}  # cameras sign their own certificates
_PROTOCOL_OPTIONS = {
    "rtsp": _RTSP_OPTIONS,
    "rtsps": _RTSP_OPTIONS | _TLS_OPTIONS,
    "http": _HTTP_OPTIONS,
    "https": _HTTP_OPTIONS | _TLS_OPTIONS,
}
_TEXT_CODECS = {"ansi", "bintext", "xbin", "idf"}  # FFmpeg will gladly film a text file


class SourceError(UserError):
    """A source failed. The message never holds its address, so it is safe to show."""


class PasswordRefused(SourceError):
    """Trying again soon may lock the camera's account."""


@dataclass(frozen=True)
class Chunk:
    """One compressed picture. Its packet's `pts` is `time_s` in microseconds, which a decoder hands on."""

    packet: "av.Packet[Any]"
    time_s: float
    arrived_s: float
    """On `time.monotonic`."""


class Source:
    """One connection to a camera, or one opening of a file."""

    def __init__(self, source: str, geometry: Geometry = AS_TAGGED) -> None:
        self._container = _open(source)
        try:
            self._stream = _video_stream(self._container)
        except SourceError:
            self._container.close()
            raise
        self.codec = self._stream.cctx
        tagged = self._stream.sample_aspect_ratio
        if geometry.pixel_aspect is None and tagged and tagged != self.codec.sample_aspect_ratio:
            geometry = replace(
                geometry, pixel_aspect=float(tagged)
            )  # as in any player, a container overrules its codec
        self.geometry = geometry
        self.is_recording = address.is_file(source) or self._container.duration is not None
        self.runs_ahead = self.is_recording or self._container.format.name == "hls"
        """Whether it delivers pictures sooner than a camera would."""
        self.received = 0
        self.end_s = 0.0
        """When the last picture read so far gives way to the next."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._container.close()

    def chunks(self, start_s: float = 0.0) -> Iterator[Chunk]:
        """The packets in decoding order. The first picture's time is `start_s`."""
        rate = float(self._stream.guessed_rate or 0)
        timeline = _Timeline(start_s, 1 / (rate if 1 <= rate <= 240 else _FALLBACK_RATE), self.is_recording)
        # Motion JPEG over HTTP carries no times, and FFmpeg would make up 25 a second.
        timeless = self._container.format.name == "mpjpeg" and not self.is_recording
        after_loss = False
        try:
            packets = self._container.demux(self._stream)
            for packet in rtp.flag_losses(packets) if self._container.format.name == "rtsp" else packets:
                if packet.size:
                    self.received += 1
                    # FFmpeg ends a picture only once it is reading the next, so it often flags the one before a hole.
                    packet.is_corrupt, after_loss = packet.is_corrupt or after_loss, packet.is_corrupt
                    arrived_s = time.monotonic()
                    time_s = timeline.place(arrived_s if timeless else _stamp_s(packet), packet)
                    packet.pts, packet.dts = round(time_s * 1e6), None
                    self.end_s = max(self.end_s, time_s + timeline.step_s)
                    yield Chunk(packet, time_s, arrived_s)
        except (av.FFmpegError, OSError) as error:
            raise _explain(error, "the picture froze: the camera stopped sending") from None


class _Timeline:
    """Turns timestamps into seconds that carry on smoothly where a source's clock is missing, restarts or leaps."""

    def __init__(self, start_s: float, step_s: float, is_recording: bool) -> None:
        self.step_s = step_s
        self._reach_s = (math.inf, math.inf) if is_recording else (_LONGEST_REORDERING_S, _LONGEST_LIVE_GAP_S)
        self._offset_s: float | None = None
        self._latest_s = start_s - step_s

    def place(self, stamp_s: float | None, packet: "av.Packet[Any]") -> float:
        time_s = self._latest_s + self.step_s
        if packet.is_discard:  # cut from a trimmed file: decoded for the sake of later pictures, but never shown
            return time_s
        if stamp_s is not None:
            back_s, ahead_s = self._reach_s
            if packet.is_keyframe:  # reordered pictures step back, but a keyframe never does
                back_s = 0.0
            if self._offset_s is None or not (-back_s < stamp_s + self._offset_s - self._latest_s < ahead_s):
                self._offset_s = time_s - stamp_s
            time_s = stamp_s + self._offset_s
        self._latest_s = max(self._latest_s, time_s)
        return time_s


def _stamp_s(packet: "av.Packet[Any]") -> float | None:
    stamp = packet.dts if packet.pts is None else packet.pts
    return None if stamp is None else stamp * packet.time_base.numerator / packet.time_base.denominator


def _open(source: str) -> InputContainer:
    if (device := address.webcam(source)) is not None:
        return _open_webcam(device)
    if (scheme := address.scheme(source)) is None:
        return _open_file(Path(source))
    if fault := address.fault(source):
        raise SourceError(fault)
    *likelier, last = address.spellings(source)
    for url in likelier:
        try:
            return _connect(url, None, _PROTOCOL_OPTIONS[scheme])
        except PasswordRefused:
            continue
    return _connect(last, None, _PROTOCOL_OPTIONS[scheme])


def _open_file(path: Path) -> InputContainer:
    try:
        # The prefix stops FFmpeg from taking "12:30.mp4" for a protocol.
        return av.open(f"file:{path}", options=_PROBE_OPTIONS)
    except OSError as error:
        raise SourceError(f"cannot read the file: {error.strerror}") from None
    except (av.FFmpegError, ValueError):
        raise SourceError("not a video, or one that was not written to its end") from None


def _open_webcam(device: str) -> InputContainer:
    driver, name = {
        "darwin": ("avfoundation", device),
        "win32": ("dshow", f"video={device}"),
    }.get(sys.platform, ("v4l2", f"/dev/video{device}" if device.isdigit() else device))
    try:
        return _connect(name, driver, {})
    except SourceError as error:
        raise SourceError(f"the webcam {device} gives no picture: {error}") from None


def _connect(url: str, driver: str | None, options: dict[str, str]) -> InputContainer:
    try:
        timeouts_s = (OPEN_TIMEOUT_S, READ_TIMEOUT_S)
        return av.open(url, "r", format=driver, options=options | _PROBE_OPTIONS, timeout=timeouts_s)
    except (av.FFmpegError, OSError) as error:
        raise _explain(error, f"no answer within {OPEN_TIMEOUT_S:.0f} s") from None


def _video_stream(container: InputContainer) -> av.VideoStream:
    for stream in container.streams.video:
        if stream.cctx is None:
            raise SourceError("the video is in a format that FFmpeg cannot decode")
        if stream.cctx.name not in _TEXT_CODECS and not stream.disposition & av.stream.Disposition.attached_pic:
            return stream
    raise SourceError("it holds no video")


def _explain(error: av.FFmpegError | OSError, timed_out: str) -> SourceError:
    """The cause in our words or the system's. The exception's own text quotes the URL, password and all."""
    if isinstance(error, av.error.HTTPUnauthorizedError | av.error.HTTPForbiddenError):
        return PasswordRefused("the camera refused the user name or password")
    if isinstance(error, av.error.HTTPNotFoundError | av.error.HTTPBadRequestError):
        return SourceError("the camera has no stream at this path")
    if isinstance(error, av.error.ExitError | TimeoutError):
        return SourceError(timed_out)
    if isinstance(error, av.error.InvalidDataError):
        return SourceError("what it sends is not video, or is damaged")
    if error.errno == errno.EIO:
        return SourceError("the host cannot be found, or broke the connection")
    return SourceError(str(error.strerror).lower())
