"""What a reader costs, with a stand-in for the worker that follows whatever changes. Linux only.

python -m tests.benchmarks.readers replay VIDEO...   CPU of the reader and the receiving end, against decoding alone
python -m tests.benchmarks.readers live VIDEO        the same over RTSP, without and with a second stream
python -m tests.benchmarks.readers reconnect VIDEO   memory and open files over 200 reconnections
"""

import argparse
import re
import tempfile
import time
from pathlib import Path

import av

from agent import environment
from streams.clips import pictures
from streams.frames import Request
from streams.messages import CameraDown, CameraUp, Delivery, Ended, Stats
from tests.benchmarks.daemons import cpu_s
from tests.helpers.readers import Rig
from tests.helpers.rtsp import RtspServer
from tests.helpers.videos import write_video


def decoding_cost(video):
    """CPU seconds for each second of video, and the video's length."""
    start_s = time.process_time()
    with av.open(str(video)) as container:
        container.streams.video[0].cctx.thread_count = 1
        length_s = max(frame.time for frame in container.decode(video=0))
    return (time.process_time() - start_s) / length_s, length_s


def own_memory_mb(process):
    return int(re.search(r"^Anonymous:\s+(\d+)", Path(f"/proc/{process.pid}/smaps_rollup").read_text(), re.M)[1]) / 1024


def follow(rig, reader):
    """The CPU seconds of both ends, from the first frame to the last."""
    start_s = None
    while not isinstance(report := rig.feed.receive(30), Ended | None):
        if isinstance(report, Delivery):
            start_s = start_s or cpu_s(reader.pid) + time.process_time()
            regions = tuple(box for box in report.frame.changed if box.height < report.frame.height)
            rig.feed.ask(report.camera, Request(regions, 0.13 if regions else 0.2))
    return cpu_s(reader.pid) + time.process_time() - start_s


def replay(video):
    decoding, length_s = decoding_cost(video)
    with Rig() as rig:
        spent_s = follow(rig, rig.start(video, replay=True))
        print(f"{video}: decoding alone {decoding:.4f}, reader {spent_s / length_s / decoding:.2f} times that")


def live(video):
    decoding, length_s = decoding_cost(video)
    with tempfile.TemporaryDirectory() as folder, RtspServer(Path(folder)) as server:
        small = write_video(Path(folder, "small.mp4"), (pixels for _, pixels in pictures(video, longest_px=640)))
        large_url, small_url = server.publish("large", video), server.publish("small", small)
        with Rig() as rig:
            readers = {"alone": rig.start(large_url, "alone")}
            readers["with a second stream"] = rig.start(large_url, "with a second stream", second_stream=small_url)
            rig.until(Stats, lambda _: len(rig.seen(CameraUp)) == 2)
            before_s = {name: cpu_s(reader.pid) for name, reader in readers.items()}
            rig.until(Delivery, lambda delivery: delivery.frame.time_s > length_s, 2 * length_s)
            for name, reader in readers.items():
                changes_s = [d.frame.time_s for d in rig.seen(Delivery, name)[1:] if d.frame.changed]
                print(
                    f"{name}: {(cpu_s(reader.pid) - before_s[name]) / length_s / decoding:.2f} times decoding alone;"
                    f" changes at {', '.join(f'{t:.1f}' for t in changes_s)}"
                )


def reconnect(video):
    with tempfile.TemporaryDirectory() as folder, RtspServer(Path(folder)) as server, Rig() as rig:
        reader = rig.start(server.url("door"))
        for count in range(201):
            server.publish("door", video)
            rig.until(CameraUp)
            if count % 20 == 0:
                files = len(list(Path(f"/proc/{reader.pid}/fd").iterdir()))
                print(f"{count}: {own_memory_mb(reader):.1f} MB, {files} open files", flush=True)
            server.unpublish("door")
            rig.until(CameraDown)
            rig.reports.clear()


if __name__ == "__main__":
    measures = {measure.__name__: measure for measure in (replay, live, reconnect)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("videos", type=Path, nargs="+")
    arguments = parser.parse_args()
    environment.prepare()  # for the readers, which inherit it
    for path in arguments.videos:
        measures[arguments.measure](path)
