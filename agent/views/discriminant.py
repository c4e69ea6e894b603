"""Principal components and the null-space discriminant."""

import numpy as np

from agent.arrays import Floats, Indices


def principal_axes(centred: Floats, most: int | None = None) -> tuple[Floats, Floats]:
    """The rows' axes, (axes, features), and the mean square along each, largest first; none of them without any."""
    wide = len(centred) < centred.shape[1]
    squares, axes = np.linalg.eigh(np.asarray(centred @ centred.T if wide else centred.T @ centred, np.float64))
    keep = np.flatnonzero(squares > 1e-6 * squares.max(initial=0) + 1e-12)[::-1][:most]
    squares, axes = squares[keep], axes[:, keep].T
    if wide:
        axes = axes @ centred / np.sqrt(squares)[:, None]
    return axes.astype(np.float32), (squares / len(centred)).astype(np.float32)


def class_means(faces: Floats, labels: Indices) -> tuple[Floats, Floats]:
    """The mean of each label that occurs, in ascending order, and each face's difference from its own."""
    present, index = np.unique(labels, return_inverse=True)
    means = np.array([faces[labels == label].mean(axis=0) for label in present])
    return means, faces - means[index]


def shrinkage(variances: Floats, ridge: float) -> Floats:
    """The share to take away along axes with these variances, so that they weigh as (scatter + ridge) ** -1/2."""
    return np.asarray(1 - np.sqrt(ridge / (variances + ridge)), np.float32)


def null_space_discriminant(faces: Floats, labels: Indices, ridge: float, most: int | None = None) -> Floats:
    """(features, dimensions): the axes that part the people, where one person's faces differ least.

    The null space of the within-class scatter is empty once there are more faces than features, so the scatter's
    axes are shrunk, not removed. `ridge` is a share of its mean variance; towards zero this is the exact method.
    """
    means, within = class_means(faces, labels)
    axes, variances = principal_axes(within)
    taken = axes.T * shrinkage(variances, ridge * float(variances.sum()) / max(len(variances), 1))
    between = means - means.mean(axis=0)
    parting = principal_axes(between - between @ taken @ axes, most)[0].T
    return parting - taken @ (axes @ parting)
