"""One batch's share of a job: the kernel's `Work`, and the `Batch` that comes of it."""

import math
from collections.abc import Sequence
from enum import IntEnum
from functools import lru_cache
from struct import pack, unpack
from typing import Any, Protocol

import numpy as np
from numpy.typing import DTypeLike

from photonbench.arrays import Array, DeviceArray
from photonbench.backends.base import Job, Progress
from photonbench.backends.native.loss_counts import ENDING, LOSS_COUNTS, NO_LOSS_COUNTS, LossCounts
from photonbench.backends.native.tables.block import address_of
from photonbench.backends.native.tables.geometry import GEOMETRY
from photonbench.backends.native.tables.labels import LABELS
from photonbench.backends.native.tables.optics import OPTICS
from photonbench.photons.hits import Hits
from photonbench.photons.streams import round_keys
from photonbench.photons.trace import TRACE
from photonbench.results.batch import Batch
from photonbench.results.outputs import OUTPUTS, Output, outputs_per
from photonbench.scene.scene import Scene
from photonbench.structs import Enum, FloatTypes, Header, Repeated, Struct

FOLLOWED = frozenset(name for name, output in OUTPUTS.items() if output.follows_steps)
_WRITTEN = {name: output for name, output in OUTPUTS.items() if output.element}
_BIRTH_BYTES, _HIT_BYTES = 96, 76
_FEW_HITS = 2**13  # which the host sorts and tallies in less time than a GPU takes to start on them
_MAPPED_HITS = 2**15  # of room; most photons give no hit, so those of such a batch are usually few

# The wavelengths are the bits of floats, the least one's inverted. The host sets STOP to abandon a launch.
# CUT_IN starts an array: the photons that reached the step limit, by material.
Counter = IntEnum(
    "Counter",
    "NEXT_ROW STOP HITS ABSORBED ESCAPED CUT LOST STEPS BRANCHES OUTSIDE CASCADES LEAST GREATEST INVALID_ROWS UNBORN "
    "CUT_IN",
    start=0,
)
STOP_COUNTERS = np.array([2**31, 1], np.uint64)
"""Written over the first counters of a running launch, they end it early: no row is left to start, and STOP is set."""

_WORK = Struct(
    "Work",
    input="const Row*",  # the user's own float32 rows, or null
    births="const struct Birth*",  # if `input` is null
    checks_rows="i64",
    count="i64",
    first_id="u64",
    seed="u64",
    round_keys=Repeated("u64", 10),
    max_steps="i64",
    record_points="i64",
    hit_capacity="i64",
    counters="u64*",
    scratch="unsigned char*",  # the scheduler's own, not cleared
    loss_counts=LOSS_COUNTS,
    step_log="const struct StepLog*",  # only for kLogsSteps
    hits="Row*",  # in any order; those beyond the capacity are only counted
    hit_times="double*",
    hit_rows="u32*",  # where in the input each came from
    **{name: f"{output.element}*" for name, output in _WRITTEN.items()},  # type: ignore[arg-type]  # null unless kept
)
LAUNCH = Struct("Launch", geometry=GEOMETRY, optics=OPTICS, labels=LABELS, work=_WORK)
_WORK_OFFSET = LAUNCH.offset("work")
WORK_HEADER = Header(
    "work",
    Enum.of("Counter", "int", Counter, "Counter"),
    Struct("TracePoint", **dict.fromkeys(TRACE.names or (), "int")),  # type: ignore[arg-type]
    ENDING,
    LOSS_COUNTS,
    _WORK,
    includes=("base/rows.h",),
)
LAUNCH_HEADER = Header(
    "launch", LAUNCH, includes=("navigation/tables.h", "interface/optics.h", "interface/labels.h", "interface/work.h")
)


class TooManyHitsError(Exception):
    """Cascades gave more hits than there was room for. The argument is the hits for each photon."""


class InvalidRowsError(Exception):
    """The kernel left out rows that may need mending, a warning or an error."""


class Memory(Protocol):
    """What a batch needs of its backend."""

    xp: Any  # NumPy or CuPy, wherever the kernel runs

    def mapped(self, shape: tuple[int, ...], dtype: DTypeLike) -> Array: ...


class Work:
    """The buffers of one batch. If it has room for only a few hits, the kernel writes them straight to the host."""

    def __init__(
        self,
        memory: Memory,
        scene: Scene,
        job: Job,
        rows: range,
        births: DeviceArray,
        hits_each: float,
        scratch: int = 0,
    ) -> None:
        self._job, self._materials, self.rows, self.photons = job, scene.materials, rows, births
        self._xp = xp = memory.xp
        self._needs_hits = job.keeps_hits or bool(job.tallies)
        self._may_sort_on_host = job.keep.isdisjoint(("birth", "birth_time"))  # the births are on the device
        capacity = math.ceil(hits_each * len(rows)) if self._needs_hits else 0
        self.has_few_hits = capacity <= _MAPPED_HITS and self._may_sort_on_host
        for_hits = memory.mapped if self.has_few_hits else xp.empty
        self.counters = xp.zeros(Counter.CUT_IN + len(scene.materials), np.uint64)
        self._scratch = xp.empty(scratch, np.uint8) if scratch else None
        self._hits = for_hits((capacity, 4, 4), np.float32)
        self._hit_times, self._hit_rows = for_hits((capacity,), np.float64), for_hits((capacity,), np.uint32)
        self._outputs = {}
        for name in filter(job.written.__contains__, _WRITTEN):
            output, lengths = OUTPUTS[name], job.axis_lengths(scene)
            if output.per == "hit":
                self._outputs[name] = for_hits(*_layout(output, capacity, lengths))
            else:
                is_cleared = output.follows_steps or output.per == "run"
                self._outputs[name] = (xp.zeros if is_cleared else xp.empty)(*_layout(output, len(rows), lengths))
        self._losses = LossCounts(xp, scene) if "losses" in job.keep else None

    @property
    def unborn_counter(self) -> int:
        """The address at which the generator notes a photon that it could not make."""
        return address_of(self.counters) + self.counters.itemsize * Counter.UNBORN

    def argument(self, launch: bytes, *, checks_rows: bool) -> Array:
        """The bytes of that LAUNCH, with this as its `work`."""
        job, is_rows = self._job, self.photons.dtype == np.float32
        values = {
            "input": address_of(self.photons if is_rows else None),
            "births": address_of(None if is_rows else self.photons),
            "checks_rows": checks_rows,
            "count": len(self.rows),
            "first_id": job.first_id + self.rows.start,
            "seed": job.seed,
            "round_keys": round_keys(job.seed),
            "max_steps": job.max_steps,
            "record_points": job.record_points,
            "hit_capacity": len(self._hits),
            "counters": address_of(self.counters),
            "scratch": address_of(self._scratch),
            "loss_counts": self._losses.struct if self._losses else NO_LOSS_COUNTS,
            "step_log": 0,
            "hits": address_of(self._hits),
            "hit_times": address_of(self._hit_times),
            "hit_rows": address_of(self._hit_rows),
            **dict.fromkeys(_WRITTEN, 0),
            **{name: address_of(array) for name, array in self._outputs.items()},
        }
        argument, work = bytearray(launch), _WORK.pack(FloatTypes(), values).tobytes()
        argument[_WORK_OFFSET : _WORK_OFFSET + len(work)] = work
        return np.frombuffer(argument, np.uint8)

    def progress(self, counts: Sequence[int]) -> Progress:
        """From the counters of a launch that may still be running."""
        cut_in = {name: cut for name, cut in zip(self._materials, counts[Counter.CUT_IN :], strict=True) if cut}
        return Progress(self.rows, min(counts[Counter.NEXT_ROW], len(self.rows)), cut_in)

    def gather(self, counts: Sequence[int]) -> tuple[dict[str, DeviceArray], dict[str, Any]]:
        """After the kernel, given its counters: the arrays to keep, and the job's tallies."""
        job, found = self._job, counts[Counter.HITS]
        if counts[Counter.UNBORN]:
            row = self.rows[counts[Counter.UNBORN] - 1]
            job.source.births(row, row + 1)  # fails in the same way, and says why
        if counts[Counter.INVALID_ROWS]:
            raise InvalidRowsError
        arrays = {name: array for name, array in self._outputs.items() if OUTPUTS[name].per != "hit"}
        if self._losses:
            arrays["losses"] = self._losses.total()
        if not self._needs_hits:
            return arrays, {}
        if found > len(self._hits):
            raise TooManyHitsError(found / len(self.rows))
        columns = {name: array[:found] for name, array in self._outputs.items() if OUTPUTS[name].per == "hit"}
        rows, times, indices = (array[:found] for array in (self._hits, self._hit_times, self._hit_rows))
        room_to_keep = len(self.rows) if self._xp is not np and self.rows.stop < job.rows.stop else 0
        hits = Hits(np if self.has_few_hits else self._xp, rows, times, indices, self.rows.start, columns, room_to_keep)
        if hits.xp is not np and found <= _FEW_HITS and self._may_sort_on_host:
            hits = hits.on_host()
        arrays |= job.hit_arrays(hits, self.photons, counts[Counter.BRANCHES] > 0)
        return arrays, job.tally_hits(hits)

    def batch(
        self, counts: Sequence[int], arrays: dict[str, Array], tallies: dict[str, Any], seconds: dict[str, float]
    ) -> Batch:
        """From what `gather` gave, now on the host."""
        for name, array in arrays.items():
            if (dtype := np.dtype(OUTPUTS[name].dtype)).names:
                arrays[name] = array.view(dtype)[..., 0]
        least, greatest = unpack("2f", pack("2I", counts[Counter.LEAST] ^ 0xFFFFFFFF, counts[Counter.GREATEST]))
        fates = {
            "detected": counts[Counter.HITS],
            "absorbed": counts[Counter.ABSORBED],
            "escaped": counts[Counter.ESCAPED],
            "cut": counts[Counter.CUT],
            "lost": counts[Counter.LOST],
        }
        return Batch(
            self.rows.start,
            self.rows.stop,
            arrays,
            fates,
            steps=counts[Counter.STEPS],
            branches=counts[Counter.BRANCHES],
            seconds=seconds,
            tallies=tallies,
            cut_in=dict(self.progress(counts).cut_in) if fates["cut"] else {},
            born_outside=counts[Counter.OUTSIDE],
            cascades_cut=counts[Counter.CASCADES],
            wavelengths=(least, greatest),
        )


def bytes_a_photon(scene: Scene, job: Job, hits_each: float) -> float:
    """Of device memory, at most. Hits are copied once, into order."""
    of_photon, of_hit = _kept_bytes(job.written, tuple(job.axis_lengths(scene).items()))
    return _BIRTH_BYTES + of_photon + (_HIT_BYTES + of_hit) * hits_each


@lru_cache(maxsize=16)
def _kept_bytes(names: frozenset[str], lengths: tuple[tuple[str, int], ...]) -> tuple[int, ...]:
    """For each photon, and for each hit."""
    return tuple(sum(each.row_bytes(dict(lengths)) for each in outputs_per(per, names)) for per in ("photon", "hit"))


def _layout(output: Output, rows: int, lengths: dict[str, int]) -> tuple[tuple[int, ...], DTypeLike]:
    """The shape and the type of its buffer. CuPy has no structured arrays."""
    shape, dtype = output.shape(rows, lengths), np.dtype(output.dtype)
    return ((*shape, dtype.itemsize), np.uint8) if dtype.names else (shape, dtype)
