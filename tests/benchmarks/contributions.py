"""What each part of the decision adds, and whether its probabilities are true: for docs/accuracy.md.

    python -m tests.benchmarks.contributions WORK neural|classic [PLOT.png]

Every part is given the same faces, and a threshold chosen with hindsight to allow the same number of wrong names.
"""

import os
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy.special import expit, logit
from scipy.stats import binomtest

from agent.calibration.recordings import read_recording
from agent.calibration.strangers import whitened_templates, whitened_visit
from agent.engines import EngineSpec, load_engine
from agent.identity.belief import Weigher
from agent.identity.gallery import Gallery
from agent.identity.posterior import Posterior
from agent.identity.template import Template
from agent.identity.verdicts import patience
from agent.identity.whitening import Whitening, shipped_whitening
from agent.recogniser import EAGER_INTERVAL_S
from agent.tracking.faceset import FaceSet
from tests.benchmarks.clip_gallery import write_clips
from tests.benchmarks.doorway import SEEDS, recording, truth_for

WRONG_NAMES = (2, 10)


def leader(gallery, similarities):
    return gallery.ids[similarities.argmax()], similarities.max()


def single_faces(visit, gallery):
    for look, _ in visit.faces:
        yield leader(gallery, gallery.similarities(look.description.vectors) @ np.exp(look.description.log_views))


def pooled(engine, visit, gallery):
    posterior = Posterior(engine.matcher.transitions, gallery)
    for look, _ in visit.faces:
        posterior.update(look.description, look.quality.weight)
        yield leader(gallery, posterior.similarities)


def beliefs(engine, visit, gallery):
    weigher, faces = Weigher(engine, gallery), FaceSet()
    for look, grey in visit.faces:
        weigher.take(look)
        faces.add(look.quality, grey)
        weigher.offer(faces)
        yield weigher.belief()


def patient(odds):
    """Each look's leader and log odds, less what an early name is charged, and the last once more on leaving."""
    charges = [patience(step * EAGER_INTERVAL_S) for step in range(len(odds))]
    return [(o.leader, o.enrolled - charge) for o, charge in [*zip(odds, charges, strict=True), (odds[-1], 0)][1:]]


def play(engine, visits, people):
    """For each visit: its visitor if enrolled, each part's (leader, score) look by look, and the final odds."""
    whitening = Whitening.load(shipped_whitening(engine.name))
    plain = Gallery.of(engine, {name: Template.of(person, person.faces) for name, person in people.items()})
    gallery = Gallery.of(engine, whitened_templates(people, whitening))
    for visit in visits:
        white = whitened_visit(visit, whitening)
        held = list(beliefs(engine, white, gallery))
        parts = {
            "Each face alone": list(single_faces(visit, plain)),
            "Pooled by the recursion": list(pooled(engine, visit, plain))[1:],
            "With the stranger model": list(pooled(engine, white, gallery))[1:],
            "The calibrated posterior": patient([belief.before_gsim for belief in held]),
            "With G-SIM": patient([belief.odds for belief in held]),
        }
        yield visit.person if visit.person in people else None, parts, held[-1]


def named(played, part, wrong_names):
    """The enrolled visits whose right name passes the lowest threshold that so few wrong names pass."""
    right, wrong = (
        np.array([
            max((score for name, score in parts[part] if (name == visitor) == rightly), default=-np.inf)
            for visitor, parts, _ in played
        ])
        for rightly in (True, False)
    )  # fmt: skip
    threshold = np.sort(wrong)[-wrong_names - 1]
    return int(((right > threshold) & (wrong <= threshold)).sum())


def balancing_weights(played):
    """The posterior starts from even odds of a stranger, so the two kinds of visit must weigh the same."""
    enrolled = np.array([visitor is not None for visitor, _, _ in played])
    return np.where(enrolled, 0.5 / enrolled.sum(), 0.5 / (~enrolled).sum())


def surprise_bits(played, odds_of):
    chances = [max(odds_of(belief).probability(visitor), 1e-6) for visitor, _, belief in played]
    return float(-balancing_weights(played) @ np.log2(chances))


def plot_reliability(played, path):
    said = np.array([belief.odds.probability(belief.odds.leader) for _, _, belief in played])
    right = np.array([belief.odds.leader == visitor for visitor, _, belief in played])
    weights, bins = balancing_weights(played), np.digitize(said, [0.01, 0.05, 0.2, 0.5, 0.8, 0.95, 0.99])
    axes = Figure(figsize=(5, 4.4), layout="constrained").subplots()
    axes.plot([0.001, 0.999], [0.001, 0.999], color="0.6", linewidth=1)
    for members in (bins == number for number in np.unique(bins)):
        x = np.clip(np.average(said[members], weights=weights[members]), 0.001, 0.999)
        y = np.clip(np.average(right[members], weights=weights[members]), 0.001, 0.999)
        interval = binomtest(int(right[members].sum()), int(members.sum())).proportion_ci(0.9)
        low, high = expit(logit(interval) + np.log(weights.max() / weights.min())).clip([0.001, y], [y, 0.999])
        axes.errorbar(x, y, [[y - low], [high - y]], fmt="o", color="#1f6f8b", capsize=3)
        axes.annotate(members.sum(), (x, y), (6, -10), textcoords="offset points", fontsize=8)
        print(f"  said {x:.3f}, right {y:.3f} ({members.sum()} visits)")
    ticks = [0.001, 0.01, 0.1, 0.5, 0.9, 0.99, 0.999]
    axes.set(xscale="logit", yscale="logit", xlabel="Probability given to the likeliest name", ylabel="Share right")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(ticks, [f"{100 * tick:g}%" for tick in ticks])
    axes.minorticks_off()
    axes.figure.savefig(path, dpi=110)


def main(work, name, plot=None):
    spec = EngineSpec(name, Path(os.environ["DOORWARD_MODELS"]))
    engine, played, visits = load_engine(spec), defaultdict(list), defaultdict(int)
    for folder in (recording(Path(work), f"door{seed}") for seed in SEEDS):
        write_clips(folder)
        read = read_recording(spec, folder)
        for kind, gallery, people in zip(
            ("photos", "clips"), ("gallery", "gallery-clips"), read.galleries[:2], strict=True
        ):
            played[kind] += play(engine, read.visits, people)
            truth = truth_for(folder, {each.name for each in (folder / gallery).iterdir()})
            visits[kind] += sum(visit["enrolled"] for visit in truth)
    for kind, results in played.items():
        print(f"{name}, enrolled from {kind}: of {visits[kind]} visits, named at {WRONG_NAMES} wrong names")
        for part in results[0][1]:
            print(f"  {part:26}", *(f"{named(results, part, count) / visits[kind]:.1%}" for count in WRONG_NAMES))
        before, after = surprise_bits(results, lambda b: b.before_gsim), surprise_bits(results, lambda b: b.odds)
        print(f"  log loss on leaving: {before:.3f} bits, and {after:.3f} with G-SIM")
    if plot:
        plot_reliability(played["photos"], plot)


if __name__ == "__main__":
    main(*sys.argv[1:])
