"""Rebuild an engine's shipped calibration. docs/accuracy.md says from what."""

import argparse
from pathlib import Path

from agent import environment


def main() -> None:
    parser = argparse.ArgumentParser("python -m agent.calibration", description=__doc__)
    parser.add_argument("engine", choices=["neural", "classic"])
    parser.add_argument("recordings", type=Path, nargs="+", help="folders with door.mp4, truth.json and gallery*/")
    parser.add_argument("--weights", type=Path, default=Path(), help="the folder that holds the two networks")
    arguments = parser.parse_args()
    environment.prepare()

    from agent.calibration.calibrate import calibrate
    from agent.calibration.recordings import read_recording
    from agent.engines import EngineSpec, load_engine
    from agent.identity.calibration import shipped_calibration
    from agent.identity.whitening import shipped_whitening

    spec = EngineSpec(arguments.engine, arguments.weights)
    recordings = [read_recording(spec, folder) for folder in arguments.recordings]
    whitening, calibration = calibrate(load_engine(spec), recordings)
    whitening.save(shipped_whitening(spec.name))
    calibration.save(shipped_calibration(spec.name))
    print(f"Wrote {shipped_whitening(spec.name)} and {shipped_calibration(spec.name)}")


if __name__ == "__main__":
    main()
