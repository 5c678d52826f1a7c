"""What a backend gives for one range of photons."""

from dataclasses import dataclass, field
from typing import Any

from photonbench.arrays import Array

PHASES = ("generate", "upload", "propagate", "download")


@dataclass(frozen=True)
class Batch:
    start: int  # rows of the run
    stop: int
    arrays: dict[str, Array]  # what `Job.keep` names, on the host and the receiver's to keep; hits are in their order
    fates: dict[str, int]  # every one of FATES; they add up to photons plus branches
    steps: int  # of all photons and branches
    branches: int = 0
    seconds: dict[str, float] = field(default_factory=dict)  # by PHASES
    tallies: dict[str, Any] = field(default_factory=dict)  # what each of `Job.tallies` returned
    cut_in: dict[str, int] = field(default_factory=dict)  # photons that reached the step limit, by their material
    born_outside: int = 0  # photons that started outside the world
    cascades_cut: int = 0  # of the cut photons, those that MAX_CASCADE ended
    wavelengths: tuple[float, float] | None = None  # the least and the greatest at birth

    def host_bytes_a_photon(self) -> float:
        """Of its arrays and of the tallies that are arrays. Never 0."""
        parts = (*self.arrays.values(), *self.tallies.values())
        return (1 + sum(getattr(part, "nbytes", 0) for part in parts)) / (self.stop - self.start)
