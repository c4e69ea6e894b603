"""How often a photo of someone else, put among a person's photos, is enrolled under their name.

python -m tests.benchmarks.intruders GALLERY [ENGINE]

GALLERY has a sub-folder of two or more photos for each person. The intruder is the next person in it.
"""

import os
import sys
from collections import Counter
from pathlib import Path

from agent import environment


def main(gallery, name="neural"):
    from agent.engines import EngineSpec, load_engine
    from agent.enrolment.enrol import enrol_files

    engine = load_engine(EngineSpec(name, Path(os.environ["DOORWARD_MODELS"])))
    people = [sorted(folder.iterdir()) for folder in sorted(Path(gallery).iterdir())]
    counts = Counter()
    for own, other in zip(people, people[1:] + people[:1], strict=True):
        counts["own photos"] += len(own)
        counts["own photos refused"] += sum(each.outcome == "refused" for each in enrol_files(engine, own).verdicts)
        for label, photos in (("all of a person's photos", own), ("one photo", own[:1])):
            *_, planted = enrol_files(engine, [*photos, other[0]]).verdicts
            counts[f"intruders enrolled beside {label}"] += planted.outcome == "enrolled"
    print(f"{len(people)} people:", ", ".join(f"{number} {what}" for what, number in counts.items()))


if __name__ == "__main__":
    environment.prepare()
    main(*sys.argv[1:])
