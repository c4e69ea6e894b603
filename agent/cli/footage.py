"""What `train` and `evaluate` share: reading folders of labelled sequences."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from agent.cli.common import engine_spec, progress

if TYPE_CHECKING:
    from agent.evaluation.sequences import FaceSequence, Source

CroppedOption = Annotated[bool, typer.Option("--cropped", help="The pictures are faces already, from brow to chin.")]
DetectorOption = Annotated[
    str | None,
    typer.Option("--engine", metavar="NAME", help="Whose detector finds the faces: neural or classic."),
]


def load_sequences(
    sources: Sequence["Source"], cropped: bool, engine: str | None, config: Path | None
) -> list["FaceSequence"]:
    from agent.engines import load_engine
    from agent.evaluation.sequences import load

    # The settings may already name the trained folder that is about to be written.
    detector = None if cropped else load_engine(replace(engine_spec(config, engine), trained=None)).detector
    sequences = []
    with progress("Reading faces", len(sources)) as advance:
        for source in sources:
            sequences.append(load(source, detector))
            advance()
    return sequences
