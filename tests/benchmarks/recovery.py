"""How long the daemon takes to mend each fault, and to follow the gallery.

python -m tests.benchmarks.recovery
"""

import os
import signal
import time
from contextlib import contextmanager

from agent.demo.film import film
from tests.benchmarks.daemons import installation
from tests.helpers.commands import cameras
from tests.helpers.rtsp import RtspServer


@contextmanager
def timed(label):
    began = time.monotonic()
    yield
    print(f"{time.monotonic() - began:5.1f} s  {label}", flush=True)


def main():
    with installation() as doorward, RtspServer(doorward.working_folder) as server:
        sample = film(doorward.working_folder, 1, 0, visit_s=180, size=(320, 240), face_px=(80, 90), lanes=1)
        doorward("import", sample.gallery)
        doorward.configure(cameras(door=server.publish("door", sample.video)))
        daemon, listener = doorward.daemon(), doorward.listen()
        listener.next("identified")
        for number in (signal.SIGKILL, signal.SIGSTOP):
            for label, part in (("reader", "cameras"), ("worker", "workers")):
                os.kill(doorward.status()[part][0]["pid"], number)
                with timed(f"from {number.name} of the {label} to camera_up"):
                    listener.next("camera_up")
                listener.next("identified")
        for label, fail, mend in (("killed", server.kill, server.start), ("frozen", server.freeze, server.thaw)):
            fail()
            listener.next("camera_down")
            time.sleep(20)  # long enough for the back-off to reach its longest
            mend()
            with timed(f"from the return of a {label} camera to camera_up"):
                listener.next("camera_up")
            listener.next("identified")
        doorward("forget", sample.visits[0].name, "--yes")
        with timed("from forget to retracted"):
            listener.next("retracted")
        doorward("import", sample.gallery)
        with timed("from import to identified"):
            listener.next("identified")
        with timed("from SIGTERM to the end"):
            daemon.stop()


if __name__ == "__main__":
    main()
