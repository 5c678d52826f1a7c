"""Counts and time histograms for each sensor. They are made where the hits are, with what NumPy and CuPy share."""

import math
import reprlib
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from photonbench.arrays import Array, DeviceArray, Ints, on_host
from photonbench.errors import InputError
from photonbench.photons.rows import sensor_ids, times
from photonbench.words import counted

MAX_TIME_CELLS = 2**28  # sensors times bins: 2 GB of counts

Counts = tuple[Ints, Ints]  # keys in ascending order, and how often each occurred


def count_keys(xp: Any, keys: DeviceArray) -> Counts:
    """On the host. The cost follows the number of keys, however far apart they lie."""
    if not len(keys):
        return np.zeros(0, np.int64), np.zeros(0, np.int64)
    least = int(keys.min())
    if int(keys.max()) - least < 4 * len(keys):
        dense = xp.bincount(keys - least)
        present = xp.flatnonzero(dense)
        found, counts = present + least, dense[present]
    else:
        found, counts = xp.unique(keys, return_counts=True)
    return on_host(found), on_host(counts)


@dataclass(frozen=True)
class TimeBins:
    """Equal bins in ns, each with its lower edge and without its upper one."""

    start: float
    stop: float
    count: int

    @classmethod
    def checked(cls, given: Any) -> Self:
        """From the start, the stop and the count."""
        with suppress(TypeError, ValueError):
            start, stop, count = map(float, given)
            if -math.inf < start < stop < math.inf and count >= 1 and count % 1 == 0:
                return cls(start, stop, int(count))
        raise InputError(
            f"The time bins {reprlib.repr(given)} make no sense. "
            "Give the start in ns, a later stop and a whole number of bins, such as 0,200,100."
        )


class SensorTally:
    """Call it as `Job.tally`, and hand what it returned for each batch to `add`."""

    def __init__(self, sensors: int, bins: TimeBins | None = None) -> None:
        self.bins = bins
        self._columns = bins.count + 1 if bins else 1  # the last takes the hits that no bin does
        if sensors * self._columns > MAX_TIME_CELLS:
            raise InputError(
                f"{counted(sensors, 'sensor')} with {self._columns - 1:,} time bins each are more than the limit of "
                f"{MAX_TIME_CELLS:,} cells. Use fewer bins."
            )
        self.cells = np.zeros((sensors, self._columns), np.int64)

    def __call__(self, xp: Any, hits: DeviceArray) -> Counts:
        keys = sensor_ids(hits)
        if bins := self.bins:
            place = (times(hits).astype(np.float64) - bins.start) * bins.count / (bins.stop - bins.start)
            column = xp.where((place >= 0) & (place < bins.count), place, bins.count)
            keys = keys * self._columns + column.astype(np.int32)
        return count_keys(xp, keys)

    def add(self, counted: Counts) -> None:
        keys, counts = counted
        self.cells.reshape(-1)[keys] += counts

    def arrays(self) -> dict[str, Array]:
        histograms = {"sensor_times": np.ascontiguousarray(self.cells[:, :-1])} if self.bins else {}
        return {"sensor_hits": self.cells.sum(axis=1), **histograms}
