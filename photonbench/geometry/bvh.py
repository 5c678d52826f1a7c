"""Trees of boxes, four wide, split by the surface-area heuristic.

All nodes of one level are split at once. Boxes are first put on an integer grid, which lets a running maximum restart
at each node and makes the tree the same on every machine.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from photonbench.arrays import Floats, Ints
from photonbench.cache import cached_file, code_digest

WIDTH = 4
EMPTY = int(np.iinfo(np.int32).min)

_GRID = 2**31
_SPARE_LEVELS = 8  # how much deeper than a balanced one the binary tree may grow
_ALL_AXES_UP_TO = 100_000  # boxes; larger trees try only each node's longest axis
_CACHED_FROM = 10_000  # boxes
_NO_BOX = np.array([[np.inf] * 3, [-np.inf] * 3])


@dataclass(frozen=True, eq=False, slots=True)
class Bvh:
    """Node 0 is the root, and parents come before their children."""

    bounds: Floats  # (nodes, 4, 2, 3): each child's least and greatest corner; inverted where there is no child
    children: Ints  # (nodes, 4) int32: a node, ~item for a leaf, or EMPTY, which comes last
    depth: int  # nodes on the longest way down: at most log2(items) + 9


def build_bvh(boxes: Floats) -> Bvh:
    """A tree over finite boxes (N, 2, 3), with one of them in each leaf."""
    boxes = np.ascontiguousarray(boxes, float)
    if len(boxes) < _CACHED_FROM:
        return _build(boxes)

    def save(path: Path) -> None:
        tree = _build(boxes)
        with path.open("wb") as file:
            np.savez(file, bounds=tree.bounds, children=tree.children, depth=tree.depth)

    with np.load(cached_file("bvh", [code_digest("geometry/bvh.py"), boxes.tobytes()], save)) as saved:
        return Bvh(saved["bounds"], saved["children"], int(saved["depth"]))


def _build(boxes: Floats) -> Bvh:
    count = len(boxes)
    if count <= WIDTH:
        children = np.full((1, WIDTH), EMPTY, np.int32)
        children[0, :count] = ~np.arange(count)
        return Bvh(np.concatenate([boxes, np.tile(_NO_BOX, (WIDTH - count, 1, 1))])[None], children, 1)
    levels = _split_in_two(boxes)
    pairs = np.concatenate(levels)
    return _widen(pairs, _enclose(levels, boxes))


def _split_in_two(boxes: Floats) -> list[Ints]:
    """The children (nodes, 2) on each level of a binary tree whose nodes are numbered level by level."""
    count = len(boxes)
    least = boxes[:, 0].min(axis=0)
    grid = ((boxes - least) * ((_GRID - 1) / max((boxes[:, 1] - least).max(), 1e-30))).astype(np.int64)
    reach = np.concatenate([_GRID - 1 - grid[:, 0].T, grid[:, 1].T]).astype(np.int32)  # a box grows with each row
    centres = grid.sum(axis=1).T.copy()
    by_rank = np.argsort(centres, axis=1, kind="stable")
    ranks = np.argsort(by_rank, axis=1)
    items, sizes, numbered = np.arange(count), np.array([count]), 1
    levels: list[Ints] = []
    while len(sizes):
        node, starts = np.repeat(np.arange(len(sizes)), sizes), np.cumsum(sizes) - sizes
        if count <= _ALL_AXES_UP_TO:
            axes = [np.full(len(items), axis) for axis in range(3)]
        else:
            spread = [np.maximum.reduceat(row, starts) - np.minimum.reduceat(row, starts) for row in centres[:, items]]
            axes = [np.argmax(spread, axis=0)[node]]
        orders = np.array([by_rank[axis, np.sort(node << 32 | ranks[axis, items]) & 0xFFFFFFFF] for axis in axes])
        largest = 2 ** (count.bit_length() + _SPARE_LEVELS - len(levels) - 1)
        best, left = _cheapest_splits(reach, orders, node, sizes, largest)
        items = orders[best[node], np.arange(len(items))]
        halves = np.stack([left, sizes - left], axis=1).ravel()
        inner = halves > 1
        levels.append(np.where(inner, numbered + np.cumsum(inner) - 1, ~items[np.cumsum(halves) - 1]).reshape(-1, 2))
        items, sizes = items[np.repeat(inner, halves)], halves[inner]
        numbered += len(sizes)
    return levels


def _cheapest_splits(reach: Ints, orders: Ints, node: Ints, sizes: Ints, largest: int) -> tuple[Ints, Ints]:
    """For each node, which of `orders` to cut and how many items go left. No half gets more than `largest`."""
    starts = np.cumsum(sizes) - sizes
    left = np.arange(len(node)) - starts[node] + 1
    right = sizes[node] - left
    penalty = 1 + 1e-6 * np.abs(left - right) / sizes[node]  # of equal splits, the most even
    penalty[(right == 0) | (np.maximum(left, right) > largest)] = np.inf
    restart = node << 32
    costs = np.empty(orders.shape)
    for cost, order in zip(costs, orders, strict=True):
        rows = reach.take(order, axis=1)
        cost[:] = _running_area(rows, restart) * left
        cost[:-1] += _running_area(rows[:, ::-1], -restart[::-1])[-2::-1] * right[:-1]
        cost *= penalty
    lowest = costs.min(axis=0)
    ties = np.flatnonzero(lowest == np.minimum.reduceat(lowest, starts)[node])
    cuts = ties[np.searchsorted(ties, starts)]
    return costs[:, cuts].argmin(axis=0), left[cuts]


def _running_area(reach: Ints, restart: Ints) -> Floats:
    """The area of the box around each node's items so far. `restart` leaps at every new node."""
    offset = 2 * restart + (_GRID - 2)
    x, y, z = (
        (np.maximum.accumulate(low + restart) + np.maximum.accumulate(high + restart) - offset).astype(float)
        for low, high in zip(reach[:3], reach[3:], strict=True)
    )
    return x * (y + z) + y * z


def _enclose(levels: list[Ints], boxes: Floats) -> Floats:
    """Boxes to be indexed by a child's number: the nodes' from the front, and the items' from the back."""
    end = len(boxes) - 1
    around = np.concatenate([np.empty((end, 2, 3)), boxes[::-1]])
    for pairs in reversed(levels):
        first, second = around[pairs[:, 0]], around[pairs[:, 1]]
        around[end - len(pairs) : end, 0] = np.minimum(first[:, 0], second[:, 0])
        around[end - len(pairs) : end, 1] = np.maximum(first[:, 1], second[:, 1])
        end -= len(pairs)
    return around


def _widen(pairs: Ints, around: Floats) -> Bvh:
    """Each node takes over the children of its largest child, until it is full."""
    x, y, z = (around[: len(pairs), 1] - around[: len(pairs), 0]).T
    areas = x * (y + z) + y * z
    levels, nodes = [], np.zeros(1, np.int64)
    while len(nodes):
        slots = np.full((len(nodes), WIDTH), EMPTY)
        slots[:, :2] = pairs[nodes]
        for free in range(2, WIDTH):
            rows = np.flatnonzero((slots >= 0).any(axis=1))
            widest = np.where(slots[rows] >= 0, areas[np.maximum(slots[rows], 0)], -1).argmax(axis=1)
            slots[rows, widest], slots[rows, free] = pairs[slots[rows, widest]].T
        levels.append(slots)
        nodes = slots[slots >= 0]
    children = np.concatenate(levels)
    bounds = around[np.where(children == EMPTY, 0, children)]
    bounds[children == EMPTY] = _NO_BOX
    children[children >= 0] = np.arange(1, len(children))
    return Bvh(bounds, children.astype(np.int32), len(levels))
