"""Unions, intersections and complements of solids, each with what is known of its extent."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from photonbench.arrays import Bools, Floats
from photonbench.geometry.lowering.faces import NOTHING, TOLERANCE, all_of, alternatives, any_of, outside, within
from photonbench.geometry.lowering.hulls import Hull, around_hulls, around_points, corners
from photonbench.geometry.shapes import Bounded, Logic

_HULLS_KEPT = 3


@dataclass(frozen=True, eq=False, slots=True)
class Region:
    """`logic`, which lies within the box and within each of the hulls; or, if inverted, all the rest of space."""

    logic: Logic
    box: Floats
    hulls: tuple[Hull, ...]  # the smallest first
    inverted: bool = False
    size: int = 0  # leaves, at most
    depth: int = 0  # nested operations, at most

    def __invert__(self) -> "Region":
        return replace(self, inverted=not self.inverted)


EMPTY = Region(NOTHING, np.zeros((2, 3)), ())


def union(regions: Sequence[Region]) -> Region:
    return ~intersection([~region for region in regions])


def intersection(regions: Sequence[Region]) -> Region:
    kept = [region for region in regions if not region.inverted]
    holes = _united([region for region in regions if region.inverted])
    size, depth = sum(region.size for region in regions), 1 + max(region.depth for region in regions)
    if not kept:
        return replace(~holes, size=size, depth=depth)
    boxes = np.array([region.box for region in kept])
    box = np.array([boxes[:, 0].max(axis=0), boxes[:, 1].min(axis=0)])
    if (box[1] - box[0]).min() <= TOLERANCE:
        return EMPTY
    kept.sort(key=lambda region: float(np.prod(region.box[1] - region.box[0])))
    parts = [_near(box, region.logic) for region in kept]
    logic = all_of([*parts, outside(_near(box, within(holes.box, holes.logic), keep_box=True))])
    hulls = tuple(hull for region in kept for hull in region.hulls)[:_HULLS_KEPT]
    return EMPTY if logic is NOTHING else Region(logic, box, hulls, size=size, depth=depth)


def _united(regions: Sequence[Region]) -> Region:
    """The union of the regions' logic, whether inverted or not."""
    regions = [region for region in regions if region.logic is not NOTHING]
    if len(regions) < 2:
        return replace(regions[0], inverted=False) if regions else EMPTY
    boxes = np.array([region.box for region in regions])
    hulls = [around_hulls([region.hulls[0] for region in regions])]
    if any(len(region.hulls) > 1 for region in regions):
        hulls.append(around_points(corners(boxes)))
    logic = any_of(within(region.box, region.logic) for region in regions)
    return Region(logic, around_points(boxes).box(), tuple(hulls))


def _near(box: Floats, logic: Logic, *, keep_box: bool = False) -> Logic:
    """Without the parts of a union that stay out of the box."""
    parts = alternatives(logic)
    boxes = np.array([part.bounds if isinstance(part, Bounded) else box for part in parts]).reshape(-1, 2, 3)
    near = any_of(part for part, reaches in zip(parts, overlapping(boxes, box), strict=True) if reaches)
    return near.part if isinstance(near, Bounded) and not keep_box else near


def overlapping(boxes: Floats, others: Floats) -> Bools:
    """Whether boxes (..., 2, 3) share more than a face."""
    shared = np.minimum(boxes[..., 1, :], others[..., 1, :]) - np.maximum(boxes[..., 0, :], others[..., 0, :])
    return np.asarray((shared > TOLERANCE).all(axis=-1))
