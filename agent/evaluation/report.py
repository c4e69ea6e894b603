"""An experiment as one HTML page that refers to no other file."""

import base64
import io
from collections.abc import Callable
from html import escape

import cv2
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter
from scipy.special import softmax

from agent.arrays import Doubles, Image
from agent.evaluation.experiment import Experiment
from agent.evaluation.metrics import Curve
from agent.evaluation.sequences import FaceSequence, pooled
from agent.gsim.mixture import Mixture
from agent.gsim.relighting import relight
from agent.gsim.sets import manifold_of

_LENGTHS = (1, 2, 5, 10, 20, 40, 100)
_MOST_MOMENTS = 30
_STRIP_FACES = 12
_STYLE = """
body { font: 16px/1.45 system-ui, sans-serif; color: #222; max-width: 62rem; margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse } td { border-bottom: 1px solid #ddd; padding: .25rem 2rem .25rem 0 }
td + td { text-align: right; padding-right: 0; font-variant-numeric: tabular-nums }
main { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(24rem, 100%), 1fr)); gap: 0 2rem }
img { max-width: 100% } p { color: #555; margin: .5rem 0 .2rem } h2 { font-size: 1.15rem; margin: 1.6rem 0 0 }
"""


def render(name: str, experiment: Experiment, mixture: Mixture) -> str:
    sections = [
        _section(
            "ROC",
            "Every pair of a probe and an enrolled person.",
            _roc(experiment.trial.roc(), "Wrong pairs accepted", "Right pairs accepted"),
        ),
        _section(
            "Open set",
            "Each probe's best score against a threshold.",
            _roc(experiment.open_set, "Strangers named", "Enrolled people named rightly"),
        ),
        _section("Accuracy against sequence length", "Each probe cut to its first faces.", _lengths(experiment)),
    ]
    strip = ""
    if (example := _hardest(experiment)) is not None:
        sections.append(_over_time(experiment, example))
        strip = _strip(experiment, example, mixture)
    rows = "".join(f"<tr><td>{escape(label)}</td><td>{value}</td></tr>" for label, value in experiment.as_rows())
    title = f"Doorward evaluation: {escape(name)}"
    return (
        f'<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
        f"<title>{title}</title><style>{_STYLE}</style><h1>{title}</h1><table>{rows}</table>"
        f"<main>{''.join(sections)}</main>{strip}</html>"
    )


def _hardest(experiment: Experiment) -> int | None:
    """The enrolled person's probe that wins by the least or loses by the most."""
    margins = experiment.trial.margins()
    usable = [i for i, probe in enumerate(experiment.probes) if len(probe) and experiment.trial.enrolled[i]]
    return min(usable, key=lambda i: margins[i], default=None)


def _roc(curve: Curve | None, across: str, up: str) -> str:
    if curve is None:
        return "<p>There are too few people to draw this.</p>"

    def draw(axes: Axes) -> None:
        axes.step([*curve.false_rates, 1], [*curve.true_rates, curve.true_rates[-1]], where="post", clip_on=False)
        axes.set_xscale("symlog", linthresh=1e-3)
        axes.set_xticks([0, 0.001, 0.01, 0.1, 1], ["0", "0.1%", "1%", "10%", "100%"])
        axes.set_xlim(0, 1)

    return _plot(draw, across, up)


def _lengths(experiment: Experiment) -> str:
    longest = max(map(len, experiment.probes))
    lengths = [length for length in _LENGTHS if length < longest]
    rates = [*(experiment.first_faces(length).rank1() for length in lengths), experiment.trial.rank1()]
    return _plot(lambda axes: axes.plot([*lengths, longest], rates, "o-"), "Faces in a probe, at most", "Rank 1")


def _over_time(experiment: Experiment, index: int) -> str:
    probe, nats, own = experiment.probes[index], experiment.method.nats, experiment.trial.same[index]
    counts = np.unique(np.linspace(1, len(probe), _MOST_MOMENTS).round().astype(int))
    scores: Doubles = np.array([experiment.scorer(probe[:count]) for count in counts])
    values = softmax(scores * nats, axis=1) if nats else scores
    rivals = values[:, ~own][:, np.argsort(-values[:, ~own].max(axis=0))[:5]]

    def draw(axes: Axes) -> None:
        lines = axes.plot(counts, rivals, color="0.6", linewidth=1)[:1] + axes.plot(counts, values[:, own], "C0o-")
        axes.legend(lines, ["nearest others", "the right person"][-len(lines) :], frameon=False)

    what = "Posterior" if nats else "Score"
    caption = f"The hardest probe: {probe.path.parent.name}/{probe.path.name}."
    caption += " Among the enrolled only." if nats else " This method has no posterior."
    return _section(f"{what} over time", caption, _plot(draw, "Faces seen", what, percent=bool(nats)))


def _strip(experiment: Experiment, index: int, mixture: Mixture) -> str:
    probe, scores, own = experiment.probes[index], experiment.trial.scores[index], experiment.trial.same[index]
    rows = {"The hardest probe:": probe.greys}
    for column in np.lexsort((-scores, ~own))[:2]:
        person = list(experiment.gallery)[column]
        whose = "the right person" if own[column] else "the nearest other"
        rows[f"Its poses, from the gallery of {person}, {whose}:"] = _relit(
            probe, pooled(experiment.gallery[person]), mixture
        )
    shown = np.unique(np.linspace(0, len(probe) - 1, _STRIP_FACES).round().astype(int))
    body = ""
    for label, faces in rows.items():
        strip = cv2.resize(np.hstack(list(faces[shown])), None, fx=1.6, fy=1.6, interpolation=cv2.INTER_CUBIC)
        body += f"<p>{escape(label)}</p>{_image(cv2.imencode('.png', strip)[1].tobytes(), 'png', label)}"
    return _section("Re-illuminated faces", "By G-SIM. These are real faces: mind whom you send this page to.", body)


def _relit(probe: FaceSequence, gallery: Image, mixture: Mixture) -> Image:
    blend = relight(manifold_of(probe.greys, mixture.mean_face), manifold_of(gallery, mixture.mean_face))
    pictures = blend.apply(gallery.astype(np.float32)) / blend.weights.sum(axis=1)[:, None, None]
    return np.asarray(pictures.clip(0, 255), np.uint8)


def _plot(draw: Callable[[Axes], object], across: str, up: str, percent: bool = True) -> str:
    figure = Figure(figsize=(5, 3.2), layout="constrained")
    axes = figure.add_subplot(xlabel=across, ylabel=up)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="0.92")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    if percent:
        axes.set_ylim(-0.03, 1.03)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    draw(axes)
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", metadata={"Date": None})
    return _image(svg.getvalue(), "svg+xml", f"{up} against {across.lower()}")


def _image(data: bytes, kind: str, description: str) -> str:
    return f'<img alt="{escape(description)}" src="data:image/{kind};base64,{base64.b64encode(data).decode()}">'


def _section(title: str, caption: str, body: str) -> str:
    return f"<section><h2>{title}</h2><p>{escape(caption)}</p>{body}</section>"
