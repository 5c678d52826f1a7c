from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial import ConvexHull

from photonbench.errors import InputError, PhotonbenchWarning
from photonbench.geometry.lowering import lower_solids, placed_bounds
from tests.geometry.closed_forms import ball_mesh, moved, random_rotation

pytestmark = pytest.mark.filterwarnings("error")

BALL = ball_mesh(np.random.default_rng(0), 200)
VOLUME = ConvexHull(BALL.vertices).volume


def mesh_of(solid):
    return lower_solids([solid])[0].logic


def volume_of(mesh):
    return np.linalg.det(mesh.vertices[mesh.triangles] + 100).sum() / 6  # off centre, so that a hole would show


def test_equal_vertices_merge_and_idle_triangles_go():
    triangles = np.vstack([BALL.triangles, BALL.triangles[:3], [(0, 0, 1), (0, 1, 2), (2, 1, 0)]])
    loose = replace(BALL, vertices=BALL.vertices[triangles.ravel()], triangles=np.arange(triangles.size).reshape(-1, 3))
    mesh = mesh_of(loose)
    assert (len(mesh.vertices), len(mesh.triangles)) == (200, len(BALL.triangles))
    assert volume_of(mesh) == pytest.approx(VOLUME)


def test_a_mirrored_mesh_faces_outwards():
    assert volume_of(mesh_of(moved(BALL, matrix=np.diag([1, -2, 1])))) == pytest.approx(2 * VOLUME)


@pytest.mark.parametrize(("step", "warning"), [(1, "face inwards"), (7, "57 of its facets face against")])
def test_facets_that_face_inwards_are_turned_with_a_warning(step, warning):
    triangles = BALL.triangles.copy()
    triangles[::step] = triangles[::step, ::-1]
    with pytest.warns(PhotonbenchWarning, match=f"file.gdml:7: .*{warning}"):
        assert volume_of(mesh_of(replace(BALL, triangles=triangles))) == pytest.approx(VOLUME)


def test_a_cavity_keeps_facing_inwards():
    vertices, triangles = (
        np.vstack([BALL.vertices, BALL.vertices / 2]),
        np.vstack([BALL.triangles, BALL.triangles[:, ::-1] + 200]),
    )
    assert volume_of(mesh_of(replace(BALL, vertices=vertices, triangles=triangles))) == pytest.approx(VOLUME * 7 / 8)


def test_a_vertex_on_another_facets_edge_is_no_hole():
    (a, b, c), rest = BALL.triangles[0], BALL.triangles[1:]
    vertices = np.vstack([BALL.vertices, 0.3 * BALL.vertices[a] + 0.7 * BALL.vertices[b]])
    mesh = mesh_of(replace(BALL, vertices=vertices, triangles=np.vstack([rest, [(a, 200, c), (200, b, c)]])))
    assert volume_of(mesh) == pytest.approx(VOLUME)


def test_a_small_hole_is_closed_with_a_warning():
    with pytest.warns(PhotonbenchWarning, match="not closed"):
        assert volume_of(mesh_of(replace(BALL, triangles=BALL.triangles[1:]))) == pytest.approx(VOLUME)


def test_half_a_surface_is_refused():
    upper = BALL.vertices[BALL.triangles, 2].mean(axis=1) > 0
    with pytest.raises(InputError, match=r"file\.gdml:7: solid 'it': it is not closed.*Repair"):
        mesh_of(replace(BALL, triangles=BALL.triangles[upper]))


def test_a_small_convex_mesh_becomes_planes():
    assert len(mesh_of(ball_mesh(np.random.default_rng(0), 6)).faces) == 8


def test_the_box_of_a_large_turned_mesh_is_nearly_tight():
    rng = np.random.default_rng(1)
    solid, rotation = ball_mesh(rng, 3000), random_rotation(rng)
    shape, turned = lower_solids([solid])[0], solid.vertices @ rotation.T
    least, most = placed_bounds([shape], rotation[None], np.zeros((1, 3)))[0]
    slack = np.array([turned.min(axis=0) - least, most - turned.max(axis=0)])
    assert 0 <= slack.min() <= slack.max() < 3
    assert np.array_equal(shape.bounds, [solid.vertices.min(axis=0), solid.vertices.max(axis=0)])
