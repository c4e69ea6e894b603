"""Whether memory and open files stay level, over a long replay and over many reconnections.

python -m tests.benchmarks.soak replay [HOURS]
python -m tests.benchmarks.soak reconnect [TIMES]
"""

import math
import sys
import time
from collections import Counter

import av

from agent.demo.film import film
from streams.clips import ClipWriter, pictures
from tests.benchmarks.daemons import cpu_s, family, installation, memory_mb, open_files
from tests.helpers.commands import cameras, json_lines
from tests.helpers.rtsp import RtspServer

VISITS_AN_HOUR = 10_000 / 24
VISIT_S = 1.4


def thinned(clip):
    """As a camera at 5 frames a second would give it, which is about what a worker asks for."""
    kept = (pixels for _, pixels in pictures(clip, interval_s=0.2))
    with ClipWriter(path := clip.with_stem("thin"), 5, {"g": "10"}) as writer:
        for number, pixels in enumerate(kept):
            writer.write(number / 5, pixels)
    return path


def repeat(clip, path, times):
    with av.open(clip) as source, av.open(path, "w") as target:
        stream, offset = target.add_stream_from_template(source.streams.video[0]), 0
        for _ in range(times):
            source.seek(0)
            for packet in filter(lambda packet: packet.size, source.demux(video=0)):
                packet.pts, packet.dts, packet.stream = packet.pts + offset, packet.dts + offset, stream
                end = packet.pts + packet.duration
                target.mux(packet)
            offset = end


def report(samples):
    """The first tenth is warm-up."""
    (first_mb, first_files), *_, (last_mb, last_files) = warm = samples[len(samples) // 10 :]
    most_mb = max(memory for memory, _ in warm)
    print(f"RSS {first_mb:.1f} MB after warm-up, {last_mb:.1f} at the end, at most {most_mb / first_mb - 1:+.1%}")
    print(f"open files: {first_files} after warm-up, {last_files} at the end")


def replay(doorward, hours=24.0):
    gap_s = 3600 / VISITS_AN_HOUR - VISIT_S + 0.35  # the film's start and end are shorter than a gap
    sample = film(doorward.working_folder, 6, 6, visit_s=VISIT_S, gap_s=gap_s, size=(256, 160), face_px=(56, 80))
    doorward("import", sample.gallery)
    repeat(thinned(sample.video), doorward.working_folder / "long.ts", math.ceil(3600 * hours / sample.duration_s))
    running, samples, spent_s = doorward.start("replay", "long.ts", "--json"), [], 0.0
    while running.process.poll() is None:
        time.sleep(2)
        try:
            pid = running.process.pid
            if len(family(pid)) == 4:  # the supervisor, Python's resource tracker, a worker and a reader
                samples.append((memory_mb(pid, "Rss"), open_files(pid)))
                spent_s = cpu_s(pid)
        except OSError:
            continue  # it ended while being measured
    assert running.process.returncode == 0, running.stderr
    ends = [event for event in json_lines(running.stdout) if event["type"] == "left"]
    print(f"{len(ends)} visits in {ends[-1]['media_time'] / 3600:.2f} h of video, for {spent_s:.0f} s of CPU")
    print(dict(Counter(end["outcome"] for end in ends)), end="; ")
    print(f"{sum(end['evidence']['gsim'] is not None for end in ends)} with a G-SIM score")
    report(samples)


def reconnect(doorward, times=200):
    sample = film(doorward.working_folder, 1, 0, visit_s=3, size=(320, 240), lanes=1)
    doorward("import", sample.gallery)
    with RtspServer(doorward.working_folder) as server:
        doorward.configure(cameras(door=server.publish("door", sample.video)))
        pid, listener, samples = doorward.daemon().process.pid, doorward.listen(), []
        for _ in range(int(times)):
            listener.next("camera_up")
            time.sleep(0.7)  # so that a visit is under way
            samples.append((memory_mb(pid, "Rss"), open_files(pid)))
            server.publish("door", sample.video)
            listener.next("camera_down")
        visits = sum(event.type == "left" for event in listener.events)
        print(f"{len(samples)} reconnections and {visits} visits, for {cpu_s(pid):.0f} s of CPU")
        report(samples)


if __name__ == "__main__":
    with installation() as installed:
        {"replay": replay, "reconnect": reconnect}[sys.argv[1]](installed, *map(float, sys.argv[2:]))
