"""The recogniser's time for each face as the gallery grows, and how fast `import` is.

python -m tests.benchmarks.gallery WORK
"""

import os
import shutil
import sys
import time
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from agent.engines import EngineSpec, load_engine
from agent.enrolment.enrol import enrol_files
from agent.identity.gallery import Gallery
from agent.recogniser import Recogniser
from streams.clips import gated_frames
from tests.benchmarks.daemons import installation
from tests.benchmarks.doorway import SHARED, recording, truth_for


def made_up(template, rng):
    """Someone who resembles nobody, and costs as much to compare with."""
    return replace(template, views=template.views[:, rng.permutation(template.views.shape[1])])


def recognise(engine, gallery, video):
    """CPU seconds in the recogniser, the faces that it described, and the names that it gave."""
    described, describe = [], engine.matcher.describe
    engine.matcher.describe = lambda *face: described.append(1) or describe(*face)
    recogniser, spent_s, names = Recogniser(engine, gallery), 0.0, 0
    for frame in gated_frames(video, recogniser.request):
        began_s = time.process_time()
        names += sum(event.type == "identified" for event in recogniser.process(frame))
        spent_s += time.process_time() - began_s
    del engine.matcher.describe
    return spent_s, len(described), names


def time_galleries(folder):
    engine = load_engine(EngineSpec("neural", Path(os.environ["DOORWARD_MODELS"])))
    engine.warm_up()
    visitors = [visit["person"] for visit in truth_for(folder, ()) if (folder / "gallery" / visit["person"]).exists()]
    real = {name: engine.template(enrol_files(engine, [folder / "gallery" / name]).portraits) for name in visitors[:10]}
    rng, templates = np.random.default_rng(0), list(real.values())
    for size in (10, 1000, 10_000):
        gallery = Gallery.of(engine, real | {f"p{n}": made_up(templates[n % 10], rng) for n in range(size - 10)})
        spent_s, faces, names = min(recognise(engine, gallery, folder / "door.mp4") for _ in range(3))
        print(
            f"{size} people: {spent_s:.2f} s, {1000 * spent_s / faces:.1f} ms for each of {faces} faces, {names} named"
        )


def import_s(folder):
    with installation() as doorward:
        began_s = time.monotonic()
        doorward("import", folder, check=False)
        return time.monotonic() - began_s


def time_import(work):
    people = [each for each in sorted((SHARED / "data/lfw").iterdir()) if len(list(each.iterdir())) > 1]
    for label, count in (("LFW", 100), ("12-megapixel", 10)):
        shutil.rmtree(folder := work / "import", ignore_errors=True)
        for person in people[:count]:
            shutil.copytree(person, folder / person.name)
        photos = list(folder.glob("*/*"))
        for photo in photos if label != "LFW" else ():
            cv2.imwrite(str(photo), cv2.resize(cv2.imread(str(photo)), (3464, 3464), interpolation=cv2.INTER_CUBIC))
        spent_s = import_s(folder)
        print(f"import of {len(photos)} {label} photos, start-up included: {spent_s / len(photos):.3f} s each")


if __name__ == "__main__":
    time_galleries(recording(Path(sys.argv[1]), "busy"))
    time_import(Path(sys.argv[1]).resolve())
