"""What a backend needs of a source."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from photonbench.arrays import DeviceArray


class Light(ABC):
    """The photons of one run: a source bound to a scene, a count, a seed and a first id. Row i has id first_id + i."""

    count: int
    has_birth_flags: bool = True  # if not, row 3 is ignored and every photon is born as TO
    events: Sequence[tuple[int, int]] = ()  # each event's number and photons, in the order of rows; () for one event

    @abstractmethod
    def rows(self, start: int, stop: int) -> DeviceArray:
        """Photons `start` to `stop`, sound, C-contiguous and float32. NumPy, unless the user gave a CuPy array."""

    @abstractmethod
    def describe(self) -> dict[str, Any]:
        """For `run.json`."""
