"""The sources' two kernels on a native backend: one counts the photons of steps, and one generates photons."""

from contextlib import AbstractContextManager
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import DTypeLike

from photonbench.arrays import Array, DeviceArray, Ints
from photonbench.backends.native.program import Program, program_for
from photonbench.backends.native.tables.block import Resident, Tables, address_of
from photonbench.backends.native.tables.geometry import NO_GEOMETRY
from photonbench.backends.native.tables.sources import COUNTING_TASK, GENERATION_TASK, STEP_BLOCK, source_tables
from photonbench.sources.base import PhotonSource
from photonbench.sources.emitters import STEP_COUNTS, Emitters
from photonbench.sources.generated import GeneratedSource
from photonbench.sources.sampling.steps import CountingTask
from photonbench.structs import DOUBLE, FloatTypes

GENERATE, COUNT_PHOTONS = "launch/generate.h", "launch/count_photons.h"
_DOUBLES = FloatTypes()


class Device(Protocol):
    """What these kernels need of their backend."""

    def upload(self, array: Array) -> DeviceArray: ...
    def queue_upload(self, array: Array) -> DeviceArray: ...
    def mapped(self, shape: tuple[int, ...], dtype: DTypeLike) -> Array: ...
    def synchronize(self) -> None: ...
    def on_device(self) -> AbstractContextManager[None]: ...
    def kernel(self, program: Program, function: str) -> Any: ...
    def geometry(self, coord: np.dtype | None) -> Resident: ...
    def for_each(self, kernel: Any, argument: Array, count: int) -> None: ...


def source_program(entry: str, geometry: Tables, sources: Tables) -> Program:
    """Always deterministic: a fused multiplication could round a photon differently from NumPy's."""
    return program_for(
        entry, [geometry, sources], _DOUBLES, deterministic=True, kHasGeometry=geometry is not NO_GEOMETRY
    )


class _Block(NamedTuple):
    struct: Array
    arrays: list[DeviceArray]  # that it points to


class SourceKernels:
    def __init__(self, device: Device) -> None:
        self._device = device
        self._emitters: Emitters | None = None
        self._kernels: dict[tuple[Any, ...], Any] = {}
        self._steps: tuple[Array, DeviceArray] | None = None  # the last that were uploaded, and their copy
        self._no_block = _Block(np.zeros((), STEP_BLOCK.dtype()), [])

    def prepare(self, source: PhotonSource) -> bool:
        """Uploads and compiles what a source needs, and says whether its photons are generated here."""
        if isinstance(source, GeneratedSource):
            self._kernel(GENERATE, source.emitters, needs_geometry=source.emitters.need_geometry)
        return isinstance(source, GeneratedSource)

    def generate(self, source: PhotonSource, rows: range, births: DeviceArray, failed: int) -> None:
        """`failed` is the address of a counter: the greatest row of `births`, from 1, that found no photon."""
        assert isinstance(source, GeneratedSource)
        kernel, tables = self._kernel(GENERATE, source.emitters, needs_geometry=source.emitters.need_geometry)
        for part, steps in source.blocks(rows):
            # A GPU frees a block in the order of its stream, so after the kernel that reads it.
            block = self._upload(steps.steps, steps.materials, steps.first_rows) if steps else self._no_block
            values = {
                "block": block.struct,
                "births": address_of(births),
                "failed": failed,
                "first_place": part.start - rows.start,
                "first_row": part.start,
                "first_id": source.first_id,
                "seed": source.request.seed,
                "count": len(part),
            }
            self._device.for_each(kernel, GENERATION_TASK.pack(_DOUBLES, tables | values), len(part))

    def count_photons(self, task: CountingTask) -> Array:
        kernel, tables = self._kernel(COUNT_PHOTONS, task.media, needs_geometry=task.materials is None)
        device, count = self._device, task.repeats * len(task.steps)
        with device.on_device():
            block, counts = self._upload(task.steps, task.materials, None), device.mapped((count,), STEP_COUNTS.dtype())
            values = {
                "block": block.struct,
                "counts": address_of(counts),
                "shift": task.shift,
                "processes": task.processes,
                "first_step": task.first_step,
                "first_id": task.first_id,
                "seed": task.seed,
                "count": count,
            }
            device.for_each(kernel, COUNTING_TASK.pack(_DOUBLES, tables | values), count)
            device.synchronize()
        return counts

    def _kernel(self, entry: str, emitters: Emitters, *, needs_geometry: bool) -> tuple[Any, dict[str, Any]]:
        """With the tables that every task starts with."""
        if emitters is not self._emitters:
            self._sources, self._emitters = Resident(source_tables(emitters), self._device.upload), emitters
        geometry, sources = self._device.geometry(DOUBLE if needs_geometry else None), self._sources.tables
        if (key := (entry, needs_geometry, *sources.constants.values())) not in self._kernels:
            program = source_program(entry, geometry.tables, sources)
            self._kernels[key] = self._device.kernel(program, "for_each_index")
        return self._kernels[key], {"geometry": geometry.struct, "sources": self._sources.struct}

    def _upload(self, steps: Array, materials: Ints | None, first_rows: Ints | None) -> _Block:
        """In as few copies as it can, since their number is what a small event pays for."""
        if not (self._steps and self._steps[0] is steps):
            self._steps = steps, self._device.queue_upload(np.frombuffer(np.ascontiguousarray(steps), np.uint8))
        values = {
            "steps": address_of(self._steps[1]),
            "size": len(steps),
            "materials": 0,
            "first_rows": 0,
            "emitters": 0,
        }
        numbers = None
        if materials is not None:
            joined = materials if first_rows is None else np.concatenate([materials, first_rows])
            numbers = self._device.queue_upload(joined)
            values["materials"] = address_of(numbers)
        if materials is not None and first_rows is not None:
            values |= {"first_rows": values["materials"] + materials.nbytes, "emitters": len(first_rows) - 1}
        return _Block(STEP_BLOCK.pack(_DOUBLES, values), [self._steps[1], numbers])
