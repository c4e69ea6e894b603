"""The `classic` engine's matcher: the Bayesian paper's views, with discriminants learnt on a background cohort."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from agent.arrays import Doubles, Floats, Image
from agent.model_files import load_arrays, save_arrays
from agent.views.subspaces import Views
from agent.vision.classic_features import WORKING_PX, pose, texture, working_face
from agent.vision.matcher import Description, unit

SHIPPED = Path(__file__).parents[1] / "assets" / "views.npz"
FORMAT = 1
_MIRROR_WEIGHT = 0.2
"""A face is only roughly symmetrical, so its mirror image counts for less."""


@dataclass(frozen=True, eq=False)
class Discriminant:
    """What every view shares: from a face's texture to the axes that part the cohort's people."""

    mean: Floats
    """(features,)."""
    axes: Floats
    """(features, dimensions), whole numbers that fit in a byte."""

    def project(self, textures: Floats) -> Floats:
        """(faces, dimensions), each of length one."""
        return unit((textures - self.mean) @ self.axes)


@dataclass(frozen=True, eq=False)
class ClassicModel:
    views: Views
    shared: Discriminant
    offsets: Floats
    """(views, dimensions): how a face in each view differs, on average, from the same person's other faces."""
    nuisance: Floats
    """(views, axes, dimensions): what else differs there, each axis scaled by the root of the share to remove."""

    @classmethod
    def load(cls, path: Path = SHIPPED) -> "ClassicModel":
        return load_arrays(path, FORMAT, cls._from_arrays, "a view model", "write one with `doorward train`")

    @classmethod
    def _from_arrays(cls, **arrays: Floats) -> "ClassicModel":
        blank = np.zeros((WORKING_PX, WORKING_PX), np.float32)
        (views, dimensions), poses, textures = arrays["offsets"].shape, len(pose(blank)), len(texture(blank))
        shapes = {
            "means": (views, poses),
            "bases": (views, *arrays["bases"].shape[1:2], poses),
            "transitions": (views, views),
            "mean": (textures,),
            "axes": (textures, dimensions),
            "nuisance": (views, *arrays["nuisance"].shape[1:2], dimensions),
        }
        if any(arrays[name].shape != shape for name, shape in shapes.items()) or arrays["transitions"].min() <= 0:
            raise ValueError("its arrays do not fit together")
        return cls(
            Views(arrays["means"], arrays["bases"], arrays["transitions"].astype(np.float64)),
            Discriminant(arrays["mean"], arrays["axes"]),
            arrays["offsets"],
            arrays["nuisance"],
        )

    def save(self, path: Path) -> None:
        shared = {"mean": self.shared.mean, "axes": self.shared.axes.astype(np.int8)}
        by_view = {"offsets": self.offsets, "nuisance": self.nuisance.astype(np.float16)}
        save_arrays(path, FORMAT, vars(self.views) | shared | by_view)


class ClassicMatcher:
    """Implements `agent.vision.matcher.Matcher`."""

    def __init__(self, model: ClassicModel) -> None:
        self._model = model

    @property
    def transitions(self) -> Doubles:
        return self._model.views.transitions

    def describe(self, chip: Image, height_px: float) -> Description:
        log_views, vectors = self._describe([working_face(chip)])
        return Description(log_views[0], vectors[:, 0])

    def template(self, chips: Sequence[Image]) -> Floats:
        """In each view, the mean of all the person's faces, led by those that are likeliest to be in it."""
        faces = [working_face(chip) for chip in chips]
        log_views, vectors = self._describe(faces + [np.fliplr(face).copy() for face in faces])
        weights = np.exp(log_views) * np.repeat([1, _MIRROR_WEIGHT], len(faces))[:, None]
        return unit(np.einsum("fv,vfd->vd", weights, vectors))

    def _describe(self, faces: Sequence[Floats]) -> tuple[Doubles, Floats]:
        """Eq. 7's log probabilities, (faces, views), and unit vectors, (views, faces, dimensions)."""
        model = self._model
        centred = model.shared.project(np.array([texture(face) for face in faces])) - model.offsets[:, None]
        vectors = unit(centred - centred @ model.nuisance.transpose(0, 2, 1) @ model.nuisance)
        return model.views.log_probabilities(np.array([pose(face) for face in faces])), vectors
