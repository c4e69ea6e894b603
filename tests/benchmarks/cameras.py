"""Many live cameras at once: the names against replay's, the delay to a subscriber, memory and CPU.

python -m tests.benchmarks.cameras FOLDER [CAMERAS] [SECONDS]

FOLDER holds door.mp4 and gallery/. Each camera plays the file at its own pace, again and again.
"""

import sys
import time
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

import av

from tests.benchmarks.daemons import cpu_s, installation, memory_mb
from tests.helpers.commands import cameras


def listen(listener, seconds):
    """The delay of each verdict, from its frame's arrival."""
    deadline, delays_ms = time.monotonic() + seconds, []
    while (left_s := deadline - time.monotonic()) > 0 and (event := listener.subscriber.receive(left_s)):
        listener.events.append(event)
        if event.type in ("identified", "unknown"):
            delays_ms.append(1000 * (datetime.now(UTC) - event.moment).total_seconds())
    return sorted(delays_ms)


def main(folder, count=16, seconds=300):
    video = folder / "door.mp4"
    with av.open(video) as container:
        length_s = container.duration / av.time_base
    with installation() as doorward:
        doorward("import", folder / "gallery")
        replayed = [event for event in doorward.lines("replay", video) if event["type"] == "identified"]
        doorward.configure("".join(cameras(**{f"c{n}": video}) + "loop = true\n" for n in range(count)))
        daemon, listener = doorward.daemon(), doorward.listen()
        for _ in range(count):
            listener.next("camera_up")
        began_s = cpu_s(daemon.process.pid)
        delays_ms = listen(listener, seconds)
        cores, status = (cpu_s(daemon.process.pid) - began_s) / seconds, doorward.status()
        print(f"{count} cameras: {memory_mb(daemon.process.pid):.0f} MB PSS, {cores:.3f} cores")
        print("overloaded at times" if "Overloaded" in daemon.stderr else "never overloaded")
    expected = Counter(
        (camera["id"], event["person"]["name"])
        for camera in status["cameras"]
        for event in replayed
        for lap in range(int(camera["media_time"] // length_s) + 1)
        if lap * length_s + event["media_time"] < camera["media_time"] - 2
    )
    named = Counter((event.camera, event.person.name) for event in listener.events if event.type == "identified")
    others = sum(times for (_, name), times in named.items() if name not in {e["person"]["name"] for e in replayed})
    print(f"{(named & expected).total()} of replay's {expected.total()} names, and {others} that it never gave")
    print(f"delay: median {delays_ms[len(delays_ms) // 2]:.0f} ms, 95% {delays_ms[int(0.95 * len(delays_ms))]:.0f} ms")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), *map(int, sys.argv[2:]))
