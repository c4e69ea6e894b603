"""What the daemon's benchmarks share. Each needs Linux, and DOORWARD_MODELS naming a folder with the weights."""

import os
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.helpers.commands import Doorward, descendants


@contextmanager
def installation():
    """The `doorward` command on a new data folder."""
    weights = Path(os.environ["DOORWARD_MODELS"]).resolve()
    with tempfile.TemporaryDirectory() as scratch, Doorward(Path(scratch) / "data", weights, Path(scratch)) as doorward:
        doorward.env["DOORWARD_WEB_PORT"] = "0"  # any that is free
        yield doorward


def family(pid):
    return [pid, *descendants(pid)]


def memory_mb(pid, kind="Pss"):
    """Of a process and all that it started. Unlike Pss, Rss does not change with what else runs on the machine."""
    lines = (line for each in family(pid) for line in Path(f"/proc/{each}/smaps_rollup").read_text().splitlines())
    return sum(int(line.split()[1]) for line in lines if line.startswith(f"{kind}:")) / 1024


def open_files(pid):
    return sum(len(list(Path(f"/proc/{each}/fd").iterdir())) for each in family(pid))


def cpu_s(pid):
    threads = (path for each in family(pid) for path in Path(f"/proc/{each}/task").glob("*/schedstat"))
    return sum(int(path.read_text().split()[0]) for path in threads) / 1e9
