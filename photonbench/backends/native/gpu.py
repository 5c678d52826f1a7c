"""The kernel on a GPU, through CuPy.

Kernels run on the caller's current stream, and copies on streams of their own. When a batch has a long tail, the next
one starts on a second stream, so that its blocks take over the multiprocessors that fall idle.
"""

import math
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec
from time import perf_counter, sleep
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from photonbench.arrays import Array, DeviceArray
from photonbench.backends.base import Job, Progress, Settings
from photonbench.backends.native.backend import WATCH_SECONDS, NativeBackend, NativeBatch, Plan
from photonbench.backends.native.compilers import compile_for_amd
from photonbench.backends.native.nvrtc import compile_for_nvidia
from photonbench.backends.native.program import Program
from photonbench.backends.native.scheduling import WavefrontKernel, scheduler_constants
from photonbench.backends.native.work import FOLLOWED, STOP_COUNTERS, Work
from photonbench.errors import BackendError, option
from photonbench.photons.births import BIRTH_SHAPE
from photonbench.results.batch import Batch
from photonbench.results.machine import usable_cores
from photonbench.results.outputs import outputs_per
from photonbench.scene.scene import Scene
from photonbench.sources.generated import GeneratedSource
from photonbench.words import counted

_FOR_EACH_THREADS = 128

_SPIN_SECONDS = 5e-3  # a wait asks without a pause for this long, since a sleep would add to a small call's latency
_POLL_SECONDS = 1e-4
_LONG_TAIL_SECONDS = 5e-3  # from a batch's last birth on; a shorter tail costs less than the overlap's late download

_DEVICE_BATCH = 2**25  # photons that are on the device: enough that a launch's tail and the host's work hardly count
_HOST_BATCH = 2**22  # photons that cross the bus: short enough that copies and work overlap
_DEVICE_SHARE = 8  # a batch takes at most this part of the device's memory; three are alive at a time
_HOST_BYTES = 2**30
_STAGED_AT_ONCE = 2**17  # photons that one thread copies to pinned memory
_MOST_STAGING_THREADS = 16

_INSTALL = "Install photonbench with the extra [cuda13], or [cuda12] for a driver older than 580"


class GpuBackend(NativeBackend):
    name = "gpu"
    entry = "launch/propagate_gpu.h"

    def __init__(self, scene: Scene, settings: Settings) -> None:
        start = perf_counter()
        import cupy

        self.xp = cupy
        self.stagers = ThreadPoolExecutor(settings.threads or min(usable_cores(), _MOST_STAGING_THREADS))
        self._errors = cupy.cuda.runtime.CUDARuntimeError, cupy.cuda.driver.CUDADriverError, MemoryError
        try:
            self._device = cupy.cuda.Device(_device_number(settings, cupy.cuda.runtime.getDeviceCount()))
        except self._errors as error:
            raise _explained(error) from error
        self.device = self._device.id
        with self.on_device():
            self._memory = self._device.mem_info[1]
            attributes = self._device.attributes
            self._shared_bytes = attributes["MaxSharedMemoryPerBlock" + ("" if cupy.cuda.runtime.is_hip else "Optin")]
            self._multiprocessors = attributes["MultiProcessorCount"]
            self.double_slowdown = attributes.get("SingleToDoublePrecisionPerfRatio", 1)
            self.uploads, self.downloads, self.control, self.second = (
                cupy.cuda.Stream(non_blocking=True) for _ in range(4)
            )
            started = perf_counter() - start
            super().__init__(scene, settings)
        self.seconds["setup"] += started

    @staticmethod
    def missing() -> str | None:
        return _why_missing()

    def propagate(self, job: Job) -> Generator[Batch, None, None]:
        """Between batches, the caller's current device is the caller's own again."""
        batches = super().propagate(job)
        try:
            while True:
                with self.on_device():
                    batch = next(batches, None)
                if batch is None:
                    return
                yield batch
        finally:
            with self.on_device():
                batches.close()

    def close(self) -> None:
        self.stagers.shutdown()

    def queue_upload(self, array: Array) -> DeviceArray:
        copy = self.xp.empty(array.shape, array.dtype)
        copy.set(np.ascontiguousarray(array))  # for a small array, several times quicker than `asarray`
        return copy

    def mapped(self, shape: tuple[int, ...], dtype: DTypeLike) -> Array:
        """As `cupyx.empty_pinned`, whose import would lengthen a short run by a quarter of a second."""
        size = math.prod(shape) * np.dtype(dtype).itemsize
        return np.ndarray(shape, dtype, self.xp.cuda.alloc_pinned_memory(max(size, 1)))

    def synchronize(self) -> None:
        self.xp.cuda.get_current_stream().synchronize()

    def for_each(self, kernel: Any, argument: Array, count: int) -> None:
        if count:
            kernel((-(-count // _FOR_EACH_THREADS),), (_FOR_EACH_THREADS,), (_opaque(argument),))

    def run_transport(self, kernel: Any, launch: Array, count: int) -> None:
        kernel(_opaque(launch), count)

    def scratch_bytes(self, kernel: Any, count: int) -> int:
        return kernel.scratch_bytes(count)

    @contextmanager
    def on_device(self) -> Iterator[None]:
        try:
            with self._device:
                yield
        except BackendError:
            raise
        except self._errors as error:
            raise _explained(error) from error

    def _compile(self, program: Program, function: str) -> Any:
        runtime = self.xp.cuda.runtime
        if runtime.is_hip:
            code = compile_for_amd(program, runtime.getDeviceProperties(self._device.id)["gcnArchName"].decode())
        else:
            code = compile_for_nvidia(program, int(self._device.compute_capability))
        with self.on_device():
            module = self.xp.RawModule(path=str(code))
            if program.entry == self.entry:
                return WavefrontKernel(self.xp, module, self._multiprocessors)
            return module.get_function(function)

    def _constants(self, keep: frozenset[str]) -> dict[str, bool | int]:
        tables = [part.tables for part in self.parts]
        return {"kFollowsSteps": bool(keep & FOLLOWED), **scheduler_constants(tables, self._shared_bytes)}

    def _batch_limits(self, job: Job) -> tuple[int, int]:
        on_device = isinstance(job.source, GeneratedSource) or not isinstance(job.source.raw_births(0, 0), np.ndarray)
        room = self._memory // _DEVICE_SHARE
        downloads_all = bool(outputs_per("photon", job.keep))
        return _DEVICE_BATCH if on_device else _HOST_BATCH, min(room, _HOST_BYTES) if downloads_all else room

    def _new_batch(self, plan: Plan, rows: range) -> NativeBatch:
        return _GpuBatch(self, plan, rows)


class _GpuBatch(NativeBatch):
    def __init__(self, backend: GpuBackend, plan: Plan, rows: range) -> None:
        self._backend, self._cp, self._plan, self._rows = backend, backend.xp, plan, rows
        self._clock, self._stream = _Clock(self._cp), self._cp.cuda.get_current_stream()
        self._staged: Array | None = None  # pinned, and kept until its upload is over
        self._running: Work | None = None
        self._copies: list[tuple[DeviceArray, Array]] = []  # kept until their download is over
        if not plan.generator and isinstance(no_rows := plan.read(rows[:0]), np.ndarray):
            with _range("upload"):
                self._upload(no_rows)

    def launch(self, beside: NativeBatch | None) -> None:
        backend, plan, rows = self._backend, self._plan, self._rows
        if isinstance(beside, _GpuBatch):
            self._clock.follow(beside._clock)
            if beside._stream is not backend.second:
                self._stream = backend.second
        scratch_bytes = plan.kernel.scratch_bytes(len(rows))
        with self._stream:
            work = Work(backend, plan.scene, plan.job, rows, self._births(), plan.hits_each, scratch_bytes)
            self._work, self._cleared = work, self._stream.record()
            self._running = work
            if generator := plan.generator:
                with self._clock.timing("generate"):
                    generator.generate(plan.job.source, rows, work.photons, work.unborn_counter)
            argument = _opaque(work.argument(plan.launch, checks_rows=plan.reads_raw))
            with self._clock.timing("propagate"):
                plan.kernel(argument, len(rows))
            self._counters = backend.mapped(work.counters.shape, np.uint64)
            work.counters.get(out=self._counters, blocking=False)

    def wait(self, *, until_tail: bool = False) -> bool:
        ended, watch = self._clock.end_of("propagate"), self._plan.job.watch
        start = watched = looked = perf_counter()
        all_born = False
        with _range("propagate"):
            while not ended.done:
                if (now := perf_counter()) - start < _SPIN_SECONDS:
                    continue
                sleep(_POLL_SECONDS)
                if until_tail and now - looked >= _LONG_TAIL_SECONDS:
                    if all_born:
                        return False
                    all_born, looked = self._progress().started == len(self._rows), now
                if watch and now - watched >= WATCH_SECONDS:
                    watched = now
                    watch(self._progress())
        self._running = None
        return True

    def gather(self) -> None:
        with self._stream:
            self._stream.synchronize()
            self._counts = self._counters.tolist()
            with (self._clock.host_timing if self._work.has_few_hits else self._clock.timing)("download"):
                self._arrays, self._tallies = self._work.gather(self._counts)
            self._download(self._arrays, self._tallies)

    def collect(self) -> Batch:
        with _range("download"):
            seconds = self._clock.seconds()
        self._copies = []
        return self._work.batch(self._counts, self._arrays, self._tallies, seconds)

    def cancel(self) -> None:
        backend = self._backend
        if self._running:
            backend.control.wait_event(self._cleared)
            with backend.control:
                self._running.counters[: len(STOP_COUNTERS)].set(STOP_COUNTERS)
            backend.control.synchronize()
        for stream in (backend.uploads, self._stream, backend.downloads):
            stream.synchronize()

    def _progress(self) -> Progress:
        """Read beside the running kernel, by a copy engine."""
        if not self._cleared.done:
            return Progress(self._rows, 0, {})
        with self._backend.control:
            return self._work.progress(self._work.counters.get().tolist())

    def _births(self) -> DeviceArray:
        if self._plan.generator:
            return self._cp.empty((len(self._rows), *BIRTH_SHAPE), np.float64)
        if self._staged is not None:
            self._stream.wait_event(self._clock.end_of("upload"))
            return self._uploaded
        births = self._cp.asarray(self._plan.read(self._rows))
        return births.copy() if births.data.ptr % 16 else births  # the kernel loads 16 aligned bytes at a time

    def _upload(self, no_rows: Array) -> None:
        rows = self._rows

        def stage(start: int) -> None:
            part = rows[start : start + _STAGED_AT_ONCE]
            staged[start : start + len(part)] = self._plan.read(part)

        starts = range(0, len(rows), _STAGED_AT_ONCE)
        with self._clock.host_timing("upload"):
            staged = self._backend.mapped((len(rows), *no_rows.shape[1:]), no_rows.dtype)
            list((self._backend.stagers.map if len(starts) > 1 else map)(stage, starts))
        # Allocated under its own stream, or the pool might hand out memory that a kernel is still to use.
        with self._backend.uploads, self._clock.timing("upload"):
            self._staged, self._uploaded = staged, self._cp.empty(staged.shape, staged.dtype)
            self._uploaded.set(staged)

    def _download(self, *groups: dict[str, Any]) -> None:
        """Replaces the device arrays in them by pinned copies, which are whole once the clock has been read."""
        copies = []
        for group in groups:
            for name, array in group.items():
                if isinstance(array, self._cp.ndarray):
                    group[name] = self._backend.mapped(array.shape, array.dtype)
                    copies += [(array, group[name])] if array.size else []
        if not copies:
            return
        self._copies, downloads = copies, self._backend.downloads
        downloads.wait_event(self._stream.record())
        with downloads, self._clock.timing("download"):
            for array, copy in copies:
                array.get(out=copy, blocking=False)


def _device_number(settings: Settings, devices: int) -> int | None:
    if settings.device is None:
        return None if settings.rank_on_node is None else settings.rank_on_node % devices
    if settings.device >= devices:
        raise BackendError(
            f"{option('device', settings.device)} names no GPU: this process sees {counted(devices, 'GPU')}, "
            "numbered from 0. CUDA_VISIBLE_DEVICES may hide others."
        )
    return settings.device


def _opaque(struct: Array) -> Array:
    """The same bytes as one member, since CuPy has NumPy describe every member at each launch."""
    return np.ndarray((), _bytes_type(struct.nbytes), struct)


@cache
def _bytes_type(size: int) -> np.dtype:
    return np.dtype([("bytes", f"V{size}")])


class _Clock:
    """Seconds by phase, from events on the device."""

    def __init__(self, cp: Any) -> None:
        self._cuda = cp.cuda
        self._seconds = dict.fromkeys(("generate", "upload", "propagate", "download"), 0.0)
        self._events: list[tuple[str, Any, Any]] = []
        self._earlier_end: Any = None

    def follow(self, earlier: "_Clock") -> None:
        """Leave out the time in which the earlier batch's kernel still runs, since that batch counts it."""
        self._earlier_end = earlier.end_of("propagate")

    def end_of(self, phase: str) -> Any:
        return next(stop for name, _, stop in reversed(self._events) if name == phase)

    @contextmanager
    def host_timing(self, phase: str) -> Iterator[None]:
        start = perf_counter()
        yield
        self._seconds[phase] += perf_counter() - start

    @contextmanager
    def timing(self, phase: str) -> Iterator[None]:
        """What is queued on the current stream meanwhile."""
        start, stop = self._cuda.Event(), self._cuda.Event()
        start.record()
        yield
        stop.record()
        self._events.append((phase, start, stop))

    def seconds(self) -> dict[str, float]:
        """Waits for all that was timed."""
        for phase, start, stop in self._events:
            stop.synchronize()
            milliseconds = self._cuda.get_elapsed_time(start, stop)
            if self._earlier_end and phase in ("generate", "propagate"):
                milliseconds = max(0, min(milliseconds, self._cuda.get_elapsed_time(self._earlier_end, stop)))
            self._seconds[phase] += milliseconds / 1e3
        return self._seconds


class _OutOfMemoryError(BackendError, MemoryError):
    """Still a MemoryError, so that a batch can shrink."""


def _explained(error: BaseException) -> BackendError:
    return (_OutOfMemoryError if isinstance(error, MemoryError) else BackendError)(
        f"The GPU failed: {error}. See whether another program holds its memory, and run `photonbench doctor`."
    )


@contextmanager
def _range(name: str) -> Iterator[None]:
    """Shows in Nsight Systems."""
    from cupy.cuda import nvtx

    nvtx.RangePush(name)
    try:
        yield
    finally:
        nvtx.RangePop()


@cache
def _why_missing() -> str | None:
    more = "`photonbench doctor` says more."
    if not find_spec("cupy"):
        return f"It needs a GPU and CuPy, which is not installed. {_INSTALL}; {more}"
    try:
        import cupy

        if cupy.cuda.runtime.getDeviceCount() == 0:
            return f"CuPy finds no GPU; {more}"
        if not cupy.cuda.runtime.is_hip:
            from cuda.bindings import nvrtc

            nvrtc.nvrtcVersion()
    except (ImportError, RuntimeError) as error:
        return f"CUDA does not start ({' '.join(str(error).split())[:200]}). {_INSTALL}; {more}"
    return None
