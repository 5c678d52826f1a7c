"""Names for array types, and a few things that NumPy and CuPy lack."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Rows = NDArray[np.float32]  # photons, (N, 4, 4), as `photons.rows` lays them out
Array = NDArray[Any]
DeviceArray = Any  # a NumPy or a CuPy array

_INDEX_BITS = 31
_FEW_KEYS = 16  # a pass for each is then quicker than a sort


def on_host(array: DeviceArray) -> Array:
    return array if isinstance(array, np.ndarray) else array.get()


def copy_to_host(array: DeviceArray, out: Array) -> None:
    if isinstance(array, np.ndarray):
        out[...] = array
    elif array.size:
        array.get(out=out)


def module_of(xp: Any, *arrays: DeviceArray) -> Any:
    """NumPy if all these are on the host, and else `xp`."""
    return np if all(isinstance(array, np.ndarray) for array in arrays) else xp


def stable_sort(xp: Any, values: DeviceArray) -> tuple[DeviceArray, DeviceArray]:
    """The order and the sorted values, of up to 2^31 values below 2^32.

    Sorting keys that end in their index is faster than an argsort.
    """
    keys = values.astype(np.int64)
    keys <<= _INDEX_BITS
    keys += xp.arange(len(keys))
    keys.sort()
    return keys & (2**_INDEX_BITS - 1), keys >> _INDEX_BITS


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
