"""Gensteps in, logged steps out, for the events of a Geant4 application.

These come a few at a time and wait for their answer, so all buffers and arguments are kept from one launch to the next.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from photonbench.arrays import Array, DeviceArray, Ints, copy_to_host, on_host, stable_sort
from photonbench.backends.native.backend import NativeBackend
from photonbench.backends.native.generation import source_program
from photonbench.backends.native.step_log import GENSTEP, GENSTEP_MATERIAL, GENSTEP_TASK, LOGGED_STEP, STEP_LOG
from photonbench.backends.native.tables.block import Resident, address_of
from photonbench.backends.native.tables.geometry import NO_GEOMETRY
from photonbench.backends.native.tables.sources import source_tables
from photonbench.backends.native.work import Counter
from photonbench.errors import BackendError
from photonbench.geometry.instances import number_paths
from photonbench.geometry.layout import layout_of
from photonbench.photons.births import BIRTH_SHAPE
from photonbench.photons.streams import round_keys
from photonbench.sources.emitters import band_table
from photonbench.sources.media import step_media
from photonbench.sources.scintillators import Scintillator

_STEP = LOGGED_STEP.dtype()
_BIRTH_BYTES = np.empty(BIRTH_SHAPE).nbytes
_LOG_CAPACITY = 2**21  # steps
_FEW_STEPS = 2**15  # which the host sorts in less time than a GPU takes to start on them
_MOST_PHOTONS = {"gpu": 2**22, "cpu": 2**20}


def photons_that_fit(steps_per_photon: float) -> int:
    """Into the log, with a margin."""
    return max(1, int(0.8 * _LOG_CAPACITY / max(steps_per_photon, 0.1)))


class LoggedSteps:
    """The log of one launch, which is valid until the next. `photons` is how many of the rows it covers."""

    def __init__(self, xp: Any, words: DeviceArray, photons: int, counters: Array) -> None:
        is_long = len(words) > _FEW_STEPS
        self.xp: Any = xp if is_long else np
        self._words: DeviceArray = words if is_long else on_host(words)
        self.photons, self.steps = photons, len(words)
        self.cut, self.lost = int(counters[Counter.CUT]), int(counters[Counter.LOST])

    def column(self, name: str) -> DeviceArray:
        """In the kernel's order, and on the device if the log is long."""
        return self._words.view(_STEP[name])[:, LOGGED_STEP.offset(name) // _STEP[name].itemsize]

    def order(self, first_rows: Sequence[int]) -> tuple[DeviceArray, list[int]]:
        """The steps' indices sorted by row, and where in those each of `first_rows` starts."""
        order, rows = stable_sort(self.xp, self.column("row"))
        starts = [0] if len(first_rows) == 1 else self.xp.searchsorted(rows, self.xp.asarray(first_rows)).tolist()
        return order, starts

    def order_by_place(self) -> DeviceArray:
        """The steps' indices, with each row's together, and the rows sorted by the place of their last step."""
        order, rows = stable_sort(self.xp, self.column("row"))
        last_steps = order[self.xp.searchsorted(rows, rows, side="right") - 1]
        return order[stable_sort(self.xp, self.column("far_place")[last_steps])[0]]

    def copy(self, indices: DeviceArray, out: Array) -> None:
        """`out` is bytes on the host."""
        target = out.view(np.uint64).reshape(-1, self._words.shape[1])
        if self.xp is np:
            self._words.take(indices, axis=0, out=target, mode="clip")  # the default mode copies twice
        else:
            copy_to_host(self._words.take(indices, axis=0), target)


class _Buffer(NamedTuple):
    array: DeviceArray
    address: int


class GenstepRunner:
    """`material_indices` has Geant4's index for each material of the backend's scene."""

    def __init__(self, backend: NativeBackend, material_indices: Sequence[int], max_steps: int) -> None:
        self._backend, self._xp, scene = backend, backend.xp, backend.scene
        self._buffers: dict[str, _Buffer] = {}
        self._transport = backend.transport_kernel(frozenset(), kLogsSteps=True)
        self._counters = self._xp.zeros(Counter.CUT_IN + len(scene.materials) + 1, np.uint64)  # the log's is the last
        self._prepare_generator(material_indices)

        layout = layout_of(scene.world)
        offsets = number_paths(layout, np.ones(len(layout.placements), bool)).offsets
        self._log = np.zeros((), STEP_LOG.dtype())
        self._log["place_offsets"] = self._upload("place_offsets", offsets.astype(np.uint32))
        self._log["count"] = address_of(self._counters[-1:])
        self._words = self._xp.empty((_LOG_CAPACITY, _STEP.itemsize // 8), np.uint64)
        self._log["steps"], self._log["capacity"] = address_of(self._words), _LOG_CAPACITY

        self._launch = backend.launch.copy()
        self._work = self._launch["work"]
        self._work["round_keys"], self._work["max_steps"] = round_keys(0), max_steps
        self._work["counters"] = address_of(self._counters)
        self.watch(np.zeros(len(layout.volumes), np.int64))

    def watch(self, flags: Ints) -> None:
        """`Watch` flags by volume."""
        self._log["watches"] = self._upload("watches", flags.astype(np.uint32))
        self._work["step_log"] = self._upload("log", self._log)

    def run(self, gensteps: Array, photons: int) -> LoggedSteps:
        """Propagates the first rows of the gensteps: all `photons`, or as many as the log has room for.

        How many that is depends on these gensteps alone, and not on earlier launches.
        """
        self._task["gensteps"] = self._upload("gensteps", gensteps)
        self._task["gensteps_size"] = gensteps.nbytes // GENSTEP.dtype().itemsize
        photons = min(photons, _MOST_PHOTONS[self._backend.name])
        while (steps := int((counters := self._propagate(photons))[-1])) > _LOG_CAPACITY:
            if photons == 1:
                raise BackendError(
                    f"One photon's wavelength shifts gave more than {_LOG_CAPACITY:,} steps to replay. "
                    "Check WLSMEANNUMBERPHOTONS, and whether the shifter absorbs its own light."
                )
            photons = photons_that_fit(steps / photons)
        return LoggedSteps(self._xp, self._words[:steps], photons, counters)

    def _propagate(self, photons: int) -> Array:
        backend = self._backend
        self._task["births"] = self._work["births"] = self._reserve("births", photons * _BIRTH_BYTES).address
        self._task["count"] = self._work["count"] = photons
        self._work["scratch"] = self._reserve("scratch", backend.scratch_bytes(self._transport, photons)).address
        with backend.on_device():
            backend.for_each(self._generator, self._task, photons)
            backend.run_transport(self._transport, self._launch, photons)
            return on_host(self._counters)

    def _prepare_generator(self, material_indices: Sequence[int]) -> None:
        backend = self._backend
        spectra: list[Array] = []
        materials = np.zeros(max(material_indices) + 1, GENSTEP_MATERIAL.dtype())
        for medium, (index, material) in enumerate(
            zip(material_indices, backend.scene.materials.values(), strict=True)
        ):
            materials["medium"][index] = medium
            scintillator = Scintillator(material)
            for component in scintillator.components:
                materials["spectra"][index, component - 1] = len(spectra)
                spectra.append(scintillator.component(component))
        tables = source_tables(replace(step_media(backend.scene), bands=band_table(spectra)))
        self._sources = Resident(tables, backend.upload)
        program = source_program("launch/generate_gensteps.h", NO_GEOMETRY, tables)
        self._generator = backend.kernel(program, "for_each_index")
        self._task = np.zeros((), GENSTEP_TASK.dtype())
        self._task["sources"], self._task["materials"] = self._sources.struct, self._upload("materials", materials)
        self._task["counters"], self._task["counters_size"] = address_of(self._counters), len(self._counters)

    def _reserve(self, name: str, size: int) -> _Buffer:
        if name not in self._buffers or len(self._buffers[name].array) < size:
            array = self._xp.empty(1 << size.bit_length(), np.uint8)
            self._buffers[name] = _Buffer(array, address_of(array))
        return self._buffers[name]

    def _upload(self, name: str, array: Array) -> int:
        """Gives its address on the device."""
        data, buffer = array.reshape(-1).view(np.uint8), self._reserve(name, array.nbytes)
        if self._xp is np:
            buffer.array[: len(data)] = data
        else:
            buffer.array[: len(data)].set(data)
        return buffer.address
