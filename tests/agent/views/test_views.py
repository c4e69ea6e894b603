import numpy as np
import pytest
from scipy.linalg import null_space, subspace_angles

from agent.views.discriminant import class_means, null_space_discriminant, principal_axes
from agent.views.learning import REJECTED, cluster, count_transitions, learn_views
from agent.views.subspaces import distances_from, log_inverse_squares

POSES = np.linspace(0, 1, 90)


def turning_head(seed):
    """A bright spot that crosses a curved manifold, on a background of the person's own."""
    rng = np.random.default_rng(seed)
    spot = np.exp(-(((np.linspace(0, 1, 60) - POSES[:, None]) / 0.15) ** 2))
    return (spot + rng.normal(0, 0.03, 60) + rng.normal(0, 0.005, spot.shape)).astype(np.float32)


@pytest.mark.parametrize("shape", [(8, 30), (30, 8)])
def test_principal_axes_are_those_of_the_singular_value_decomposition(shape):
    rows = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    axes, variances = principal_axes(rows, 5)
    _, singular, expected = np.linalg.svd(rows)
    np.testing.assert_allclose(variances, singular[:5] ** 2 / len(rows), rtol=1e-4)
    np.testing.assert_allclose(np.abs(axes @ expected[:5].T), np.eye(5), atol=1e-4)


def test_the_distance_from_feature_space_is_the_least_squares_residual():
    rng = np.random.default_rng(0)
    means, faces = rng.normal(size=(2, 9)), rng.normal(size=(4, 9))
    bases = np.linalg.qr(rng.normal(size=(2, 9, 3)))[0].transpose(0, 2, 1)
    expected = [np.linalg.lstsq(basis.T, (faces - mean).T)[1] for mean, basis in zip(means, bases, strict=True)]
    np.testing.assert_allclose(distances_from(means, bases, faces), np.transpose(expected))


def test_probabilities_go_by_inverse_squares_and_survive_a_zero_distance():
    found = np.exp(log_inverse_squares(np.array([[1.0, 4.0], [0.0, 4.0], [0.0, 0.0]])))
    np.testing.assert_allclose(found, [[0.8, 0.2], [1, 0], [0.5, 0.5]], atol=1e-9)


def test_with_a_tiny_ridge_the_discriminant_is_the_exact_null_space_method():
    faces, labels = np.random.default_rng(0).normal(size=(12, 40)).astype(np.float32), np.arange(12) // 3
    means, within = class_means(faces, labels)
    null = null_space(within, 1e-5)
    expected = null @ np.linalg.svd((means - means.mean(axis=0)) @ null)[2][:3].T
    assert subspace_angles(null_space_discriminant(faces, labels, 1e-9), expected).max() < 1e-3


def test_with_more_faces_than_features_the_discriminant_ignores_what_varies_within_people():
    labels = np.arange(2000) // 1000
    faces = np.random.default_rng(0).normal(size=(2000, 3)) * (5, 0.1, 0.1) + labels[:, None] * (3, 1, 0)
    along = faces @ null_space_discriminant(faces.astype(np.float32), labels, 0.001)[:, 0]
    assert abs(along[labels == 0].mean() - along[labels == 1].mean()) > 6 * along[labels == 0].std()


def test_transitions_are_counted_within_sequences_and_never_across_a_rejected_face():
    counted = count_transitions([np.array([0, 0, 0, 1, REJECTED, 0]), np.array([1, 1])], 2)
    np.testing.assert_allclose(counted, [[3 / 5, 2 / 5], [1 / 3, 2 / 3]])


def test_clusters_are_stretches_of_the_manifold():
    labels = cluster(turning_head(0), 4)
    assert len(set(labels)) == 4
    assert np.count_nonzero(np.diff(labels)) == 3


@pytest.mark.parametrize("people", [3, 14])
def test_everybody_has_the_same_view_at_the_same_pose(people):
    sequences = [turning_head(seed) for seed in range(people)]
    views, labels = learn_views(sequences, 4, 2)
    assert np.mean([own == labels[0] for own in labels]) > 0.85
    assert np.mean(views.log_probabilities(turning_head(99)).argmax(axis=1) == labels[0]) > 0.85
    assert views.transitions.diagonal().min() > 0.85


def test_a_picture_that_is_no_face_is_rejected_and_leaves_the_views_alone():
    first, second = turning_head(0), turning_head(1)[::2]
    spoilt = second.copy()
    spoilt[20] = np.random.default_rng(0).uniform(0, 1, 60)
    views, labels = learn_views([first, spoilt], 4, 2)
    assert labels[1][20] == REJECTED
    assert np.mean(labels[1] == REJECTED) < 0.2
    np.testing.assert_allclose(views.means, learn_views([first, np.delete(second, 20, 0)], 4, 2)[0].means, atol=1e-6)


@pytest.mark.parametrize("count", [1, 2, 5, 11])
def test_few_or_repeated_faces_give_fewer_views(count):
    views, labels = learn_views([np.repeat(turning_head(0)[: 8 * count : 8], 3, axis=0)], 9, 5)
    assert len(views.means) == len(set(labels[0])) == min(count, 9)
    np.testing.assert_allclose(np.exp(views.log_probabilities(turning_head(1))).sum(axis=1), 1)
