"""What `cpu` and `gpu` have in common: tables, programs, and batches that overlap."""

import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import DTypeLike

from photonbench.arrays import Array, DeviceArray
from photonbench.backends.base import Backend, Job, Settings
from photonbench.backends.native.generation import SourceKernels
from photonbench.backends.native.program import Program, program_for
from photonbench.backends.native.tables.block import Resident
from photonbench.backends.native.tables.geometry import NO_GEOMETRY, geometry_tables
from photonbench.backends.native.tables.labels import label_tables
from photonbench.backends.native.tables.optics import optics_tables
from photonbench.backends.native.work import (
    LAUNCH,
    InvalidRowsError,
    TooManyHitsError,
    bytes_a_photon,
)
from photonbench.errors import BackendError, warn
from photonbench.geometry.layout import layout_of
from photonbench.geometry.resolution import TOO_THIN, cached_thin_layers
from photonbench.results.batch import Batch
from photonbench.scene.scene import Scene
from photonbench.sensitivity.parameters import Parameter
from photonbench.sources.given import ArraySource
from photonbench.structs import DOUBLE, SINGLE, FloatTypes

_LARGEST_BATCH = 2**30  # the kernel numbers a batch's rows in 32 bits
_SPARE_HITS = 1.25  # room beyond what a cascade has needed so far
_RUNNING_AT_ONCE = 2  # batches
# A batch that goes to the disk aims at these bytes, which fit a pinned block of 32 MiB. More would spend less time
# in the batches' tails, but take more of the host's memory.
_DISK_BYTES = 24 * 2**20
_FIRST_DISK_BATCH, _LEAST_DISK_BATCH = 2**21, 2**20  # photons
WATCH_SECONDS = 0.2  # between two calls of `Job.watch`

# Shared by all backends of a process, since a scan over a dimension makes one for each value. The latest come last.
_kernels: dict[tuple[Any, ...], Any] = {}
_KERNELS_KEPT = 64


@dataclass(frozen=True)
class Plan:
    """All that the batches of one job share."""

    scene: Scene
    job: Job
    kernel: Any
    parts: tuple[Resident, ...]  # kept alive for `launch`, which points into them
    launch: bytes  # the kernel's argument, but for its `work`
    generator: SourceKernels | None  # None if the photons are read
    hits_each: float
    reads_raw: bool  # whether the kernel checks the rows that it reads

    def read(self, rows: range) -> DeviceArray:
        source = self.job.source
        return (source.raw_births if self.reads_raw else source.births)(rows.start, rows.stop)


class NativeBatch(ABC):
    """One batch on its way through a backend. Creating it reads its photons, while the batch before it still runs."""

    @abstractmethod
    def launch(self, beside: "NativeBatch | None") -> None:
        """Start the kernel. `beside` is the batch before, if that still runs."""

    @abstractmethod
    def wait(self, *, until_tail: bool = False) -> bool:
        """Wait for the kernel, calling `Job.watch` meanwhile, and say whether it has ended.

        With `until_tail` a backend may return earlier, when so few photons are left that the next batch has room.
        """

    @abstractmethod
    def gather(self) -> None:
        """After the kernel, do what needs the device: sort and tally the hits, and start their download."""

    @abstractmethod
    def collect(self) -> Batch:
        """Finish the batch on the host, while the next one runs."""

    @abstractmethod
    def cancel(self) -> None:
        """End the kernel early, and wait until nothing uses the batch's buffers."""


class NativeBackend(Backend):
    """Call the methods that queue work, or wait for it, within `on_device`."""

    entry: ClassVar[str]  # the header with `propagate_photons`

    def __init__(self, scene: Scene, settings: Settings) -> None:
        super().__init__(scene, settings)
        with self._timed("setup"):
            self.floats = _single_floats(scene) if settings.precision == "single" else FloatTypes()
        self._transport_kernels: dict[tuple[Any, ...], Any] = {}
        self.photon_counter = self._source_kernels = SourceKernels(self)
        self._geometries: dict[str, Resident] = {}
        self.update(scene)

    @abstractmethod
    def queue_upload(self, array: Array) -> DeviceArray:
        """A copy for the kernels that are queued next."""

    @abstractmethod
    def mapped(self, shape: tuple[int, ...], dtype: DTypeLike) -> Array:
        """An empty array on the host that kernels can write to. Read it after `synchronize`."""

    def synchronize(self) -> None:
        """Wait for what has been queued."""

    def upload(self, array: Array) -> DeviceArray:
        """A copy for any later kernel."""
        with self.on_device():
            copy = self.queue_upload(array)
            self.synchronize()
        return copy

    @abstractmethod
    def for_each(self, kernel: Any, argument: Array, count: int) -> None:
        """Run a kernel that takes one struct, once for each index below `count`. A GPU only queues it."""

    @abstractmethod
    def run_transport(self, kernel: Any, launch: Array, count: int) -> None:
        """Run a transport kernel on buffers that the caller keeps. A GPU only queues it."""

    def scratch_bytes(self, kernel: Any, count: int) -> int:
        """What a transport kernel needs as `Work.scratch`."""
        return 0

    @abstractmethod
    def _compile(self, program: Program, function: str) -> Any: ...

    @abstractmethod
    def _constants(self, keep: frozenset[str]) -> dict[str, bool | int]:
        """What the entry point needs in `config.h`."""

    @abstractmethod
    def _batch_limits(self, job: Job) -> tuple[int, int]:
        """The most photons in a batch, and the most bytes that one may take."""

    @abstractmethod
    def _new_batch(self, plan: Plan, rows: range) -> NativeBatch: ...

    def update(self, scene: Scene, scored: tuple[Parameter, ...] = ()) -> None:
        with self._timed("setup"):
            optics, material_numbers = optics_tables(scene, self.floats.real, scored)
            labels = label_tables(scene, material_numbers, self.floats.real)
            geometry = self.geometry(self.floats.coord)
            self.parts = geometry, Resident(optics, self.upload), Resident(labels, self.upload)
            self.launch = np.zeros((), LAUNCH.dtype())
            for part in self.parts:
                self.launch[part.tables.struct.name.lower()] = part.struct
        self.scene, self._scored = scene, scored
        self._transport_kernels.clear()

    def propagate(self, job: Job) -> Generator[Batch, None, None]:
        if job.scored != self._scored:
            self.update(self.scene, job.scored)
        kernel, generator = self._kernels_for(job)
        most_photons, most_bytes = self._batch_limits(job)
        rows, hits_each, size = job.rows, 1.0, min(job.batch or most_photons, _LARGEST_BATCH)
        reads_raw = isinstance(job.source, ArraySource)
        while rows:
            if hits_each > 1 or not job.batch:
                size = max(1, min(size, int(most_bytes // bytes_a_photon(self.scene, job, hits_each))))
            try:
                plan = Plan(self.scene, job, kernel, self.parts, self.launch.tobytes(), generator, hits_each, reads_raw)
                with closing(self._overlapped(plan, rows, size)) as batches:
                    for batch in batches:
                        rows = rows[batch.stop - batch.start :]
                        yield batch
            except InvalidRowsError:
                reads_raw = False
            except TooManyHitsError as error:
                hits_each = _SPARE_HITS * error.args[0]
            except MemoryError as error:
                if size == 1:
                    raise BackendError(
                        f"The {self.name} backend has no memory left for even one photon: {error}"
                    ) from None
                size = max(1, min(size, len(rows)) // 2)

    def _kernels_for(self, job: Job) -> tuple[Any, SourceKernels | None]:
        """The transport kernel, and the source's if it generates photons. A first job compiles them side by side."""
        if self._transport_kernels:
            kernel, generates = self.transport_kernel(job.keep), self._source_kernels.prepare(job.source)
        else:
            before, start = self.seconds["compile"], time.perf_counter()
            with ThreadPoolExecutor(1) as pool:
                prepared = pool.submit(self._source_kernels.prepare, job.source)
                kernel, generates = self.transport_kernel(job.keep), prepared.result()
            # The time in which both compile counts once.
            self.seconds["compile"] = min(self.seconds["compile"], before + time.perf_counter() - start)
        return kernel, self._source_kernels if generates else None

    def _overlapped(self, plan: Plan, rows: range, most: int) -> Generator[Batch, None, None]:
        """A GPU can gather one batch only when the next leaves it room, so the wait is always for the newest."""
        launched: deque[NativeBatch] = deque()  # and not yet collected
        fits_disk = plan.job.goes_to_disk and not plan.job.batch
        size = min(most, _FIRST_DISK_BATCH) if fits_disk else most
        try:
            while rows:
                batch, rows = self._new_batch(plan, rows[:size]), rows[size:]
                beside = launched[-1] if launched and not launched[-1].wait(until_tail=True) else None
                ended = len(launched) - (_RUNNING_AT_ONCE - 1 if beside else 0)
                for index in range(ended):
                    launched[index].wait()
                    launched[index].gather()
                launched.append(batch)
                batch.launch(beside)
                for _ in range(ended):
                    done = launched[0].collect()
                    if fits_disk:
                        size = min(most, max(int(_DISK_BYTES / done.host_bytes_a_photon()), _LEAST_DISK_BATCH))
                    yield done
                    launched.popleft()
            for batch in reversed(launched):
                batch.wait()
            for batch in launched:
                batch.gather()
            while launched:
                yield launched[0].collect()
                launched.popleft()
        finally:
            for batch in reversed(launched):
                batch.cancel()

    def geometry(self, coord: np.dtype | None) -> Resident:
        """None gives an empty one."""
        key = "" if coord is None else coord.char
        if key not in self._geometries:
            compact = self.name == "gpu" or self.settings.deterministic  # the same bytes need the same code
            layout = layout_of(self.scene.world)
            tables = NO_GEOMETRY if coord is None else geometry_tables(layout, coord, compact=compact)
            self._geometries[key] = Resident(tables, self.upload)
        return self._geometries[key]

    def transport_kernel(self, keep: frozenset[str], **more_constants: bool) -> Any:
        if (key := (keep, *more_constants.items())) not in self._transport_kernels:
            constants = self._constants(keep) | more_constants
            tables, deterministic = [part.tables for part in self.parts], self.settings.deterministic
            program = program_for(self.entry, tables, self.floats, deterministic=deterministic, **constants)
            self._transport_kernels[key] = self.kernel(program, "propagate_photons")
        return self._transport_kernels[key]

    def kernel(self, program: Program, function: str) -> Any:
        key = type(self), self.xp, self.device, program, function
        if (kernel := _kernels.pop(key, None)) is None:
            with self._timed("compile"):
                kernel = self._compile(program, function)
        _kernels[key] = kernel
        if len(_kernels) > _KERNELS_KEPT:
            del _kernels[next(iter(_kernels))]
        return kernel

    @contextmanager
    def _timed(self, phase: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.seconds[phase] += time.perf_counter() - start


def _single_floats(scene: Scene) -> FloatTypes:
    if not (layers := cached_thin_layers(scene)):
        return FloatTypes(SINGLE, SINGLE)
    more = f" (and {len(layers) - 1} more such layers)" if len(layers) > 1 else ""
    warn(f"{layers[0]}{more}. {TOO_THIN}")
    return FloatTypes(SINGLE, DOUBLE)
