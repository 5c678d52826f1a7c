"""What a run gave, in memory or in a folder."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from photonbench.arrays import Array, Bools, Ints, Rows
from photonbench.errors import InputError
from photonbench.photons.flags import Flag
from photonbench.photons.rows import last_flags, sensor_ids
from photonbench.results.batch import ARRAYS
from photonbench.results.events import EVENT_COLUMNS, Events, event_rows, read_events, write_events
from photonbench.results.export import table_writer
from photonbench.results.folder import output_file, output_folder
from photonbench.results.histories import Histories, histories_of
from photonbench.results.hits import hit_columns
from photonbench.results.ids import id_ranges, read_flight_record
from photonbench.results.machine import machine_record
from photonbench.results.records import write_record
from photonbench.results.sensors import SensorTable, read_sensors, sensor_table, write_sensors
from photonbench.results.stores import FileStore, open_array
from photonbench.scene.scene import Scene
from photonbench.words import counted

if TYPE_CHECKING:
    import pandas as pd

BY_HIT = ("hit", "birth", "source_row")
BY_SENSOR = ("sensor_hits", "sensor_times")
BY_PHOTON = tuple(name for name in ARRAYS if name not in BY_HIT)


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """`result["photon"]` is a saved array by its name. The arrays of a result in a folder are read as they are used."""

    summary: Mapping[str, Any]  # as in run.json
    arrays: Mapping[str, Array]
    events: Events = ()
    scene: Scene | None = None  # None for a result that was loaded
    folder: Path | None = None

    def __repr__(self) -> str:
        photons, hits = counted(self.photons, "photon"), counted(self.fates["detected"], "hit")
        return f"<Result: {photons} in {self.summary['scene']['name']}, {hits}>"

    def __contains__(self, name: str) -> bool:
        return name in self.arrays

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

    def sensor_table(self) -> "pd.DataFrame":
        """The columns of sensors.csv, indexed by id."""
        return self._sensors.data_frame(self.sensor_hits)

    def hit_table(self) -> "pd.DataFrame":
        """A row for each hit. Saving `birth` adds where it came from, and saving `seq` its history."""
        import pandas as pd

        table = pd.concat(map(pd.DataFrame, self._hit_columns()), ignore_index=True)
        if "seq" in self.arrays and (not self.summary["branches"] or "photon" in self.arrays):
            rows = table["row"].to_numpy()
            codes = self._histories.of_photon[rows]
            if self.summary["branches"]:  # a further photon of a WLS emission has no row, and so no history
                codes[(self["photon"][rows].view(np.uint32) != self.hits.view(np.uint32)).any(axis=(1, 2))] = -1
            table["history"] = pd.Categorical.from_codes(codes.tolist(), pd.Index(self._histories.names))
        return table

    def histories(self) -> "pd.Series[int]":
        """How many photons have each history, the commonest first."""
        import pandas as pd

        index = pd.Index(self._histories.names, name="history")
        counts = pd.Series(np.bincount(self._histories.of_photon), index, name="photons")
        return counts.sort_values(ascending=False, kind="stable")

    def select(self, history: str) -> Bools:
        """By photon: whether its history is, say, "TO BT SC SD". A `*` stands for any flags, as in "* SC * SD"."""
        return self._histories.matching(history)

    def save(self, out: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the folder that `photonbench run` would."""
        with output_folder(out, overwrite=overwrite) as folder:
            store = FileStore(folder)
            for name in self.arrays.keys() - {"sensor_hits"}:
                store.append(name, self.arrays[name])
            write_sensors(folder, [self._sensors], self.sensor_hits)
            write_summary(folder, self.summary, self.events)

    def export(self, file: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the tables of hits, sensors and events to one file: HDF5 for .h5, and ROOT for .root."""
        write = table_writer(Path(file))
        events = np.array(list(event_rows(self.events or [(0, self.photons)], id_ranges(self.summary))), object).T
        kinds = (np.int64, np.uint64, np.int64)
        tables = {
            **({"hits": self._hit_columns()} if "hit" in self.arrays else {}),
            "sensors": [self._sensors.columns(self.sensor_hits)],
            "events": [dict(zip(EVENT_COLUMNS, map(np.astype, events, kinds), strict=True))],
        }
        with output_file(file, overwrite=overwrite) as scratch:
            write(scratch, tables, {**self.summary, "format": "photonbench-tables/1"})

    def _hit_columns(self) -> Iterator[dict[str, Array]]:
        arrays = {**self.arrays, "hit": self.hits}
        return hit_columns(arrays, id_ranges(self.summary), self.events, self._sensors.frames)

    @cached_property
    def _sensors(self) -> SensorTable:
        return sensor_table(self.scene) if self.scene else read_sensors(self.folder or Path())

    @cached_property
    def _histories(self) -> Histories:
        escaped = last_flags(self["photon"]) == Flag.MI.value if "photon" in self.arrays else None
        return histories_of(self["seq"], escaped, self.summary["options"]["max_steps"])


def write_summary(folder: Path, summary: Mapping[str, Any], events: Events) -> None:
    """The last files of a run's folder."""
    write_events(folder, events, id_ranges(summary))
    write_record(folder, "run", {**summary, "machine": summary.get("machine") or machine_record()})


def load_result(folder: str | os.PathLike[str]) -> Result:
    """Open the folder of a run."""
    path = Path(folder).expanduser()
    summary = read_flight_record(path, "run")
    arrays = {}
    lengths = {BY_HIT: summary["fates"]["detected"], BY_PHOTON: summary["photons"], BY_SENSOR: summary["sensors"]}
    for names, length in lengths.items():
        for name in (name for name in names if f"{name}.npy" in summary["files"]):
            arrays[name] = open_array(path / f"{name}.npy")
            if len(arrays[name]) != length:
                raise InputError(
                    f"{path / name}.npy has {len(arrays[name]):,} rows, but run.json counts {length:,}. "
                    "Restore the files as the run wrote them."
                )
    events = read_events(path, summary["photons"]) if "events.csv" in summary["files"] else ()
    return Result(summary, arrays, events, folder=path.resolve())
