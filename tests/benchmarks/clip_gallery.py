"""Give a doorway recording a second gallery, `gallery-clips`, in which people are enrolled from a clip.

    python -m tests.benchmarks.clip_gallery RECORDING

A clip is made of pictures that the person's visits do not show. LFW's people have no sequences, and are left out.
"""

import re
import sys
from pathlib import Path

import cv2

from streams.clips import ClipWriter
from tests.benchmarks.doorway import SHARED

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


def write_clips(recording):
    names = {folder.name for folder in (recording / "gallery").iterdir()}
    for name in sorted(names):
        dataset, person = name.split("-", 1)
        if pictures := clip_pictures(dataset, SHARED / "data" / dataset / person):
            (folder := recording / "gallery-clips" / name).mkdir(parents=True, exist_ok=True)
            with ClipWriter(folder / "clip.mp4") as clip:
                for number, path in enumerate(pictures):
                    image = cv2.imread(str(path))
                    margin = len(image) // 3 if dataset == "yaleb" else 0  # its pictures are tight crops
                    clip.write(number * PICTURE_S, cv2.copyMakeBorder(image, *[margin] * 4, cv2.BORDER_REPLICATE))


if __name__ == "__main__":
    write_clips(Path(sys.argv[1]))
