"""The table of a scene's sensors, and its files."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from photonbench.arrays import Array, Floats, Ints
from photonbench.errors import InputError
from photonbench.geometry.instances import Numbering
from photonbench.geometry.sensors import sensors_of
from photonbench.results.stores import FileStore, open_array
from photonbench.results.tables import read_table
from photonbench.scene.scene import Scene

if TYPE_CHECKING:
    import pandas as pd

_PIECE = 2**16  # sensors held at once while the table is written


@dataclass(frozen=True, eq=False)
class SensorTable:
    """By sensor id."""

    paths: list[str]  # each starts with a slash, so no spreadsheet takes it for a formula
    copies: list[int]
    frames: Floats  # (N, 3, 4): a point x of the sensor lies at frame @ (x, 1) in the world

    def columns(self, hits: Ints) -> dict[str, Array]:
        """Those of sensors.csv."""
        origins = dict(zip("xyz", self.frames[:, :, 3].T, strict=True))
        names = {"path": np.array(self.paths, object), "copy": np.array(self.copies, np.int64)}
        return {"id": np.arange(len(self.paths)), **names, **origins, "hits": hits}

    def data_frame(self, hits: Ints) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.columns(hits)).set_index("id")


def sensor_pieces(scene: Scene) -> Iterator[SensorTable]:
    """The table in order, in at least one piece."""
    sensors = sensors_of(scene)
    yield SensorTable([], [], np.zeros((0, 3, 4)))
    for group in (sensors.by_surface, sensors.by_rule):
        yield from _pieces_of(group)


def sensor_table(scene: Scene) -> SensorTable:
    pieces = list(sensor_pieces(scene))
    return SensorTable(
        [path for piece in pieces for path in piece.paths],
        [copy for piece in pieces for copy in piece.copies],
        np.concatenate([piece.frames for piece in pieces]),
    )


def write_sensors(folder: Path, pieces: Iterable[SensorTable], hits: Ints) -> None:
    store, start = FileStore(folder), 0
    with (folder / "sensors.csv").open("w", newline="", encoding="utf-8") as file:
        file.write("id,path,copy,x,y,z,hits\n")
        for piece in pieces:
            stop = start + len(piece.paths)
            paths = [path.replace('"', '""') for path in piece.paths]
            origins = (piece.frames[:, :, 3].round(6) + 0.0).T.tolist()  # to a nanometre, and without -0
            rows = zip(range(start, stop), paths, piece.copies, *origins, hits[start:stop].tolist(), strict=True)
            file.writelines(map('%d,"%s",%d,%.13g,%.13g,%.13g,%d\n'.__mod__, rows))  # faster than the csv module
            store.append("sensor_frames", piece.frames)
            start = stop
    store.append("sensor_hits", hits)


def read_sensors(folder: Path) -> SensorTable:
    frames = open_array(folder / "sensor_frames.npy")
    table = read_table(folder / "sensors.csv", ("id", "path", "copy"))
    ids = table.whole_numbers("id", 0)
    order = ids.argsort()
    if not np.array_equal(ids[order], np.arange(len(frames))):
        raise InputError(
            f"{table.name} does not list each of {len(frames):,} sensors once. Restore it as it was written."
        )
    paths = table.texts("path", "")
    return SensorTable([paths[row] for row in order], table.whole_numbers("copy", 0)[order].tolist(), frames)


def _pieces_of(group: Numbering) -> Iterator[SensorTable]:
    if not group.count:
        return
    placements = group.layout.placements
    names = np.array([*(f"/{placement.name}" for placement in placements), ""], object)  # -1 pads the paths
    copies = np.array([placement.copy for placement in placements])
    for start in range(0, group.count, _PIECE):
        found = group.instances(np.arange(start, min(start + _PIECE, group.count)))
        frames = np.concatenate([found.rotations, found.translations[:, :, None]], axis=2)
        yield SensorTable(list(map("".join, names[found.paths].tolist())), copies[found.placements].tolist(), frames)
