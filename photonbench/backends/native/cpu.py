"""The kernel on the host's cores. ctypes releases the interpreter's lock, so Python's threads run it side by side."""

import ctypes
from concurrent.futures import Future, ThreadPoolExecutor, wait
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from photonbench.arrays import Array, Rows, on_host
from photonbench.backends.base import Job, Settings
from photonbench.backends.native.backend import WATCH_SECONDS, NativeBackend, NativeBatch, Plan
from photonbench.backends.native.compilers import NO_COMPILER, compile_for_host
from photonbench.backends.native.program import Program
from photonbench.backends.native.work import STOP_COUNTERS, Work
from photonbench.photons.births import BIRTH_SHAPE
from photonbench.results.batch import Batch
from photonbench.results.machine import compiler_command, usable_cores
from photonbench.scene.scene import Scene

_PHOTONS_A_THREAD = 2**16  # in a batch: long enough to hide its start and end, short enough for Ctrl-C
_FEWEST_A_THREAD = 512  # below which waking it costs more than it gives
_BATCH_BYTES = 2**29


class CpuBackend(NativeBackend):
    name = "cpu"
    entry = "launch/propagate_cpu.h"

    def __init__(self, scene: Scene, settings: Settings) -> None:
        super().__init__(scene, settings)
        self.threads = settings.threads or usable_cores()
        self.pool = ThreadPoolExecutor(self.threads)

    @staticmethod
    def missing() -> str | None:
        return None if compiler_command() else NO_COMPILER

    def close(self) -> None:
        self.pool.shutdown()

    def queue_upload(self, array: Array) -> Array:
        return np.ascontiguousarray(array)

    def mapped(self, shape: tuple[int, ...], dtype: DTypeLike) -> Array:
        return np.empty(shape, dtype)

    def for_each(self, kernel: Any, argument: Array, count: int) -> None:
        threads = self.threads_for(count)
        ends = [ctypes.c_int64(count * thread // threads) for thread in range(threads + 1)]
        spread = self.pool.map if threads > 1 else map
        list(spread(lambda thread: kernel(argument.ctypes, *ends[thread : thread + 2]), range(threads)))

    def run_transport(self, kernel: Any, launch: Array, count: int) -> None:
        threads = self.threads_for(count)
        spread = self.pool.map if threads > 1 else map
        list(spread(lambda _: kernel(launch.ctypes), range(threads)))

    def threads_for(self, count: int) -> int:
        return max(1, min(self.threads, count // _FEWEST_A_THREAD))

    def _compile(self, program: Program, function: str) -> Any:
        kernel = ctypes.CDLL(str(compile_for_host(program)))[function]
        kernel.restype = None
        return kernel

    def _constants(self, keep: frozenset[str]) -> dict[str, bool | int]:
        return {"kFollowsSteps": True}  # a branch that a CPU predicts costs less than a second compile

    def _batch_limits(self, job: Job) -> tuple[int, int]:
        return _PHOTONS_A_THREAD * self.threads, _BATCH_BYTES

    def _new_batch(self, plan: Plan, rows: range) -> NativeBatch:
        return _CpuBatch(self, plan, rows)


class _CpuBatch(NativeBatch):
    def __init__(self, backend: CpuBackend, plan: Plan, rows: range) -> None:
        start = perf_counter()
        photons = np.empty((len(rows), *BIRTH_SHAPE)) if plan.generator else _read(plan, rows)
        self._seconds = {"generate": 0.0, "upload": perf_counter() - start}
        self._backend, self._plan = backend, plan
        self._work = Work(backend, plan.scene, plan.job, rows, photons, plan.hits_each)
        self._threads: list[Future[float]] = []

    def launch(self, beside: NativeBatch | None) -> None:
        """The kernel never runs in the caller's thread, which must stay free for Ctrl-C."""
        backend, plan, work, start = self._backend, self._plan, self._work, perf_counter()
        if generator := plan.generator:
            generator.generate(plan.job.source, work.rows, work.photons, work.unborn_counter)
            self._seconds["generate"] = perf_counter() - start
        argument, start = work.argument(plan.launch, checks_rows=plan.reads_raw), perf_counter()

        def run(_keeps_buffers_alive: Work = work) -> float:
            plan.kernel(argument.ctypes)
            return perf_counter() - start

        for _ in range(backend.threads_for(len(work.rows))):
            self._threads.append(backend.pool.submit(run))
        if backend.threads == 1:  # so that a run on one thread never uses a second core
            self.wait()

    def wait(self, *, until_tail: bool = False) -> bool:
        while wait(self._threads, WATCH_SECONDS).not_done:
            if watch := self._plan.job.watch:
                watch(self._work.progress(self._work.counters.tolist()))
        return True

    def gather(self) -> None:
        """This is left to `collect`, where it overlaps with the next batch."""

    def collect(self) -> Batch:
        self._seconds["propagate"] = max(thread.result() for thread in self._threads)
        start, counts = perf_counter(), self._work.counters.tolist()
        arrays, tallies = self._work.gather(counts)
        return self._work.batch(counts, arrays, tallies, self._seconds | {"download": perf_counter() - start})

    def cancel(self) -> None:
        self._work.counters[: len(STOP_COUNTERS)] = STOP_COUNTERS
        wait(self._threads)


def _read(plan: Plan, rows: range) -> Rows:
    photons = on_host(plan.read(rows))
    return photons.copy() if photons.ctypes.data % 16 else photons  # the kernel loads 16 aligned bytes at a time
