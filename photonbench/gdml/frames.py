"""Rotations as GDML writes them."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from photonbench.arrays import Floats
from photonbench.elementary import cos, sin
from photonbench.gdml.scope import Vector
from photonbench.scene.expressions import Value

_WORTH_ARRAYS = 16


@lru_cache(maxsize=4096)
def rotation(angles: Vector) -> Floats:
    """Rz·Ry·Rx. Booleans use it as it is, and placements its transpose."""
    matrix: Floats = np.array(_rows(*angles))
    matrix.flags.writeable = False
    return matrix


def rotations(angles: Sequence[Vector]) -> Floats:
    """(N, 3, 3), with the same bits as `rotation` gives."""
    if len(angles) < _WORTH_ARRAYS:
        return np.array([rotation(each) for each in angles]).reshape(-1, 3, 3)
    return np.array(_rows(*np.array(angles).T)).transpose(2, 0, 1)


def _rows(x: Value, y: Value, z: Value) -> list[list[Value]]:
    sx, cx, sy, cy, sz, cz = sin(x), cos(x), sin(y), cos(y), sin(z), cos(z)
    return [
        [cz * cy, cz * sy * sx - sz * cx, cz * sy * cx + sz * sx],
        [sz * cy, sz * sy * sx + cz * cx, sz * sy * cx - cz * sx],
        [0.0 - sy, cy * sx, cy * cx],
    ]
