"""Vectors as columns, (3, N), so that each component is contiguous.

Sums are written out: a result must not depend on the machine, or on where in an array a vector stands.
"""

import numpy as np

from photonbench.arrays import Array, Floats, Ints


def columns(rows: Floats) -> Floats:
    """(N, 3) as (3, N). The transpose of columns costs no copy."""
    return np.ascontiguousarray(np.asarray(rows, float).T)


def put_columns(target: Array, chosen: Ints, values: Array) -> None:
    """`target[:, chosen] = values`, which NumPy does several times faster a row at a time."""
    for row, new in zip(target, values, strict=True):
        row[chosen] = new


def dot(a: Floats, b: Floats) -> Floats:
    total = a[0] * b[0]
    total += a[1] * b[1]
    total += a[2] * b[2]
    return total


def cross(a: Floats, b: Floats) -> Floats:
    return np.array([a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]])


def length(vectors: Floats) -> Floats:
    return np.sqrt(dot(vectors, vectors))


def unit(vectors: Floats) -> Floats:
    """A zero vector stays zero."""
    return vectors * (1 / np.maximum(length(vectors), 1e-300))


def apply(matrices: Floats, vectors: Floats) -> Floats:
    """One matrix (3, 3) on all vectors, or one for each (3, 3, N)."""
    return np.array([dot(row, vectors) for row in matrices])
