"""The tables that every generated source is lowered to. `sampling/` reads them, and so does kernel/sources/.

Every field has 8 bytes, so the structs of kernel/sources/tables.h have the same layout.

A table with a `key` is a set of weighted choices in groups. A row's key is its group's number plus the chance of the
group's earlier rows, so a uniform number u chooses the last row whose key is at most group + u.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np

from photonbench.arrays import Array, Bools, Floats, Ints

_VECTOR, _RANGE = (np.float64, 3), (np.float64, 2)


class Kind(IntEnum):
    LAMP = 0
    TORCH = 1
    CHERENKOV = 2
    SCINTILLATION = 3


class Place(IntEnum):
    BOX = 0
    DISC = 1
    SPHERE = 2
    VOLUMES = 3
    VOXELS = 4


class TorchType(IntEnum):
    """Numbered as in Opticks."""

    DISC = 1
    LINE = 2
    POINT = 3
    CIRCLE = 4
    RECTANGLE = 5
    SPHERE_MARSAGLIA = 6
    SPHERE = 7


LAMP = np.dtype(
    [
        ("place", np.int64),
        ("origin", _VECTOR),  # the centre; for voxels the grid's least corner
        ("size", _VECTOR),  # half a box, or a whole voxel
        ("radii", _RANGE),
        ("bins", np.int64, 3),
        ("voxel_photons", np.int64),
        ("axis", _VECTOR),
        ("radial", np.float64),  # 1 or -1: the cone's axis points away from the centre, or towards it; else 0
        ("least_cos", np.float64),
        ("polarization", _VECTOR),  # zero for a random one
        ("times", _RANGE),
        ("spectrum", np.int64),
    ]
)

TORCH = np.dtype(
    [
        ("type", np.int64),
        ("origin", _VECTOR),
        ("time", np.float64),
        ("axis", _VECTOR),
        ("wavelength", np.float64),
        ("zenith", _RANGE),
        ("azimuth", _RANGE),
        ("radius", np.float64),
        ("phase", np.float64),  # of a sphere's polarization, in turns
    ]
)

PATH = np.dtype(
    [
        ("start", _VECTOR),
        ("step", _VECTOR),
        ("time", np.float64),
        ("duration", np.float64),  # the share f of the step is reached after f * duration / (1 + f * speeding)
        ("speeding", np.float64),
        ("tilt", np.float64),  # of the light along the step, as in a BAND
    ]
)

CHERENKOV = np.dtype(
    [
        ("path", PATH),
        ("inverse_beta", np.float64),
        ("energies", _RANGE),  # eV
        ("greatest_sin2", np.float64),
        ("nodes", np.int64, 2),  # the range of `Emitters.indices` that holds the medium's refractive index
    ]
)

SCINTILLATION = np.dtype([("path", PATH), ("spectrum", np.int64), ("decay", np.float64)])  # added to the band's decay

BAND = np.dtype(
    [
        ("key", np.float64),  # grouped by spectrum
        ("chance", np.float64),
        ("start", np.float64),
        ("width", np.float64),
        ("tilt", np.float64),  # the density at the share f of the width is 1 + tilt * (2 f - 1)
        ("is_energy", np.int64),  # start and width are in eV, not nm
        ("decay", np.float64),  # the means, in ns, of two exponential delays that add up
        ("rise", np.float64),
    ]
)

CELL = np.dtype(
    [
        ("key", np.float64),  # one group
        ("corner", _VECTOR),  # of a box in the volume's own frame
        ("size", _VECTOR),
        ("volume", np.int64),
        ("links", np.int64),  # the group of links that holds the volume's chosen placements
    ]
)

LINK = np.dtype(
    [
        ("key", np.float64),
        ("rotation", np.float64, (3, 3)),
        ("translation", _VECTOR),
        ("links", np.int64),  # the group that holds the mother's placements; -1 above the world
    ]
)


def _empty(dtype: np.typing.DTypeLike) -> Callable[[], Array]:
    return lambda: np.zeros(0, dtype)


@dataclass(frozen=True, eq=False)
class Emitters:
    """Emitter e gives rows `first_rows[e]` to `first_rows[e + 1]`, as row `records[e]` of its kind's table says."""

    first_rows: Ints
    kinds: Ints
    records: Ints
    lamps: Array = field(default_factory=_empty(LAMP))
    torches: Array = field(default_factory=_empty(TORCH))
    cherenkovs: Array = field(default_factory=_empty(CHERENKOV))
    scintillations: Array = field(default_factory=_empty(SCINTILLATION))
    bands: Array = field(default_factory=_empty(BAND))
    indices: Floats = field(default_factory=lambda: np.zeros((0, 2)))  # energy in eV, refractive index
    cells: Array = field(default_factory=_empty(CELL))
    links: Array = field(default_factory=_empty(LINK))
    voxels: Ints = field(default_factory=_empty(np.int64))  # those that shine, numbered with x running fastest
    in_medium: Bools = field(default_factory=_empty(bool))  # by volume; empty if voxels shine wherever they are

    @property
    def need_geometry(self) -> bool:
        return bool(len(self.cells) or len(self.in_medium))


def first_rows_of(counts: np.typing.ArrayLike) -> Ints:
    return np.concatenate([[0], np.cumsum(counts, dtype=np.int64)])


def keys_of(weights: Floats, group: int = 0) -> Floats:
    running = np.cumsum(np.concatenate([[0.0], weights]))
    return group + running[:-1] / running[-1]


def tilt_of(first: Floats, last: Floats) -> Floats:
    """Of a density that runs linearly between two values that are not negative."""
    return np.divide(last - first, last + first, out=np.zeros(len(first)), where=last + first > 0)
