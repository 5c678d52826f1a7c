"""What a backend needs of a source."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from photonbench.arrays import DeviceArray, Floats, Ints, Rows, on_host
from photonbench.errors import warn
from photonbench.photons.births import rows_of_births
from photonbench.sources.events import Events

LATEST_FINE_TIME = 2.0**43  # ns, or 2.4 hours: from here on, neighbouring doubles are more than 1 ps apart


class PhotonSource(ABC):
    """The photons of one run: a source bound to a scene, a count, a seed and a first id. Row i has id first_id + i."""

    count: int
    events: Events | None = None  # None for a single event without a number
    has_tracks = False  # whether `track_ids` has an answer

    @property
    def first_id(self) -> int:
        return 0

    @abstractmethod
    def births(self, start: int, stop: int) -> DeviceArray:
        """Photons `start` to `stop` as `photons.births` lays them out, checked. NumPy, unless the user gave CuPy."""

    def raw_births(self, start: int, stop: int) -> DeviceArray:
        """As `births`, but unchecked, and a user's float32 rows as they are. The kernel checks them at no cost."""
        return self.births(start, stop)

    @abstractmethod
    def take_births(self, numbers: Ints) -> Floats:
        """The photons in these rows, on the host."""

    def rows(self, start: int, stop: int) -> Rows:
        """The photons rounded to float32, as a file of photons holds them."""
        return rows_of_births(on_host(self.births(start, stop)), self._ids(np.arange(start, stop)))

    @abstractmethod
    def describe(self) -> dict[str, Any]:
        """For `run.json`."""

    def source_rows(self, numbers: Ints) -> Ints:
        """For the photons in these ascending rows: the row, from 0, of the photons, gensteps or steps that gave it."""
        return numbers

    def track_ids(self, numbers: Ints) -> Ints:
        """For the photons in these ascending rows: the track that gave it."""
        raise NotImplementedError

    def _ids(self, numbers: Ints) -> np.typing.NDArray[np.uint64]:
        return np.asarray(numbers).astype(np.uint64) + np.uint64(self.first_id)


class BirthSource(PhotonSource):
    """Births that are known to be valid, such as those of another source."""

    def __init__(self, births: Floats) -> None:
        self._births, self.count = births, len(births)

    def births(self, start: int, stop: int) -> Floats:
        return self._births[start:stop]

    def take_births(self, numbers: Ints) -> Floats:
        return self._births[numbers]

    def describe(self) -> dict[str, Any]:
        return {"photons": "births"}


def is_late(times: DeviceArray) -> DeviceArray:
    return abs(times) >= LATEST_FINE_TIME


def warn_of_late_times(where: str) -> None:
    warn(
        f"{where}: times reach {LATEST_FINE_TIME / 1e9:,.0f} s, beyond which double precision cannot keep 1 ps. "
        "Count times from the start of each event, or from the decay."
    )
