"""Give a doorway recording a second gallery, `gallery-clips`, in which people are enrolled from a clip.

    python -m tests.benchmarks.clip_gallery RECORDING [--data ../shared/data]

A clip is made of pictures that the person's visits do not show. LFW's people have no sequences, and are left out.
"""

import argparse
import json
import re
from pathlib import Path

import cv2

from streams.clips import ClipWriter

PICTURE_S = 0.3


def clip_pictures(dataset, folder):
    files = sorted(folder.iterdir())
    if dataset.startswith("faces9"):
        return files[:10]
    if dataset == "fei":
        return [file for file in files if file.stem in ("09", "11", "12", "13")]
    if dataset == "pointing04":
        pans = range(-45, 46, 15)
        poses = [(tilt, pan) for tilt in (15, 0, -15, -30) for pan in (pans if tilt % 30 else reversed(pans))]
        return [file for tilt, pan in poses for file in folder.glob(f"s1_tilt{tilt:+}_pan{pan:+}.*")]
    if dataset == "yaleb":
        return [file for file in files if max(abs(int(angle)) for angle in re.split("[AE]", file.stem)[1:]) <= 35]
    return []


def write_clips(recording, data):
    names = {folder.name for folder in (recording / "gallery").iterdir()}
    for name in sorted(names):
        dataset, person = name.split("-", 1)
        if pictures := clip_pictures(dataset, data / dataset / person):
            (folder := recording / "gallery-clips" / name).mkdir(parents=True, exist_ok=True)
            with ClipWriter(folder / "clip.mp4") as clip:
                for number, path in enumerate(pictures):
                    image = cv2.imread(str(path))
                    margin = len(image) // 3 if dataset == "yaleb" else 0  # its pictures are tight crops
                    clip.write(number * PICTURE_S, cv2.copyMakeBorder(image, *[margin] * 4, cv2.BORDER_REPLICATE))
    enrolled = {folder.name for folder in (recording / "gallery-clips").iterdir()}
    truth = json.loads((recording / "truth.json").read_bytes())
    visits = [visit | {"enrolled": visit["person"] in enrolled} for visit in truth]
    (recording / "truth-clips.json").write_text(json.dumps(visits))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("recording", type=Path)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    arguments = parser.parse_args()
    write_clips(arguments.recording, arguments.data)
