"""Names for array types, and the way from a device to the host."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Rows = NDArray[np.float32]  # photons, (N, 4, 4), as `photons.rows` lays them out
Array = NDArray[Any]
DeviceArray = Any  # a NumPy or a CuPy array


def on_host(array: DeviceArray) -> Array:
    return array if isinstance(array, np.ndarray) else array.get()
