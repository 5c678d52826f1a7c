"""Boxes that cover a volume ever more closely, so that rejection sampling finds even a thin shell."""

import numpy as np

from photonbench.arrays import Floats
from photonbench.elementary import dot
from photonbench.geometry.box_logic import Boxes, Reach, face_count, reach
from photonbench.geometry.layout import Layout

_LARGE = 1 / 64  # daughters whose bounds take less of their mother's are left to the rejection
_MOST_DAUGHTERS = 16
_BISECTIONS = 4  # to move one face of a box inwards
_CALL_COST = 256  # of NumPy's overhead, in boxes


class Cover:
    """`boxes` (N, 2, 3) do not overlap, and hold all of a volume that is in none of its daughters."""

    def __init__(self, layout: Layout, volume: int) -> None:
        self._layout, self._shape = layout, layout.shapes[volume]
        self.boxes = self._shape.bounds[None].copy()
        daughters = np.array(layout.daughters(volume), int)
        sizes = content(layout.bounds[daughters]) if len(daughters) else np.zeros(0)
        largest = np.argsort(-sizes, kind="stable")[:_MOST_DAUGHTERS]
        self._daughters = daughters[largest[sizes[largest] > _LARGE * content(self.boxes)]]

    def cost(self) -> int:
        """Of the next refinement."""
        shapes = [self._shape, *(self._layout.shapes[volume] for volume in self._layout.volume_of[self._daughters])]
        return (len(self.boxes) + _CALL_COST) * sum(face_count(shape.logic) for shape in shapes)

    def refine(self) -> None:
        """Halve the larger boxes that may be partly empty, and trim the halves."""
        sizes = content(self.boxes) * self._reach(self.boxes)[1]
        split = sizes > sizes.max(initial=0) / 8
        lower, upper = self.boxes[split], self.boxes[split]
        rows, axis = np.arange(len(lower)), (lower[:, 1] - lower[:, 0]).argmax(axis=1)
        lower[rows, 1, axis] = upper[rows, 0, axis] = (lower[rows, 0, axis] + lower[rows, 1, axis]) / 2
        halves = np.concatenate([lower, upper])
        halves = halves[self._reach(halves)[0]]
        for side, along in np.ndindex(2, 3):
            self._trim(halves, side, along)
        self.boxes = np.concatenate([self.boxes[~split], halves])

    def _trim(self, boxes: Floats, side: int, axis: int) -> None:
        limit = boxes[:, 1 - side, axis]
        for _ in range(_BISECTIONS):
            slices, middle = boxes.copy(), (boxes[:, side, axis] + limit) / 2
            slices[:, 1 - side, axis] = middle
            is_needed = self._reach(slices)[0]
            boxes[~is_needed, side, axis], limit = middle[~is_needed], np.where(is_needed, middle, limit)

    def _reach(self, boxes: Floats) -> Reach:
        layout, centres, halves = self._layout, (boxes[:, 0] + boxes[:, 1]) / 2, (boxes[:, 1] - boxes[:, 0]) / 2
        inside, outside = reach(self._shape.logic, Boxes(centres, halves, np.eye(3)))
        for daughter in self._daughters.tolist():
            into = layout.rotations[daughter].T
            local = Boxes(dot(into, (centres - layout.translations[daughter])[:, None]), halves, into)
            in_daughter, beside_daughter = reach(layout.shapes[layout.volume_of[daughter]].logic, local)
            inside, outside = inside & beside_daughter, outside | in_daughter
        return inside, outside


def content(boxes: Floats) -> Floats:
    x, y, z = np.maximum(boxes[:, 1] - boxes[:, 0], 0).T
    return x * y * z
