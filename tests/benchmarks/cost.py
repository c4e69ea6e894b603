"""CPU seconds of all of `replay`'s processes for each second of video, beside the peers': for docs/performance.md.

    python -m tests.benchmarks.cost WORK [ROW...]

A recording is replayed once and then three times over, and the difference leaves start-up out. Needs a quiet machine.
"""

import resource
import sys
import time
from pathlib import Path
from statistics import median

import av

from tests.benchmarks.daemons import installation
from tests.benchmarks.doorway import SHARED, peers, recording, score, truth_for

ROUNDS = 3
WITH_PEERS = ("busy", "noisy", "quiet")


def as_h265(video):
    if not (path := video.with_name("h265.mp4")).exists():
        with av.open(video) as source, av.open(path, "w") as target:
            first = next(frames := source.decode(video=0))
            options = {"preset": "ultrafast", "crf": "25", "x265-params": "keyint=30:bframes=0:log-level=none"}
            stream = target.add_stream("libx265", rate=15, width=first.width, height=first.height, options=options)
            target.mux(stream.encode(first))
            for frame in frames:
                frame.pict_type = av.video.frame.PictureType.NONE
                target.mux(stream.encode(frame))
            target.mux(stream.encode())
    return path


def row_parts(work, row):
    """Its engine, its video, and the recording whose gallery is enrolled."""
    folder = recording(work, row if row in (*WITH_PEERS, "crowd", "uhd") else "busy")
    if row == "real":
        return (
            "neural",
            max((SHARED / "data/video/signers").rglob("*.mkv"), key=lambda path: path.stat().st_size),
            folder,
        )
    if row == "cars":
        return "neural", next((SHARED / "data/video").rglob("*car*.mp4")), folder
    video = as_h265(folder / "door.mp4") if row == "h265" else folder / "door.mp4"
    return "classic" if row == "classic" else "neural", video, folder


def decoding(video):
    """The cost of decoding alone, and the video's length."""
    began_s = time.process_time()
    with av.open(video) as container:
        container.streams.video[0].thread_count = 1
        length_s = container.duration / av.time_base
        for _ in container.decode(video=0):
            pass
    return (time.process_time() - began_s) / length_s, length_s


def replay(doorward, video, times):
    """CPU seconds, and the events."""
    copies = [doorward.working_folder / f"copy{number}{video.suffix}" for number in range(times)]
    for copy in copies:
        copy.unlink(missing_ok=True)
        copy.symlink_to(video)
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    events = doorward.lines("replay", *copies)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2]), events


def measure(work, row):
    engine, video, folder = row_parts(work, row)
    with installation() as doorward:
        doorward.configure(f'engine = "{engine}"\n')
        doorward("import", folder / "gallery", check=False)
        events = replay(doorward, video, 1)[1]
        costs, decodings = [], []
        for _ in range(ROUNDS):
            alone, length_s = decoding(video)
            decodings.append(alone)
            costs.append((replay(doorward, video, 3)[0] - replay(doorward, video, 1)[0]) / 2 / length_s)
    print(f"{row}: {median(costs):.4f} ({min(costs):.4f} to {max(costs):.4f}); decoding alone {median(decodings):.4f}")
    if video.parent == folder:
        result = score((truth_for(folder, {each.name for each in (folder / "gallery").iterdir()}), events))
        print(f"  named {result['named_right']} of {result['known_visits']}, {result['wrong_names']} wrong")
    for peer in peers("cost", folder) if row in WITH_PEERS else ():
        print(f"  {peer['job']}: {peer['cpu_s_per_video_s']}, named {peer.get('named_right')}", flush=True)


if __name__ == "__main__":
    for name in sys.argv[2:] or [*WITH_PEERS, "classic", "h265", "uhd", "crowd", "real", "cars"]:
        measure(Path(sys.argv[1]).resolve(), name)
