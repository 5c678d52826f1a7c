"""What a run gave, in memory or in a folder."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from photonbench.arrays import Array, Ints, Rows
from photonbench.errors import InputError
from photonbench.photons.rows import sensor_ids
from photonbench.results.batch import ARRAYS
from photonbench.results.events import read_events, write_events
from photonbench.results.folder import output_folder
from photonbench.results.machine import machine_record
from photonbench.results.records import read_record, write_record
from photonbench.results.sensors import SensorTable, read_sensors, sensor_table, write_sensors
from photonbench.results.stores import FileStore, open_array
from photonbench.scene.scene import Scene

TALLIES = ("sensor_hits", "sensor_times")


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """`result["photon"]` is a saved array by its name. The arrays of a result in a folder are read as they are used."""

    summary: Mapping[str, Any]  # as in run.json
    arrays: Mapping[str, Array]
    events: Sequence[tuple[int, int]] = ()  # each event's number and photons, in the order of ids
    scene: Scene | None = None  # None for a result that was loaded
    folder: Path | None = None

    def __repr__(self) -> str:
        return f"<Result: {self.photons:,} photons in {self.summary['scene']['name']}, {self.fates['detected']:,} hits>"

    def __getitem__(self, name: str) -> Array:
        if name not in self.arrays:
            cure = "--time-bins" if name == "sensor_times" else f"{name} in --save"
            raise InputError(f"This result holds {', '.join(self.arrays)}, but no {name}. Run again with {cure}.")
        return self.arrays[name]

    @property
    def hits(self) -> Rows:
        return self["hit"]

    @property
    def photons(self) -> int:
        return self.summary["photons"]

    @property
    def first_id(self) -> int:
        return self.summary["first_id"]

    @property
    def fates(self) -> Mapping[str, int]:
        return self.summary["fates"]

    @cached_property
    def sensor_hits(self) -> Ints:
        """The number of hits by sensor id."""
        if "sensor_hits" in self.arrays:
            return self.arrays["sensor_hits"]
        return np.bincount(sensor_ids(self.hits), minlength=self.summary["sensors"])

    @cached_property
    def _sensor_table(self) -> SensorTable:
        return sensor_table(self.scene) if self.scene else read_sensors(self.folder or Path())

    def save(self, out: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the folder that `photonbench run` would."""
        with output_folder(out, overwrite=overwrite) as folder:
            store = FileStore(folder)
            for name, array in {**self.arrays, "sensor_hits": self.sensor_hits}.items():
                store.append(name, array)
            write_sensors(folder, [self._sensor_table], self.sensor_hits)
            write_summary(folder, self.summary, self.events)


def write_summary(folder: Path, summary: Mapping[str, Any], events: Sequence[tuple[int, int]]) -> None:
    """The last files of a run's folder."""
    write_events(folder, events, summary["first_id"])
    write_record(folder, "run", {**summary, "machine": summary.get("machine") or machine_record()})


def load_result(folder: str | os.PathLike[str]) -> Result:
    """Open the folder of a run."""
    summary = read_record(folder, "run")
    path = Path(folder).resolve()
    saved = [name for name in (*ARRAYS, *TALLIES) if f"{name}.npy" in summary["files"]]
    arrays = {name: open_array(path / f"{name}.npy") for name in saved}
    return Result(summary, arrays, read_events(path) if "events.csv" in summary["files"] else (), folder=path)
