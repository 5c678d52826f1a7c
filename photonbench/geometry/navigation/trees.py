"""Many rays through trees of boxes, a level at a time, in bounded memory."""

from collections.abc import Iterator, Sequence

import numpy as np

from photonbench.arrays import Floats, Ints
from photonbench.geometry.bvh import EMPTY, build_bvh
from photonbench.geometry.navigation.rays import Rays

_PAIRS_AT_ONCE = 1 << 14
_MARGIN = 4  # tolerances around each box


class Forest:
    """One tree for each set of boxes (N, 2, 3). Items are numbered on through the sets."""

    def __init__(self, sets: Sequence[Floats]) -> None:
        trees = [build_bvh(boxes) for boxes in sets]
        self.roots = np.cumsum([0, *(len(tree.children) for tree in trees)])
        first_items = np.cumsum([0, *map(len, sets)])
        children = np.concatenate([np.empty((0, 4), np.intp), *(tree.children for tree in trees)])
        tree_of = np.repeat(np.arange(len(trees)), np.diff(self.roots))[:, None]
        self._is_used = (children != EMPTY).T.copy()
        self._children = (children + np.where(children >= 0, self.roots[tree_of], -first_items[tree_of])).T.copy()
        bounds = np.concatenate([np.empty((0, 4, 2, 3)), *(tree.bounds for tree in trees)])
        self._bounds = bounds.transpose(2, 3, 1, 0).copy()

    def pairs(self, rays: Rays, which: Ints, roots: Ints) -> Iterator[tuple[Ints, Ints]]:
        """Rays of `which` and the items whose boxes they meet. The caller may shorten `rays.reach` meanwhile."""
        per_mm = reciprocal(rays.directions)
        waiting = [(which, roots)]
        found: list[tuple[Ints, Ints]] = []
        while waiting:
            which, nodes = waiting.pop()
            if len(which) > _PAIRS_AT_ONCE:
                waiting.append((which[_PAIRS_AT_ONCE:], nodes[_PAIRS_AT_ONCE:]))
                which, nodes = which[:_PAIRS_AT_ONCE], nodes[:_PAIRS_AT_ONCE]
            points, scales = rays.points.take(which, axis=1)[:, None], per_mm.take(which, axis=1)[:, None]
            enter, leave = box_spans(self._bounds.take(nodes, axis=3), points, scales, rays.tolerance)
            slot, pair = np.nonzero((enter <= np.minimum(leave, rays.reach[which])) & self._is_used[:, nodes])
            which, children = which[pair], self._children[slot, nodes[pair]]
            inner, leaves = np.flatnonzero(children >= 0), np.flatnonzero(children < 0)
            if len(inner):
                waiting.append((which[inner], children[inner]))
            if len(leaves):
                found.append((which[leaves], ~children[leaves]))
            if found and (not waiting or sum(len(items) for _, items in found) >= _PAIRS_AT_ONCE):
                yield np.concatenate([owners for owners, _ in found]), np.concatenate([items for _, items in found])
                found = []


def reciprocal(directions: Floats) -> Floats:
    """Huge for a zero, but finite, so that no product with it is NaN."""
    return 1 / (directions + 1e-200)


def box_spans(corners: Floats, points: Floats, per_mm: Floats, tolerance: float) -> tuple[Floats, Floats]:
    """Where rays enter boxes (2, 3, ...), or 0 if they start within, and where they leave them."""
    at_low = (corners[0] - (points + _MARGIN * tolerance)) * per_mm
    at_high = (corners[1] - (points - _MARGIN * tolerance)) * per_mm
    return np.minimum(at_low, at_high).max(axis=0, initial=0), np.maximum(at_low, at_high).min(axis=0)
