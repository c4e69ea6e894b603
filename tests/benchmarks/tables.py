"""Rebuild the tables of docs/methods.md, or those named.

python -m tests.benchmarks.tables ../shared [faces96] [yale] [pointing] [speed]
"""

# ruff: noqa: E402  (the thread limits must be set before NumPy loads)
from agent import environment

environment.prepare()

import re
import sys
import time
from dataclasses import replace
from itertools import permutations
from pathlib import Path

import numpy as np

from agent.evaluation.experiment import Experiment
from agent.evaluation.methods import Method, paper_methods
from agent.evaluation.metrics import Trial
from agent.evaluation.sequences import by_person, find_sources, load
from agent.gsim.fitting import fit
from agent.gsim.matching import compare, warm_up
from agent.gsim.mixture import SHIPPED_MIXTURE, Mixture
from agent.gsim.pictures import LOG_LEVELS, MASK, log_detail, pose_signatures
from agent.gsim.poses import PoseProblem, descend, evolve
from agent.gsim.relighting import relight
from agent.gsim.sets import link, prepare
from agent.vision.viola import ViolaJones
from agent.vision.yunet import YuNet
from tests.benchmarks.open_faces import in_fit_half
from tests.benchmarks.rebuild_models import training_sequences
from tests.helpers import gsim_reference

MIXTURE = Mixture.load(SHIPPED_MIXTURE)
METHODS = paper_methods(MIXTURE)
PAPER_FACES96 = {
    "gsim": 100.0,
    "gsim-plain": 100.0,
    "cmsm": 100.0,
    "cmsm-highpass": 100.0,
    "cmsm-quotient": 100.0,
    "msm": 90.9,
    "msm-highpass": 94.0,
    "msm-quotient": 99.3,
    "kl": 51.0,
    "kl-highpass": 27.8,
    "kl-quotient": 28.5,
}
"""The G-SIM paper's Table 2."""


def print_table(title, header, rows):
    print(f"\n{title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def yunet(shared):
    return YuNet(shared / "models" / "face_detection_yunet_2023mar_int8bq.onnx")


def rank1(method, gallery, probes):
    """Over everybody, and in brackets over the probes of the `test` half."""
    trial = Experiment(method, by_person(gallery), probes).trial
    test = [not in_fit_half(probe.path) for probe in probes]
    return f"{100 * trial.rank1():.1f} ({100 * Trial(trial.scores[test], trial.same[test]).rank1():.1f})"


def split(folder, part_of, parts, detector):
    """For each part, every person's sequence of the photos that belong to it."""
    sources = find_sources(folder)
    return [
        [
            load(replace(source, photos=tuple(p for p in source.photos if part_of(p) == part)), detector)
            for source in sources
        ]
        for part in parts
    ]


def faces96_halves(shared, detector):
    return split(shared / "data" / "faces96", lambda photo: int(photo.stem) > 10, (False, True), detector)


def faces96(shared):
    cuts = [faces96_halves(shared, detector) for detector in (ViolaJones(), yunet(shared))]
    rows = (
        [f"`{name}`", *(rank1(METHODS[name], *cut) for cut in cuts), paper] for name, paper in PAPER_FACES96.items()
    )
    print_table("Faces96, frames 1-10 against 11-20", ["Method", "Viola-Jones", "YuNet", "The paper"], rows)


def yale_subset(photo):
    azimuth, elevation = np.radians([int(degrees) for degrees in re.findall(r"[+-]\d+", photo.stem)])
    return 1 + np.digitize(np.degrees(np.arccos(np.cos(azimuth) * np.cos(elevation))), [13, 26, 51, 78])


def yale_subsets(shared):
    return split(shared / "data" / "yaleb", yale_subset, range(1, 6), None)


def yale(shared):
    gallery, *subsets = yale_subsets(shared)
    methods = {f"`{name}`": METHODS[name] for name in ("gsim", "gsim-genetic", *list(PAPER_FACES96)[1:])}
    methods["G-SIM on unfiltered logarithms, 12 × 6"] = unfiltered_gsim(shared)
    rows = ([name, *(rank1(method, gallery, probes) for probes in subsets)] for name, method in methods.items())
    print_table("Yale B, subset 1 against the others", ["Method", *(f"Subset {n}" for n in range(2, 6))], rows)


def unfiltered_gsim(shared):
    """With Eq. 15 just as the paper has it, and a mixture of the paper's size learnt from the shipped one's faces."""

    def manifold(faces):
        return link((LOG_LEVELS[faces] * MASK).reshape(len(faces), -1), pose_signatures(log_detail(faces)))

    def samples(query, gallery):
        blend = relight(query, gallery)
        return blend.apply(gallery.logs) / blend.weights.sum(axis=1, keepdims=True) - query.logs

    people = [list(map(manifold, sequences)) for sequences in training_sequences(shared)]
    differences = np.concatenate([samples(*pair) for own in people for pair in permutations(own, 2)], dtype=np.float32)
    mixture = fit(differences, 12, 6, MIXTURE.mean_face)

    def enrol(people):
        gallery = [manifold(own[0].greys) for own in people.values()]
        return lambda probe: [
            gsim_reference.likelihoods(manifold(probe.greys), own, mixture, descend, same_length=False)[0]
            for own in gallery
        ]

    return Method(enrol)


def pointing(shared):
    from tests.benchmarks.pointing import table

    rates = table(shared / "data")
    windows = list(next(iter(rates.values())))
    rows = (
        [f"`{name}`", *(f"{100 * rate:.1f}" for rate in (*own.values(), np.mean(list(own.values()))))]
        for name, own in rates.items()
    )
    print_table("Pointing'04, series 1 against series 2", ["Method", *(f"{n} frames" for n in windows), "Mean"], rows)


def cpu_ms(function, *arguments, repeats=7):
    """The median CPU time of a call."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        function(*arguments)
        times.append(time.process_time() - start)
    return 1000 * np.median(times)


def speed(shared):
    """On Pointing'04. A set larger than a series is made up with copies of its faces under new noise."""
    warm_up()
    rng = np.random.default_rng(0)
    series = split(shared / "data" / "pointing04", lambda photo: photo.name[1], "12", yunet(shared))

    def resized(sequence, count):
        faces = sequence.greys[np.resize(rng.permutation(len(sequence)), count)]
        return (faces + rng.normal(0, 2, faces.shape)).clip(0, 255).astype(np.uint8)

    def row(count):
        faces = [resized(sequences[0], count) for sequences in series]
        gallery, query = (prepare(own, MIXTURE) for own in faces)
        fast = cpu_ms(compare, query, gallery, MIXTURE, repeats=51)
        slow = cpu_ms(gsim_reference.likelihoods, query.manifold, gallery.manifold, MIXTURE)
        return [count, f"{cpu_ms(prepare, faces[0], MIXTURE):.2f}", f"{fast:.2f}", f"{slow:.1f}", f"{slow / fast:.0f}"]

    header = ["Faces in each set", "Prepare one set, ms", "Compare, ms", "NumPy reference, ms", "Times faster"]
    print_table("G-SIM's cost", header, map(row, (10, 25, 50, 100, 200, 400, 800)))
    gallery, probes = ([prepare(resized(own, 100), MIXTURE) for own in sequences] for sequences in series)
    compare_solvers(gallery, probes)


def compare_solvers(gallery, probes):
    pairs = [(query.manifold, own.manifold) for query in probes for own in gallery]
    problems = [PoseProblem.between(a, b, a.signatures @ b.signatures.T) for a, b in pairs]
    costs = np.array([[problem.cost(solver(problem)) for problem in problems] for solver in (descend, evolve)])
    scores = (
        [compare(query, own, MIXTURE).score for query in probes for own in gallery],
        [gsim_reference.likelihoods(*pair, MIXTURE)[0] for pair in pairs],
    )
    same = np.eye(len(gallery), dtype=bool)
    rows = (
        [
            name,
            f"{cost.mean():.1f}",
            (cost <= costs.min(axis=0)).sum(),
            f"{100 * Trial(np.reshape(own, same.shape), same).rank1():.1f}",
        ]
        for name, cost, own in zip(
            ("Descent, kernels", "Genetic algorithm, NumPy reference"), costs, scores, strict=True
        )
    )
    print_table("Sets of 100", ["Solver", "Mean cost", f"Lowest of the two, of {len(pairs)} pairs", "Rank 1"], rows)


if __name__ == "__main__":
    tables = {table.__name__: table for table in (faces96, yale, pointing, speed)}
    for name in sys.argv[2:] or tables:
        tables[name](Path(sys.argv[1]))
