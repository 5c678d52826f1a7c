"""What a run gave, in memory or in a folder."""

import html
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from photonbench.arrays import Array, Bools, Floats, Ints, Rows
from photonbench.errors import InputError, option, suggestion
from photonbench.photons.flags import Flag
from photonbench.photons.rows import last_flags, sensor_ids
from photonbench.results.events import EVENTS_FILE, event_columns, read_events, write_events
from photonbench.results.export import table_writer
from photonbench.results.folder import output_file, output_folder
from photonbench.results.histories import Histories, histories_of
from photonbench.results.hit_table import HitColumns, times_of
from photonbench.results.ids import id_ranges, read_counted_record
from photonbench.results.machine import machine_record
from photonbench.results.merged_hits import MERGED_HITS
from photonbench.results.outputs import OUTPUTS, SAVEABLE, with_companions
from photonbench.results.records import write_record
from photonbench.results.sensitivities import Sensitivities
from photonbench.results.sensors import SensorTable, read_sensor_frames, read_sensors, sensor_table, write_sensors
from photonbench.results.stores import FileStore, open_array
from photonbench.results.tallies import TimeBins, as_hist
from photonbench.scene.scene import Scene
from photonbench.sources.events import Events
from photonbench.words import counted

if TYPE_CHECKING:
    import pandas as pd

_ROWS_SHOWN = 5  # of each table in a notebook
_EXPORTED_AT_ONCE = 2**20
_OPTION_FOR = {"sensor_times": "time_bins", MERGED_HITS: "merge_hits", "derivative_sums": "derivatives"}


@dataclass(frozen=True, eq=False, repr=False)
class Result(Sensitivities):
    """The outcome of a run. `result["photon"]` is a saved array, by its name.

    The arrays of a result in a folder are read from the disk as they are used.

    The tables and `export` take a `channel`, which adds a column with the experiment's own name for each sensor. It
    is "copy" for the sensor's copy number, "copy:1" for its mother's, "copy:2" for the next one up, "copies", "path",
    or the kind of an auxiliary tag, such as "RMG_detector".
    """

    summary: Mapping[str, Any]  # as in run.json
    arrays: Mapping[str, Array]
    given_events: Events | None = None  # None: those in the folder, which are read when they are needed
    scene: Scene | None = None  # None for a result that was loaded
    folder: Path | None = None

    def __repr__(self) -> str:
        return f"<Result: {self._headline()}>"

    def _repr_html_(self) -> str:
        import pandas as pd

        fates = pd.DataFrame({"photons": self.fates})
        fates["share"] = (fates["photons"] / max(sum(self.fates.values()), 1)).map("{:.2%}".format)
        tables = {"Fates": fates, "Sensors with the most hits": self.sensor_table().nlargest(_ROWS_SHOWN, "hits")}
        if "hit" in self.arrays:
            tables["First hits"] = pd.DataFrame(self._hit_columns(None).between(0, _ROWS_SHOWN))
        if MERGED_HITS in self.arrays:
            tables["First merged hits"] = pd.DataFrame(self[MERGED_HITS][:_ROWS_SHOWN])
        shown = "".join(f"<p>{title}</p>{table.to_html()}" for title, table in tables.items() if len(table))
        return f"<div><p><b>{html.escape(self._headline())}</b></p>{shown}</div>"

    def __contains__(self, name: str) -> bool:
        return name in self.arrays

    def __getitem__(self, name: str) -> Array:
        if name not in self.arrays:
            raise InputError(f"This result holds {', '.join(self.arrays)}, but no {name}.{_how_to_get(name)}")
        return self.arrays[name]

    @property
    def hits(self) -> Rows:
        """The hits as float32 rows of shape (N, 4, 4)."""
        return self["hit"]

    @property
    def hit_times(self) -> Floats:
        """The time of each hit in ns, with the digits that its float32 row cannot hold."""
        return times_of({**self.arrays, "hit": self.hits}, "hit").astype(np.float64, copy=False)

    @property
    def merged_hits(self) -> Array:
        """With `merge_hits`: a structured array with the fields event, sensor, time and count."""
        return self[MERGED_HITS]

    @property
    def photons(self) -> int:
        """The number of photons that the source gave."""
        return self.summary["photons"]

    @property
    def first_id(self) -> int:
        return self.summary["first_id"]

    @property
    def fates(self) -> Mapping[str, int]:
        """How many photons were detected, absorbed, escaped, cut and lost."""
        return self.summary["fates"]

    @cached_property
    def event_list(self) -> Events:
        """The events as arrays of their numbers, their runs and the ends of their rows."""
        if self.folder and EVENTS_FILE in self.summary["files"]:
            return read_events(self.folder, self.photons)
        return self.given_events or Events.single(self.photons)

    @cached_property
    def events(self) -> list[tuple[int, int]]:
        """Each event's number and photons. It is empty if the source names no events."""
        events = self.event_list
        return list(zip(events.numbers.tolist(), events.sizes().tolist(), strict=True)) if events.are_listed else []

    @cached_property
    def sensor_hits(self) -> Ints:
        """The number of hits by sensor id."""
        if "sensor_hits" in self.arrays:
            return self.arrays["sensor_hits"]
        return np.bincount(sensor_ids(self.hits), minlength=self.summary["sensors"])

    def sensor_table(self, channel: str | None = None) -> "pd.DataFrame":
        """The columns of sensors.csv, indexed by id."""
        return self._sensors.data_frame(self.sensor_hits, channel)

    def hit_table(self, channel: str | None = None) -> "pd.DataFrame":
        """A row for each hit. Saving `birth` adds where it came from, and saving `seq` adds its history."""
        import pandas as pd

        columns: dict[str, Any] = self._hit_columns(channel).between(0, len(self.hits))
        if "seq" in self.arrays and (not self.summary["branches"] or "photon" in self.arrays):
            columns["history"] = self._histories_of_hits(columns["row"])
        return pd.DataFrame(columns, copy=False)

    def merged_hit_table(self, channel: str | None = None) -> "pd.DataFrame":
        """With `merge_hits`: a row for each event, sensor and time bucket, with the first time and the count."""
        import pandas as pd

        return pd.DataFrame(self._merged_columns(self.merged_hits, self._channels(channel)))

    def to_hist(self, channel: str | None = None) -> Any:
        """The hits by sensor, and by time if the run had `time_bins`, as a histogram of the `hist` package.

        Its axes are named "sensor", or "channel" if one is chosen, and "time".
        """
        bins = self.summary["options"]["time_bins"]
        counts = self["sensor_times"] if bins else self.sensor_hits
        return as_hist(counts, TimeBins(*bins) if bins else None, self._channels(channel))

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
            write_summary(folder, self.summary, self.event_list)

    def export(self, file: str | os.PathLike[str], *, channel: str | None = None, overwrite: bool = False) -> None:
        """Write the tables of hits, merged hits, sensors and events to one file: HDF5 for .h5, and ROOT for .root."""
        write = table_writer(Path(file))
        tables = {
            **({"hits": self._hit_columns(channel).in_pieces(_EXPORTED_AT_ONCE)} if "hit" in self.arrays else {}),
            **({MERGED_HITS: self._merged_pieces(channel)} if MERGED_HITS in self.arrays else {}),
            "sensors": [self._sensors.columns(self.sensor_hits, channel)],
            "events": [event_columns(self.event_list, id_ranges(self.summary))],
        }
        with output_file(file, overwrite=overwrite) as scratch:
            write(scratch, tables, {**self.summary, "format": "photonbench-tables/1"})

    def _headline(self) -> str:
        photons, hits = counted(self.photons, "photon"), counted(self.fates["detected"], "hit")
        return f"{photons} in {self.summary['scene']['name']}, {hits}"

    def _channels(self, channel: str | None) -> Array | None:
        return None if channel is None else self._sensors.channels(channel)

    def _hit_columns(self, channel: str | None) -> HitColumns:
        frames = read_sensor_frames(self.folder) if self.folder else self._sensors.frames
        arrays = {**self.arrays, "hit": self.hits}
        return HitColumns(arrays, id_ranges(self.summary), self.event_list, frames, self._channels(channel))

    @staticmethod
    def _merged_columns(rows: Array, channels: Array | None) -> dict[str, Array]:
        columns = {name: rows[name] for name in rows.dtype.names or ()}
        return columns if channels is None else columns | {"channel": channels[rows["sensor"]]}

    def _merged_pieces(self, channel: str | None) -> Iterator[dict[str, Array]]:
        rows, channels = self.merged_hits, self._channels(channel)
        for start in range(0, max(len(rows), 1), _EXPORTED_AT_ONCE):
            yield self._merged_columns(rows[start : start + _EXPORTED_AT_ONCE], channels)

    def _histories_of_hits(self, rows: Ints) -> Any:
        import pandas as pd

        histories = histories_of(self["seq"][rows], np.zeros(len(rows), bool), self.summary["options"]["max_steps"])
        codes, names = histories.of_photon, pd.Index(histories.names)
        if self.summary["branches"]:  # a further photon of a WLS emission has no row, and so no history
            codes[(self["photon"][rows].view(np.uint32) != self.hits.view(np.uint32)).any(axis=(1, 2))] = -1
        return pd.Categorical.from_codes(codes, names).remove_unused_categories()

    @cached_property
    def _sensors(self) -> SensorTable:
        return sensor_table(self.scene) if self.scene else read_sensors(self.folder or Path())

    @cached_property
    def _histories(self) -> Histories:
        escaped = last_flags(self["photon"]) == Flag.MI.value if "photon" in self.arrays else None
        return histories_of(self["seq"], escaped, self.summary["options"]["max_steps"])


def _how_to_get(name: str) -> str:
    if name in _OPTION_FOR:
        return f" Run again with {option(_OPTION_FOR[name])}."
    if name == "track":
        return " It comes with the hits of a table of steps that has a column track."
    saved = next((each for each in SAVEABLE if name in with_companions([each])), None)
    return f" Run again with {saved} in {option('save')}." if saved else suggestion(str(name), OUTPUTS)


def write_summary(folder: Path, summary: Mapping[str, Any], events: Events) -> None:
    """The last files of a run's folder."""
    write_events(folder, events, id_ranges(summary))
    write_record(folder, "run", {**summary, "machine": summary.get("machine") or machine_record()})


def load_result(folder: str | os.PathLike[str]) -> Result:
    """Open the folder of a run."""
    path = Path(folder).expanduser()
    summary = read_counted_record(path, "run")
    rows = {"hit": summary["fates"]["detected"], "photon": summary["photons"]}
    arrays = {name: open_array(path / f"{name}.npy") for name in OUTPUTS if f"{name}.npy" in summary["files"]}
    for name, array in arrays.items():
        length = summary["sensors"] if OUTPUTS[name].axes[:1] == ("sensors",) else rows.get(OUTPUTS[name].per)
        if length not in (None, len(array)):
            raise InputError(
                f"{path / name}.npy has {len(array):,} rows, but run.json counts {length:,}. "
                "Restore the files as the run wrote them."
            )
    return Result(summary, arrays, folder=path.resolve())
