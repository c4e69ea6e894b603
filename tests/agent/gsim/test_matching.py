import subprocess
import sys
from dataclasses import astuple

import numpy as np
import pytest

from agent.gsim.matching import compare
from agent.gsim.mixture import SHIPPED_MIXTURE, Mixture
from agent.gsim.poses import PoseProblem, descend, evolve
from agent.gsim.sets import prepare
from tests.helpers import gsim_reference
from tests.helpers.orl_sequences import orl_faces, shadowed

MIXTURE = Mixture.load(SHIPPED_MIXTURE)


def match(query, gallery):
    return compare(prepare(query, MIXTURE), prepare(gallery, MIXTURE), MIXTURE)


@pytest.mark.parametrize(("queries", "enrolled"), [(1, 1), (1, 9), (9, 1), (3, 2), (9, 9)])
@pytest.mark.parametrize("solver", [descend, evolve])
def test_the_fast_form_gives_the_papers_likelihoods(queries, enrolled, solver):
    query, gallery = prepare(orl_faces()[0][:queries], MIXTURE), prepare(orl_faces()[1][:enrolled], MIXTURE)
    found = compare(query, gallery, MIXTURE, solver)
    expected = gsim_reference.likelihoods(query.manifold, gallery.manifold, MIXTURE, solver)
    assert (found.score, found.plain) == pytest.approx(expected, abs=1e-4)


def test_the_default_solver_reaches_as_low_a_cost_as_the_genetic_one():
    sets = [prepare(np.concatenate([faces, shadowed(faces)]), MIXTURE).manifold for faces in orl_faces()[:5]]
    problems = [PoseProblem.between(a, b, a.signatures @ b.signatures.T) for a in sets for b in sets if a is not b]
    assert sum(p.cost(descend(p)) for p in problems) <= sum(p.cost(evolve(p)) for p in problems)


@pytest.mark.parametrize("field", ["score", "ratio"])
def test_people_are_recognised_through_shadows(field):
    scores = np.array([[getattr(match(shadowed(a[5:]), b[:5]), field) for b in orl_faces()] for a in orl_faces()])
    assert (scores.argmax(axis=1) == np.arange(len(scores))).all()


def test_the_robust_likelihood_ignores_faces_that_match_nothing():
    own, other = orl_faces()[:2]
    clean, mixed = match(own[5:], own[:5]), match(np.concatenate([own[5:], other[:1]]), own[:5])
    assert mixed.score == pytest.approx(clean.score, abs=0.01)
    assert mixed.plain < clean.plain - 0.01


def test_coverage_falls_when_the_gallery_lacks_the_pose():
    faces = orl_faces()[0]
    assert 1 >= match(faces, faces).coverage > match(faces, np.roll(faces, 6, axis=2)).coverage + 0.1 > 0.1


@pytest.mark.parametrize("level", [0, 128, 255])
@pytest.mark.parametrize("count", [1, 6])
def test_a_flat_face_resembles_nobody_not_even_another(level, count):
    flat, real = np.full((count, 50, 50), level, np.uint8), orl_faces()[0]
    for found in match(flat, flat), match(flat, real), match(real, flat):
        assert np.isfinite(astuple(found)).all()
        assert abs(found.ratio) < 0.05


def test_repeating_a_frame_changes_nothing():
    one, other = orl_faces()[0][:1], orl_faces()[0][1:2]
    repeated = match(one.repeat(7, axis=0), other.repeat(9, axis=0))
    assert astuple(repeated) == pytest.approx(astuple(match(one, other)), abs=1e-3)


def test_matching_loads_no_training_library():
    code = "import sys, agent.gsim.matching as m; m.warm_up(); assert 'sklearn' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
