"""One event's hits, kept on the device and merged by place and time bucket."""

from typing import Any

import numpy as np

from photonbench.arrays import DeviceArray, module_of
from photonbench.results.merged_hits import Buckets, merge_buckets

_MOST_HELD = 2**24  # hits that may pile up before they are merged


class EventHits:
    def __init__(self, xp: Any, width: float) -> None:
        self._xp, self._width = xp, width
        self._parts: list[Buckets] = []
        self._unmerged = 0

    def add(self, xp: Any, places: DeviceArray, times: DeviceArray) -> None:
        """`xp` is NumPy or CuPy, wherever these two are."""
        self._parts.append(Buckets(places.astype(np.int64), times, xp.ones(len(places), np.int64)))
        self._unmerged += len(places)
        if self._unmerged > _MOST_HELD:
            self._parts, self._unmerged = [self._merged()], 0

    def rows(self) -> DeviceArray:
        """The bytes of the header's `MergedRow`s: a float64 time, and the place and the count as uint32."""
        places, times, counts = self._merged()
        xp = module_of(self._xp, places)
        return xp.stack([times.view(np.int64), places | counts << 32], axis=1).reshape(-1).view(np.uint8)

    def _merged(self) -> Buckets:
        """On the host if all parts are there already, as those of a small event are."""
        xp = module_of(self._xp, *(part.cells for part in self._parts))
        places, times, counts = (
            xp.concatenate([xp.asarray(each) for each in column]) for column in zip(*self._parts, strict=True)
        )
        return merge_buckets(xp, places, times, counts, self._width)
