"""`doorward train`: a G-SIM mixture and a view model from a user's own sequences."""

import json
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from agent.cli.common import ConfigOption, JsonOption, counted, print_json, progress, show
from agent.cli.footage import CroppedOption, DetectorOption, load_sequences
from streams.errors import UserError


def train(
    folder: Annotated[
        Path,
        typer.Argument(help="A sub-folder a person, holding clips or folders of pictures, best in different lights."),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The new folder for the models.")] = Path("trained"),
    cropped: CroppedOption = False,
    engine: DetectorOption = None,
    seed: Annotated[int, typer.Option(min=0, max=2**31, help="The same seed gives the same models.")] = 0,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Learn a G-SIM mixture and a view model from your own sequences."""
    from agent.evaluation.sequences import by_person, find_sources, greys

    sources, out = find_sources(folder), out.resolve()
    if out.exists() and any(out.iterdir()):
        raise UserError(f"{out} is not empty; name a new folder with --out")
    people = by_person(load_sequences(sources, cropped, engine, config))
    with progress("Learning", 2) as advance:
        from agent.gsim import training
        from agent.vision import classic_training

        mixture = training.train(greys(people), seed)
        advance()
        views = classic_training.train([[list(own.chips) for own in person] for person in people.values()], seed)
    out.mkdir(0o700, parents=True, exist_ok=True)  # the models hold averages of these people's faces
    with tempfile.TemporaryDirectory(dir=out) as draft:  # a full disk leaves no half of a model
        mixture.save(Path(draft, "gsim.npz"))
        views.save(Path(draft, "views.npz"))
        for file in list(Path(draft).iterdir()):
            file.rename(out / file.name)
    faces = sum(len(own) for person in people.values() for own in person)
    components, dimensions = mixture.variances.shape
    if as_json:
        print_json(
            {
                "folder": str(out),
                "people": len(people),
                "faces": faces,
                "components": components,
                "dimensions": dimensions,
            }
        )
        return
    show(
        f"Learnt from {faces} faces of {counted(len(people), 'person', 'people')}: the views, "
        f"and a mixture of {counted(components, 'component')} in {counted(dimensions, 'dimension')}."
    )
    show(f"To use them, put this at the top of the settings: trained = {json.dumps(str(out), ensure_ascii=False)}")
