"""The rules for volumes within volumes, clean and dirty."""

import itertools

import numpy as np
import pytest

from photonbench.geometry.navigation import last_placements
from tests.geometry.closed_forms import boolean, cube, primitive, random_rotation
from tests.navigation.worlds import block, itinerary, names, placed, unit, world_of

ALONG_X = (-400, 1, 2), (1, 0, 0)


@pytest.fixture(params=["straight", "turned"])
def follow(request):
    """The itinerary of a ray along x through a holder of 600 mm with these daughters, without the world's parts."""
    rotation = random_rotation(np.random.default_rng(0)) if request.param == "turned" else np.eye(3)

    def follow(*daughters):
        navigator = world_of(placed("holder", block(600), *daughters, rotation=rotation), size=2000)
        return itinerary(navigator, *(rotation @ vector for vector in ALONG_X))[1:-1]

    return follow


def test_flush_faces_are_crossed_in_one_step(follow):
    outer = placed("outer", block(100), placed("inner", block(40), at=(30, 0, 0)), at=(250, 0, 0))
    assert follow(outer) == [("holder", 500), ("outer", 60), ("inner", 40)]


def test_touching_siblings_have_nothing_between_them(follow):
    slabs = placed("a", block(20)), placed("film", block(0.002, 20, 20), at=(10.001, 0, 0))
    legs = follow(*slabs, placed("b", block(20), at=(20.002, 0, 0)))
    assert legs == [("holder", 290), ("a", 20), ("film", 0.002), ("b", 20), ("holder", 269.998)]


def test_a_gap_within_the_tolerance_is_none_and_a_wider_one_is_a_step(follow):
    for gap, steps in [(2e-10, 4), (1e-8, 5)]:
        assert len(follow(placed("a", block(20)), placed("b", block(20), at=(20 + gap, 0, 0)))) == steps


def test_touching_parts_of_one_solid_have_no_face_between_them(follow):
    union = boolean("union", cube(20), cube(20, at=(20, 0, 0)))
    assert follow(placed("it", union)) == [("holder", 290), ("it", 40), ("holder", 270)]


def test_a_daughter_that_sticks_out_is_followed_to_its_end_but_not_seen_from_outside(follow):
    mother = placed("mother", block(100), placed("rod", block(200, 10, 10)))
    assert follow(mother) == [("holder", 250), ("rod", 150), ("holder", 200)]


def test_a_ray_stays_in_a_volume_through_an_overlap_with_its_sibling(follow):
    legs = follow(placed("a", block(100)), placed("b", block(100), at=(60, 0, 0)))
    assert legs == [("holder", 250), ("a", 100), ("b", 60), ("holder", 190)]


@pytest.mark.parametrize("siblings", [2, 30])
def test_of_overlapping_siblings_a_point_is_in_the_last(siblings):
    navigator = world_of(*(placed(f"{i}", block(100 + i % 7)) for i in range(siblings)))
    points = np.array([[0, 0, 0], [400, 0, 0], [600, 0, 0]])
    assert names(navigator, navigator.locate(points)) == [f"{siblings - 1}", "world_PV", None]
    rows, placements = navigator.daughters_holding(0, points)
    assert (rows.tolist(), sorted(placements)) == ([0] * siblings, list(range(1, siblings + 1)))


def test_a_point_on_a_face_is_where_it_is_heading():
    navigator = world_of(placed("it", block(100)))
    paths = navigator.locate(np.array([[50, 0, 0]] * 2), np.array([[-1, 0, 0], [1, 0, 0]]))
    assert names(navigator, paths) == ["it", "world_PV"]


def test_a_ray_along_the_seam_of_two_volumes_is_in_one_of_them():
    navigator = world_of(placed("low", block(100), at=(0, -49, 0)), placed("high", block(100), at=(0, 51, 0)))
    assert itinerary(navigator, *ALONG_X) == [("world_PV", 350), ("high", 100), ("world_PV", 450)]


def test_a_volume_excludes_its_daughters():
    navigator = world_of(placed("shell", primitive("orb", r=50), placed("core", block(20), at=(20, 0, 0))))
    assert navigator.in_volume(1, np.array([[0, 0, 0], [20, 0, 0], [40, 40, 0]])).tolist() == [True, False, False]


def test_only_boundaries_within_reach_are_met():
    navigator = world_of(placed("it", block(100)))
    points, directions = np.tile([-400.0, 0, 0], (3, 1)), np.tile([1.0, 0, 0], (3, 1))
    met = navigator.next_boundaries(navigator.locate(points), points, directions, [349, 351, 0])
    assert (met.rays.tolist(), met.distances.tolist(), met.normals.tolist()) == ([1], [350], [[1, 0, 0]])


def test_no_rays_meet_no_boundaries():
    navigator, nothing = world_of(placed("it", block(100))), np.zeros((0, 3))
    assert navigator.next_boundaries(navigator.locate(nothing), nothing, nothing).beyond.shape == (0, 2)


def test_a_reflection_at_an_end_that_sticks_out_does_not_lead_back_in():
    navigator = world_of(placed("mother", block(100), placed("rod", block(200, 10, 10))))
    points, directions = np.zeros((2, 3)), np.array([[1.0, 0, 0], [0, 1, 0]])
    paths = navigator.locate(points)
    met = navigator.next_boundaries(paths, points, directions)
    back = navigator.turned_back(paths, met.beyond, met.distances[:, None] * directions, -directions)
    assert names(navigator, back) == ["world_PV", "rod"]


def test_a_film_of_two_microns_thirty_metres_away_is_never_missed():
    rng = np.random.default_rng(3)
    rotation, centre = random_rotation(rng), np.array([30_000, -20_000, 10_000])
    navigator = world_of(placed("film", block(500, 500, 0.002), at=centre, rotation=rotation), size=100_000)
    local = unit(rng.normal(size=(5000, 3)) * [1, 1, 0.1])
    directions = local[abs(local[:, 2]) > 1e-4] @ rotation.T
    points = centre - 20_000 * directions
    entry = navigator.next_boundaries(navigator.locate(points), points, directions)
    within = navigator.next_boundaries(entry.beyond, points + entry.distances[:, None] * directions, directions)
    np.testing.assert_allclose(within.distances * abs(directions @ rotation[:, 2]), 0.002, rtol=1e-7)


def test_a_trillion_copies_are_never_listed():
    volume, side = placed("cell", block(0.1)).volume, 0.1
    for level in range(4):
        places = side * (np.array(list(itertools.product(range(10), repeat=3))) - 4.5)
        side *= 10
        volume = placed(f"level {level}", block(side), *(placed("copy", volume, at=at) for at in places)).volume
    navigator = world_of(placed("grid", volume), size=2000)
    points = np.random.default_rng(4).uniform(-500, 499, (40_000, 3))  # more than are taken at once
    paths = navigator.locate(points)
    centres = navigator.layout.translations[paths].sum(axis=1)
    np.testing.assert_allclose(centres, np.floor(points * 10) / 10 + 0.05, atol=1e-9)
    met = navigator.next_boundaries(paths, points, np.tile([0.0, 0, 1], (len(points), 1)))
    np.testing.assert_allclose(navigator.layout.translations[met.beyond].sum(axis=1), centres + np.array([0, 0, 0.1]))


def test_the_tree_finds_the_nearest_of_many_daughters():
    rng = np.random.default_rng(5)
    centres = 40 * (np.array(list(itertools.product(range(8), repeat=3))) - 3.5) + rng.uniform(-5, 5, (512, 3))
    ball = placed("ball", primitive("orb", r=12)).volume
    navigator = world_of(*(placed("ball", ball, at=centre) for centre in centres))
    directions = unit(rng.normal(size=(2000, 3)))
    points = rng.uniform(-50, 50, (2000, 3)) - 400 * directions
    met = navigator.next_boundaries(navigator.locate(points), points, directions)
    offsets = centres - points[:, None]
    along = (offsets * directions[:, None]).sum(axis=2)
    spare = 12**2 - (offsets**2).sum(axis=2) + along**2
    entries = np.where(spare > 0, along - np.sqrt(abs(spare)), np.inf)
    assert (last_placements(met.beyond) == np.where((spare > 0).any(axis=1), entries.argmin(axis=1) + 1, -1)).all()
