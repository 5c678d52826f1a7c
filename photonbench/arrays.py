"""Names for array types, and two things that NumPy and CuPy lack."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Rows = NDArray[np.float32]  # photons, (N, 4, 4), as `photons.rows` lays them out
Array = NDArray[Any]
DeviceArray = Any  # a NumPy or a CuPy array

_FEW_KEYS = 16  # a pass for each is then quicker than a sort


def on_host(array: DeviceArray) -> Array:
    return array if isinstance(array, np.ndarray) else array.get()


def groups(keys: Ints) -> list[tuple[int, Ints]]:
    """Each key that occurs, in rising order, with the places where it does."""
    if not len(keys):
        return []
    least, greatest = int(keys.min()), int(keys.max())
    if least == greatest:
        return [(least, np.arange(len(keys)))]
    if greatest - least < _FEW_KEYS:
        return [(key, places) for key in range(least, greatest + 1) if len(places := np.flatnonzero(keys == key))]
    order = np.argsort(keys, kind="stable")
    return [(int(keys[places[0]]), places) for places in np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)]
