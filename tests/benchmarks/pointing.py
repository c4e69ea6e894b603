"""Pointing'04, series 1 against series 2: the Bayesian view model and its three voting baselines."""

import numpy as np

from agent.evaluation.sequences import Source, load
from agent.evaluation.voting import Voting
from agent.views.bayes import BayesRecogniser
from agent.vision.yunet import YuNet
from tests.benchmarks.open_faces import in_fit_half, pose_path

WINDOWS = (5, 10, 20, 40, 90)
TILTS = (-90, -60, -30, -15, 0, 15, 30, 60, 90)
PANS = range(-90, 91, 15)


def series(data, number):
    """Everybody's grey faces, as `doorward evaluate` cuts them with the neural engine's detector."""
    detector = YuNet(data.parent / "models" / "face_detection_yunet_2023mar_int8bq.onnx")
    return [
        load(Source(person.name, person, tuple(pose_path(person, number, TILTS, PANS))), detector).greys
        for person in sorted((data / "pointing04").iterdir())
    ]


def rank1(model, probes, window, stride):
    """Each person's share of right answers over their windows of successive faces."""
    starts = [range(0, max(len(faces) - window, 0) + 1, stride) for faces in probes]
    return np.array(
        [
            np.mean([model.scores(faces[start : start + window]).argmax() == person for start in starts[person]])
            for person, faces in enumerate(probes)
        ]
    )


def table(data, stride=1):
    """Rank 1 by method and window. The settings were chosen on the `fit` half, so the `test` half has a row too."""
    gallery, probes = [[faces] for faces in series(data, 1)], series(data, 2)
    models = {"bayes": BayesRecogniser(gallery)}
    models |= {f"{space}-voting": Voting(gallery, space) for space in ("pca", "lda", "nlda")}
    rates = {name: {n: rank1(model, probes, n, stride) for n in WINDOWS} for name, model in models.items()}
    unseen = [not in_fit_half(person) for person in sorted((data / "pointing04").iterdir())]
    rates["bayes, test half"] = {window: own[unseen] for window, own in rates["bayes"].items()}
    return {name: {window: float(own.mean()) for window, own in row.items()} for name, row in rates.items()}
