"""The doorway benchmark's recordings and scores. `python -m tests.benchmarks.doorway WORK NAME...` makes recordings."""

import json
import os
import subprocess
import sys
from pathlib import Path

SHARED = Path(os.environ.get("DOORWARD_SHARED", "../shared")).resolve()
SEEDS = (0, 1, 2)
_HD = "--size 1920 1080 --conditions day"
RECIPES = {
    **{f"door{seed}": f"--seed {seed}" for seed in SEEDS},
    **{f"large{seed}": f"--seed {seed} --known 300" for seed in SEEDS},
    **{f"one{seed}": f"--seed {seed} --photos 1" for seed in SEEDS},
    "busy": f"{_HD} --visitors 12 --strangers 12",
    "noisy": f"{_HD} --visitors 12 --strangers 12 --kbps 4000",
    "quiet": f"{_HD} --visitors 2 --strangers 1 --lanes 1 --gap 30",
    "crowd": "--size 3840 1080 --conditions day --visitors 50 --strangers 150 --lanes 20 --gap 0.6",
    "uhd": "--size 3840 2160 --conditions day --visitors 6 --strangers 6",
    "fit0": "--half fit --seed 10 --known 300 --visitors 300 --strangers 300",
    "fit1": "--half fit --seed 11 --known 160 --visitors 160 --strangers 500",
}


def script(name, *arguments):
    command = ["uv", "run", "--quiet", SHARED / "doorway" / name, *arguments]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def recording(work, name):
    """Its folder. It is made if it is not there yet."""
    if not (work / name / "truth.json").exists():
        print(script("make.py", work / name, *RECIPES[name].split()), end="", file=sys.stderr)
    return work / name


def peers(measure, folder):
    return [json.loads(line) for line in script("peers.py", measure, folder).splitlines()]


def truth_for(folder, enrolled):
    """The recording's visits, with those of everyone who is not in `enrolled` as strangers'."""
    visits = json.loads((folder / "truth.json").read_bytes())
    return [visit | {"enrolled": visit["person"] in enrolled} for visit in visits]


def score(*runs):
    """The benchmark's own score of one or more (truth, events), laid end to end."""
    sys.path.append(str(SHARED / "doorway"))
    import score as benchmark

    truth, events, start_s = [], [], 0.0
    for visits, told in runs:
        truth += [visit | {"start": visit["start"] + start_s, "end": visit["end"] + start_s} for visit in visits]
        events += [event | {"media_time": event["media_time"] + start_s} for event in told if event.get("box")]
        start_s = truth[-1]["end"] + 1000
    return benchmark.score(truth, events)


if __name__ == "__main__":
    for each in sys.argv[2:]:
        recording(Path(sys.argv[1]), each)
