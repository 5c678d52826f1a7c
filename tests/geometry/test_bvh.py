import numpy as np
import pytest

from photonbench.geometry import bvh
from photonbench.geometry.bvh import EMPTY, build_bvh


def scattered(count):
    rng = np.random.default_rng(count)
    return rng.uniform(-100, 100, (count, 1, 3)) + rng.uniform(0, 2, (count, 1, 3)) * [[-1], [1]]


def assert_sound(tree, boxes):
    children, bounds = tree.children, tree.bounds
    leaves, inner = (children < 0) & (children != EMPTY), children >= 0
    assert children.dtype == np.int32
    assert sorted(~children[leaves]) == list(range(len(boxes)))
    assert sorted(children[inner]) == list(range(1, len(children)))
    assert np.array_equal(bounds[leaves], boxes[~children[leaves]])
    around = np.stack([bounds[:, :, 0].min(axis=1), bounds[:, :, 1].max(axis=1)], axis=1)
    assert np.array_equal(bounds[inner], around[children[inner]])
    assert (np.diff(bounds[children == EMPTY], axis=1) < 0).all()
    levels, nodes = 0, np.array([0])
    while len(nodes):
        levels, nodes = levels + 1, children[nodes][children[nodes] >= 0]
    assert tree.depth == levels <= np.log2(max(len(boxes), 1)) + 9


@pytest.mark.parametrize("count", [0, 1, 2, 4, 5, 6, 17, 1000])
def test_every_box_is_in_one_leaf_and_every_node_fits_its_children(count):
    assert_sound(build_bvh(scattered(count)), scattered(count))


@pytest.mark.parametrize(
    "sizes", [np.ones(3000), np.zeros(50), 1.1 ** np.arange(300)], ids=["identical", "points", "ever larger"]
)
def test_awkward_boxes_give_a_shallow_tree(sizes):
    boxes = sizes[:, None, None] * np.array([[1.0] * 3, [2.0] * 3])
    assert_sound(build_bvh(boxes), boxes)


def test_clusters_of_unequal_counts_are_parted_first():
    offsets = np.repeat([(0, 0, 0), (1e4, 0, 0), (0, 1e4, 0), (1e4, 1e4, 0)], [300, 5, 40, 90], axis=0)
    root = build_bvh(scattered(435) + offsets[:, None]).bounds[0]
    assert np.ptp(root, axis=1).max() < 205


def test_the_longest_axis_alone_gives_nearly_as_good_a_tree(monkeypatch):
    def area(tree):
        sides = np.ptp(tree.bounds[tree.children >= 0], axis=1)
        return (sides * np.roll(sides, 1, axis=1)).sum()

    boxes = scattered(3000)
    thorough = build_bvh(boxes)
    monkeypatch.setattr(bvh, "_ALL_AXES_UP_TO", 0)
    assert_sound(quick := build_bvh(boxes), boxes)
    assert area(thorough) < area(quick) < 1.15 * area(thorough)


def test_a_large_tree_is_built_once(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    boxes = scattered(10_000)
    build_bvh(boxes)
    monkeypatch.delattr(bvh, "_build")
    assert_sound(build_bvh(boxes), boxes)
