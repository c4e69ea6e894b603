"""The doorway benchmark through `import` and `replay`, three seeds pooled: the tables of docs/accuracy.md.

    python -m tests.benchmarks.accuracy WORK [ROW...]

Recordings are made in the folder WORK, and kept. A row takes about three minutes of one core.
"""

import json
import shutil
import sys
from pathlib import Path

from tests.benchmarks.clip_gallery import write_clips
from tests.benchmarks.daemons import installation
from tests.benchmarks.doorway import SEEDS, peers, recording, score, truth_for

ROWS = {  # engine, recording, gallery, and how many of its people are enrolled
    "default": ("neural", "door", "gallery", None),
    "1-person": ("neural", "door", "gallery", 1),
    "5-people": ("neural", "door", "gallery", 5),
    "300-people": ("neural", "large", "gallery", None),
    "one-photo": ("neural", "one", "gallery", None),
    "clips": ("neural", "door", "gallery-clips", None),
    "classic": ("classic", "door", "gallery", None),
    "classic-clips": ("classic", "door", "gallery-clips", None),
}


def run(folder, engine, gallery, count):
    """A small gallery is the first people to visit. The rest of those who would have been enrolled are strangers."""
    if gallery == "gallery-clips":
        write_clips(folder)
    visitors = dict.fromkeys(visit["person"] for visit in truth_for(folder, ()))
    everyone = {each.name for each in (folder / gallery).iterdir()}
    names = [name for name in visitors if name in everyone][:count] if count else everyone
    with installation() as doorward:
        doorward.configure(f'engine = "{engine}"\n')
        for name in names:
            shutil.copytree(folder / gallery / name, doorward.working_folder / "gallery" / name)
        doorward("import", "gallery", check=False)  # someone whose photos are refused counts as missed
        return truth_for(folder, names), doorward.lines("replay", folder / "door.mp4")


def unknown_by_condition(runs):
    def only(condition):
        return [([visit for visit in truth if visit["condition"] == condition], events) for truth, events in runs]

    return {condition: score(*only(condition))["known_called_unknown"] for condition in ("day", "far", "night")}


def main(work, rows):
    for row in rows:
        if row == "peers":
            for seed in SEEDS:
                for result in peers("accuracy", recording(work, f"door{seed}")):
                    print(json.dumps({"seed": seed} | result), flush=True)
            continue
        engine, kind, gallery, count = ROWS[row]
        runs = [run(recording(work, f"{kind}{seed}"), engine, gallery, count) for seed in SEEDS]
        (work / f"events-{row}.json").write_text(json.dumps(runs))
        print(
            json.dumps({"row": row} | score(*runs) | {"known_called_unknown": unknown_by_condition(runs)}), flush=True
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), sys.argv[2:] or [*ROWS, "peers"])
