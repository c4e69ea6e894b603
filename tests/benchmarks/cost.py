"""CPU seconds of all of `replay`'s processes for each second of video, beside the peers': for docs/performance.md.

    python -m tests.benchmarks.cost WORK [ROW...]

A recording is replayed once and then three times over, and the difference leaves start-up out. Needs a quiet machine.
"""

import resource
import sys
from itertools import chain
from pathlib import Path
from statistics import median

import av

from tests.benchmarks.daemons import installation
from tests.benchmarks.doorway import RECIPES, SHARED, peers, recording, score, truth_for
from tests.benchmarks.readers import decoding_cost

ROUNDS = 3
WITH_PEERS = ("busy", "noisy", "quiet")


def encoded(path, sources, codec, rate, options):
    """The sources' pictures, end to end."""
    if not path.exists():
        frames = (frame for source in sources for frame in av.open(source).decode(video=0))
        with av.open(path, "w") as target:
            first = next(frames)
            stream = target.add_stream(codec, rate=rate, width=first.width, height=first.height, options=options)
            for frame in chain([first], frames):
                target.mux(stream.encode(av.VideoFrame.from_ndarray(frame.to_ndarray(format="yuv420p"), "yuv420p")))
            target.mux(stream.encode())
    return path


def video_for(work, row, folder):
    if row == "h265":
        options = {"preset": "ultrafast", "crf": "25", "x265-params": "keyint=30:bframes=0:log-level=none"}
        return encoded(folder / "h265.mp4", [folder / "door.mp4"], "libx265", 15, options)
    if row == "real":
        clips = sorted((SHARED / "data/video/signers").rglob("*.mkv"))
        return encoded(work / "real.mp4", clips, "libx264", 30, {"preset": "veryfast", "g": "60", "bf": "0"})
    return SHARED / "data/video/car-detection.mp4" if row == "cars" else folder / "door.mp4"


def repeated(video, times, path):
    """The same packets, several times over."""
    with av.open(video) as first, av.open(path, "w") as target:
        stream, length = target.add_stream_from_template(first.streams.video[0]), first.streams.video[0].duration
        for lap in range(times):
            with av.open(video) as source:
                for packet in (packet for packet in source.demux(video=0) if packet.size):
                    packet.pts, packet.dts, packet.stream = packet.pts + lap * length, packet.dts + lap * length, stream
                    target.mux(packet)
    return path


def replay(doorward, video):
    """CPU seconds, and the events."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    events = doorward.lines("replay", video)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2]), events


def measure(work, row):
    folder = recording(work, row if row in RECIPES else "busy")
    engine, video = "classic" if row == "classic" else "neural", video_for(work, row, folder)
    with installation() as doorward:
        doorward.configure(f'engine = "{engine}"\n')
        doorward("import", folder / "gallery", check=False)
        events = replay(doorward, video)[1]
        thrice = repeated(video, 3, doorward.working_folder / "thrice.mp4")
        costs, decodings = [], []
        for _ in range(ROUNDS if row in WITH_PEERS else 1):
            alone, length_s = decoding_cost(video)
            decodings.append(alone)
            costs.append((replay(doorward, thrice)[0] - replay(doorward, video)[0]) / 2 / length_s)
    print(f"{row}: {median(costs):.4f} ({min(costs):.4f} to {max(costs):.4f}); decoding alone {median(decodings):.4f}")
    if video.parent == folder:
        truth = truth_for(folder, {each.name for each in (folder / "gallery").iterdir()})
        result = score((truth[::-1], events))  # in a crowd, the last visit's time for a late verdict overlaps the next
        print(f"  named {result['named_right']} of {result['known_visits']}, {result['wrong_names']} wrong")
    for peer in peers("cost", folder) if row in WITH_PEERS else ():
        print(f"  {peer['job']}: {peer['cpu_s_per_video_s']}, named {peer.get('named_right')}", flush=True)


if __name__ == "__main__":
    for name in sys.argv[2:] or [*WITH_PEERS, "classic", "h265", "uhd", "crowd", "real", "cars"]:
        measure(Path(sys.argv[1]).resolve(), name)
