"""Tighter bounds for a solid that has been cut, from a grid of boxes that it may or may not reach."""

import numpy as np

from photonbench.arrays import Bools, Floats
from photonbench.elementary import dot
from photonbench.geometry.lowering.faces import TOLERANCE
from photonbench.geometry.lowering.hulls import around_cells, lattice
from photonbench.geometry.lowering.regions import EMPTY, Region
from photonbench.geometry.shapes import AllOf, AnyOf, Bounded, Cell, Logic, Not, Quadric, Sheet, Slab

_MARKS = np.array([0, 1, 4, 16, 32, 48, 64, 80, 96, 112, 124, 127, 128])[:, None] / 128  # dense at the walls
_CELLS = len(_MARKS) - 1
_ROUNDS = 8

_Verdict = tuple[Bools, Bools]  # by box: whether some of it may be inside, and whether all of it surely is


def shrunk(region: Region) -> Region:
    box, hulls = region.box, region.hulls
    for _ in range(_ROUNDS):
        marks = box[0] * (1 - _MARKS) + box[1] * _MARKS
        middles, halves = (
            lattice(values).reshape(-1, 3) / 2 for values in (marks[1:] + marks[:-1], np.diff(marks.T).T)
        )
        reached = _judge(region.logic, middles, halves)[0].reshape(_CELLS, _CELLS, _CELLS)
        if not reached.any():
            return EMPTY
        if all(reached.take(wall, axis).any() for axis in range(3) for wall in (0, -1)):
            break
        hull = around_cells(marks, reached)
        box, hulls = hull.box(), (*region.hulls, hull)
    return Region(region.logic, box, hulls)


def _judge(logic: Logic | Slab | Quadric, middles: Floats, halves: Floats) -> _Verdict:
    match logic:
        case Slab(normal, low, high):
            level, spread = dot(middles, normal), dot(halves, np.abs(normal))
            slack = np.minimum(spread, TOLERANCE) / 2  # a flush cut leaves nothing
            least, most = level - spread + slack, level + spread - slack
            return (most > low) & (least < high), (least >= low) & (most <= high)
        case Quadric() | Sheet():
            least, most = _quadric_range(logic.quadric if isinstance(logic, Sheet) else logic, middles, halves)
            return least < 0, most < 0
        case Cell(parts) | AllOf(parts) | AnyOf(parts):
            verdicts = np.array([_judge(part, middles, halves) for part in parts], bool).reshape(-1, 2, len(middles))
            combined = np.asarray(verdicts.any(axis=0) if isinstance(logic, AnyOf) else verdicts.all(axis=0))
            return combined[0], combined[1]
        case Not(part):
            some, whole = _judge(part, middles, halves)
            return ~whole, ~some
        case Bounded(bounds, part):
            some, whole = _judge(part, middles, halves)
            return some & ((middles + halves > bounds[0]) & (middles - halves < bounds[1])).all(axis=1), whole
    return np.ones(len(middles), bool), np.zeros(len(middles), bool)


def _quadric_range(quadric: Quadric, middles: Floats, halves: Floats) -> tuple[Floats, Floats]:
    offsets, diagonal = middles - quadric.centre, np.diag(quadric.matrix)
    half_gradient = dot(offsets[:, None], quadric.matrix) + quadric.linear
    value = dot(offsets, half_gradient + quadric.linear) + quadric.constant
    mixed = dot(halves[:, None], np.abs(quadric.matrix - np.diag(diagonal)))
    spread, squares = dot(halves, 2 * np.abs(half_gradient) + mixed), halves * halves
    return value - spread + dot(squares, np.minimum(diagonal, 0)), value + spread + dot(
        squares, np.maximum(diagonal, 0)
    )
