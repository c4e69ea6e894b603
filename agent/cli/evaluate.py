"""`doorward evaluate`: how well a method tells labelled sequences apart."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from agent.cli.common import (
    ConfigOption,
    JsonOption,
    engine_spec,
    load_settings,
    print_json,
    print_table,
    progress,
    say,
)
from agent.cli.footage import CroppedOption, DetectorOption, load_sequences
from streams.errors import UserError

if TYPE_CHECKING:
    from agent.evaluation.methods import Method
    from agent.gsim.mixture import Mixture

_METHODS = (
    "gsim, gsim-plain, gsim-genetic, bayes, neural, classic, pca-voting, lda-voting, nlda-voting, "
    "or one of msm, cmsm and kl, alone or with -highpass or -quotient"
)


def evaluate(
    gallery: Annotated[
        Path,
        typer.Option(
            metavar="DIR", help="Whom to enrol: a sub-folder a person, holding pictures, clips or folders of them."
        ),
    ],
    probes: Annotated[
        Path,
        typer.Option(metavar="DIR", help="Whom to recognise, laid out alike. Anyone not in the gallery is a stranger."),
    ],
    method: Annotated[str, typer.Option(metavar="M", help=f"{_METHODS}.")] = "gsim",
    cropped: CroppedOption = False,
    report: Annotated[Path | None, typer.Option(metavar="FILE.html", help="Also write a page of plots.")] = None,
    trained: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A folder written by `train`. Default: that of the settings.")
    ] = None,
    engine: DetectorOption = None,
    config: ConfigOption = None,
    json: JsonOption = False,
) -> None:
    """Measure a method: rank 1, the ROC and open-set rates."""
    from agent.evaluation.sequences import by_person, find_sources
    from agent.gsim.mixture import SHIPPED_MIXTURE, Mixture

    enrolled, tried = find_sources(gallery), find_sources(probes)
    if not {source.person for source in enrolled} & {source.person for source in tried}:
        raise UserError(f"nobody in {probes} is in {gallery}: a person's two folders must have the same name")
    if report and (report.is_dir() or not report.parent.is_dir()):
        raise UserError(f"cannot write the report {report}: name a file in a folder that exists")
    trained = trained or load_settings(config).trained
    mixture = Mixture.load(trained / "gsim.npz" if trained else SHIPPED_MIXTURE)
    chosen = _choose(method, mixture, trained, config)
    sequences = load_sequences(enrolled + tried, cropped, engine or chosen.detector, config)
    with progress("Scoring", None) as advance:
        from agent.evaluation.experiment import Experiment

        experiment = Experiment(chosen, by_person(sequences[: len(enrolled)]), sequences[len(enrolled) :], advance)
        figures = experiment.as_json()
        if report:
            from agent.evaluation.report import render

            report.write_text(render(method, experiment, mixture), "utf-8", "replace")
            say(f"Wrote {report}")
    if json:
        print_json({"method": method, **figures})
    else:
        print_table(["Method", method], experiment.as_rows())


def _choose(name: str, mixture: "Mixture", trained: Path | None, config: Path | None) -> "Method":
    from dataclasses import replace

    from agent.engines import load_engine
    from agent.evaluation.methods import engine_method, paper_methods

    if name in ("neural", "classic"):
        return engine_method(load_engine(replace(engine_spec(config, name), trained=trained)))
    if method := paper_methods(mixture).get(name):
        return method
    raise UserError(f"there is no method called {name}: choose {_METHODS}")
