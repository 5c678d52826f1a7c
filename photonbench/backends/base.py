"""What every backend takes and gives."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from photonbench.arrays import DeviceArray
from photonbench.options import Options, Precision
from photonbench.photons.hits import Hits
from photonbench.photons.rows import times
from photonbench.results.batch import Batch
from photonbench.results.outputs import OUTPUTS
from photonbench.scene.scene import Scene
from photonbench.sensitivity.losses import loss_shape
from photonbench.sensitivity.parameters import Parameter
from photonbench.sources.base import PhotonSource


@dataclass(frozen=True)
class Settings:
    """What is fixed for the life of a backend."""

    precision: Precision = Options.precision  # reference and geant4 always compute in double
    deterministic: bool = Options.deterministic
    threads: int | None = None  # None: all cores for cpu, one for geant4
    aligned: bool = True  # False lets geant4 draw from its own engine and record only hits, for timing
    device: int | None = None  # the GPU; None: that of `rank_on_node`, or else CuPy's current one
    rank_on_node: int | None = None  # of an MPI job, whose ranks take the GPUs in turn


class Progress(NamedTuple):
    """The state of a batch that is still running."""

    rows: range
    started: int  # photons, roughly
    cut_in: Mapping[str, int]  # as in `Batch`


Tally = Callable[[Hits], Any]
"""Reduces a batch's hits, which come in any order, on their device. It must not keep the hits' own arrays, and must
allow for a batch that is propagated again. A result that is one device array is downloaded with the batch's arrays."""


@dataclass(frozen=True)
class Job:
    source: PhotonSource
    rows: range  # which of the source's photons to propagate; row i has id first_id + i
    first_id: int = Options.first_id
    seed: int = Options.seed
    max_steps: int = Options.max_steps
    keep: frozenset[str] = frozenset({"hit"})  # names of `results.outputs.OUTPUTS`
    record_points: int = Options.record_points  # of "record" and "trace"
    batch: int | None = None  # None: the backend chooses
    goes_to_disk: bool = False  # it then keeps a batch's arrays small
    parameters: tuple[Parameter, ...] = ()  # to differentiate by; tallies get the hits' "path_sums" of the `scored`
    tallies: Mapping[str, Tally] = field(default_factory=dict)
    watch: Callable[[Progress], None] | None = None
    """Called a few times a second while a batch takes long. An exception from it abandons the job at once."""

    def batches(self, usual: int) -> Iterator[range]:
        size = self.batch or usual
        return (self.rows[start : start + size] for start in range(0, len(self.rows), size))

    def axis_lengths(self, scene: Scene) -> dict[str, int]:
        """The lengths of the outputs' named axes."""
        losses = dict(zip(("volumes", "endings"), loss_shape(scene), strict=True)) if "losses" in self.keep else {}
        return {"points": self.record_points, "scored": len(self.scored), **losses}

    @property
    def scored(self) -> tuple[Parameter, ...]:
        return tuple(parameter for parameter in self.parameters if parameter.is_scored)

    @property
    def written(self) -> frozenset[str]:
        """The outputs that a backend fills: those to keep, and those that only tallies read."""
        return self.keep | {"path_sums"} if self.scored else self.keep

    @property
    def keeps_hits(self) -> bool:
        return any(OUTPUTS[name].per == "hit" for name in self.keep)

    def hit_arrays(self, hits: Hits, births: DeviceArray, has_branches: bool = True) -> dict[str, DeviceArray]:
        """The kept outputs that have a row for each hit, in order. `births` is the batch's input, beside the hits."""
        if not self.keeps_hits:
            return {}
        hits = hits.sorted(has_branches)
        arrays = {"hit": hits.rows, "hit_time": hits.times, **hits.columns}
        if "row" in self.keep:
            arrays["row"] = hits.numbers
        if self.keep & {"birth", "birth_time"}:
            born = births.take(hits.indices, axis=0)
            arrays |= {"birth": hits.xp.zeros((len(hits), 4, 4), np.float32), "birth_time": times(born).astype(float)}
            arrays["birth"][:, :3] = born[:, :3]
            arrays["birth"][:, 1, 3] = 0
        return {name: array for name, array in arrays.items() if name in self.keep}

    def tally_hits(self, hits: Hits) -> dict[str, Any]:
        """For `Batch.tallies`."""
        return {name: tally(hits) for name, tally in self.tallies.items()}


class Backend(ABC):
    """Raises BackendError on creation if it cannot run here."""

    name: str
    xp: Any = np  # NumPy or CuPy, whichever holds the hits that tallies get
    device: int | None = None  # the GPU's number
    double_slowdown = 1  # how many times faster the device computes in single precision than in double
    photon_counter: Any = None  # what counts the photons of a table of steps on this backend's device, if anything

    def __init__(self, scene: Scene, settings: Settings) -> None:
        self.scene, self.settings = scene, settings
        self.seconds = {"setup": 0.0, "compile": 0.0}  # so far; a backend may put off either until a job needs it

    @staticmethod
    @abstractmethod
    def missing() -> str | None:
        """Why the backend cannot run here and how to get it; None if it can. Quick."""

    @abstractmethod
    def propagate(self, job: Job) -> Iterator[Batch]:
        """Batches that cover `job.rows`, in order."""

    @abstractmethod
    def update(self, scene: Scene) -> None:
        """Take a scene with the same geometry and other optics."""

    def on_device(self) -> AbstractContextManager[None]:
        """For work with `xp` outside a tally: it runs on this backend's device, and its failures are explained."""
        return nullcontext()

    def close(self) -> None:  # noqa: B027 (most backends hold nothing that needs it)
        """Release processes and memory."""
