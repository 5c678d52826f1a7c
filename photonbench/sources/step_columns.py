"""A table's columns as steps. It may hold steps with two ends, or point deposits as remage and GATE write them."""

import re
from collections.abc import Mapping
from dataclasses import replace
from enum import Enum
from functools import lru_cache
from typing import NamedTuple, TypeVar

import numpy as np

from photonbench.arrays import Array, Floats, Ints
from photonbench.columns import LARGEST, Columns, as_floats
from photonbench.errors import InputError
from photonbench.sources.column_names import STEP_UNITS, parse_heading
from photonbench.sources.emitters import STEP
from photonbench.sources.particles import BY_NAME, OPTICAL_PHOTON, charges_of, code_of_name

FORMAT = 1
_POINT, _START, _END = ("x", "y", "z"), ("x0", "y0", "z0"), ("x1", "y1", "z1")
_NUMBERS = (*_START, *_END, *list(STEP.members)[2:])  # the doubles of a STEP, in order
_OF_ANY = ("run", "event", "track", "pdg", "kinetic_energy", "deposit", "visible")
_OF_STEPS = ("t0", "t1", "beta0", "beta1", "length", "charge")
_ELECTRON = BY_NAME["e-"]
_OPTICAL_ENERGY = 1e-4  # MeV, above that of any optical photon
_ROWS_AT_ONCE = 2**11  # which stay in the cache while they are checked and transposed

_ANY_NUMBER = (-LARGEST, LARGEST, "`{}` is too large")
_LIMITS = {
    **dict.fromkeys(("length", "kinetic_energy", "deposit", "visible"), (0, np.inf, "`{}` is negative")),
    **dict.fromkeys(("beta0", "beta1"), (0, 1, "beta is not between 0 and 1")),
}

_Default = TypeVar("_Default")
_Sources = Mapping[str, str | float]  # by each of _NUMBERS: the column that holds it, or one value for all rows


class Writer(Enum):
    """The program that wrote a table."""

    USER = 0
    REMAGE = 1
    GATE_9 = 2
    GATE_10 = 3


_WRITERS = {
    "xloc": Writer.REMAGE,
    "xloc_in_m": Writer.REMAGE,
    "PDGEncoding": Writer.GATE_9,
    "TotalEnergyDeposit": Writer.GATE_10,
}
_OTHER_PARTICLE_COLUMNS = {Writer.REMAGE: ("particle",), Writer.GATE_10: ("particle_name",)}
_REMAGE_UNITS = {"deposit": "keV"} | dict.fromkeys((*_POINT, *_START, *_END), "m")


def holds_steps(table: Columns) -> bool:
    """Steps or point deposits, and not photons."""
    return "x0" in table or "deposit" in table or ("energy" in table and "dx" not in table and "pol_x" not in table)


class _Given(NamedTuple):
    """A number of a step that a column holds."""

    place: int  # among _NUMBERS
    column: str
    cells: int  # among the table's
    scale: float
    low: float
    high: float
    fault: str


class StepReader:
    """Reads the tables that have one header."""

    def __init__(self, header: Columns) -> None:
        name = header.name
        if (stated := re.search(r"photonbench steps\W+format (\d+)", header.titles)) and int(stated[1]) != FORMAT:
            raise InputError(f"{name} has format {stated[1]}, and this version reads {FORMAT}. Upgrade photonbench.")
        writer = _writer_of(header)
        header, point = _with_units(header, writer), _point_columns(header, writer)
        sources = _sources_of(header, writer, point)
        needed = (*point, _first_of(header, "deposit", "energy", default="deposit")) if point else (*_START, *_END)
        header.require(needed)
        if not (point or "beta0" in header or "deposit" in header):
            raise InputError(f"{name} needs a column beta0 for Cherenkov light, or deposit for scintillation.")
        optional = ("time", "t0") if point else (*_OF_STEPS, *["time"] * (sources["t0"] == "time"))
        self.warning = header.ignored(needed, (*_OF_ANY, *optional)) if writer == Writer.USER else None
        self.labels = ("run", "event") if "run" in header else ("event",)
        self.has_speeds, self.has_tracks = "beta0" in header, "track" in header
        # Each row is then a point at one end of a step, which may lie on the face of its volume.
        self.has_step_ends = writer in (Writer.GATE_9, Writer.GATE_10) and point is not None

        self._particles = _particle_column(header, writer)
        self._has_two_times, self._lacks_charges = sources["t1"] != sources["t0"], not (point or "charge" in header)
        self._constants = np.array(
            [[0 if isinstance(sources[each], str) else sources[each]] for each in _NUMBERS], float
        )
        self._given = [
            _Given(place, column, header.place(column), header.scale(column), *_LIMITS.get(number, _ANY_NUMBER))
            for place, number in enumerate(_NUMBERS)
            if isinstance(column := sources[number], str)
        ]

    def read(self, table: Columns) -> Array:
        """As STEP."""
        steps = np.frombuffer(self._gathered(table), STEP.dtype())
        if self._has_two_times:
            table.refuse(steps["t1"] < steps["t0"], "t1 is before t0")
        if self._particles:
            steps["pdg"] = pdg = _pdg_codes(table, self._particles)
            _darken_optical_photons(steps, pdg)
            if self._lacks_charges:
                steps["charge"] = charges = charges_of(pdg)
                if self.has_speeds:
                    table.refuse(np.isnan(charges), "the charge of this PDG code is unknown; add a column `charge`")
        return steps

    def _gathered(self, table: Columns) -> Floats:
        """A row of _NUMBERS for each of the table's. It checks all columns at once, which small events need."""
        count = len(table)
        steps, part = np.empty((count, len(_NUMBERS))), self._constants.repeat(min(count, _ROWS_AT_ONCE), axis=1)
        columns = [as_floats(table.cells[given.cells]) for given in self._given]
        for first in range(0, count, _ROWS_AT_ONCE):
            rows, part = slice(first, first + _ROWS_AT_ONCE), part[:, : count - first]
            for given, column in zip(self._given, columns, strict=True):
                part[given.place] = column[rows] if given.scale == 1 else column[rows] * given.scale
            least, greatest = part.min(axis=1).tolist(), part.max(axis=1).tolist()
            for place, column_name, _, scale, low, high, fault in self._given:
                if not (low <= least[place] and greatest[place] <= high and greatest[place] <= LARGEST):
                    numbers = table.numbers(column_name) * scale  # this refuses what is not a finite number
                    table.refuse((numbers < low) | (numbers > high), fault.format(column_name))
            steps[rows] = part.T
        return steps


def step_reader(table: Columns) -> StepReader:
    """The pieces of a file share one, and so do the tables of successive events."""
    return _reader_of(table.name, tuple(table.headings), tuple(table.stated_units), table.titles)


@lru_cache(maxsize=16)
def _reader_of(name: str, headings: tuple[str, ...], units: tuple[str, ...], titles: str) -> StepReader:
    return StepReader(Columns(name, headings, parse_heading, [], range(0), titles=titles, stated_units=units))


def _writer_of(table: Columns) -> Writer:
    return next((writer for heading, writer in _WRITERS.items() if heading in table.headings), Writer.USER)


def _with_units(table: Columns, writer: Writer) -> Columns:
    """A column that states no unit has that of the program which wrote it: m and keV in remage, and s in GATE 9."""
    if writer == Writer.REMAGE:
        usual = _REMAGE_UNITS
    elif writer == Writer.GATE_9 and "posX" in table.headings:
        usual = {"time": "s"}
    elif {"posX", "eventID", "time"}.issubset(table.headings) and not table.unit("time"):
        raise InputError(
            f"{table.name} has the columns of GATE, whose times are in s, but not its PDGEncoding. "
            "Rename `time` to `time_s` or `time_ns`."
        )
    else:
        return replace(table, units=STEP_UNITS)
    columns = (table.parse(heading)[0] or "" for heading in table.headings)
    stated = [column and (table.unit(column) or usual.get(column, "")) for column in columns]
    return replace(table, units=STEP_UNITS, stated_units=stated)


def _point_columns(table: Columns, writer: Writer) -> tuple[str, ...] | None:
    """None for steps. Those of another program need both ends, and the particle, which says where the light starts."""
    if writer == Writer.USER:
        return None if "x0" in table else _POINT
    if "x0" in table and "x1" in table and _particle_column(table, writer):
        return None
    return next((columns for columns in (_POINT, _END, _START) if columns[0] in table), _POINT)


def _sources_of(table: Columns, writer: Writer, point: tuple[str, ...] | None) -> _Sources:
    # remage's `t0` is the time of a whole group of rows, and GATE's `time` is that at the end of the step.
    is_gate_step = writer == Writer.GATE_10 and not point
    t0 = _first_of(table, *(("t0", "time") if writer == Writer.USER or is_gate_step else ("time", "t0")), default=0.0)
    deposit = _first_of(table, "deposit", *["energy"] * bool(point), default=np.nan)
    sources: dict[str, str | float] = {
        **dict(zip((*_START, *_END), point * 2 if point else (*_START, *_END), strict=True)),
        **dict.fromkeys(("t0", "t1"), t0),
        **dict.fromkeys(("length", "beta0", "beta1", "charge"), 0.0),
        "pdg": _ELECTRON.pdg,
        "kinetic_energy": _first_of(table, "pre_kinetic_energy", "kinetic_energy", default=np.nan),
        "deposit": deposit,
        "visible": _first_of(table, "visible", default=deposit),
    }
    if point:
        return sources
    sources["length"] = _first_of(table, "length", default=np.nan)
    sources["charge"] = _first_of(table, "charge", default=_ELECTRON.charge)
    if "beta0" in table:
        return sources | {"beta0": "beta0", "beta1": _first_of(table, "beta1", default="beta0")}
    return sources | {"t1": _first_of(table, "t1", *["time"] * is_gate_step, default=t0)}


def _first_of(table: Columns, *columns: str, default: _Default) -> str | _Default:
    for column in columns:
        if column in table:
            return column
    return default


def _particle_column(table: Columns, writer: Writer) -> str | None:
    return _first_of(table, "pdg", *_OTHER_PARTICLE_COLUMNS.get(writer, ()), default=None)


def _pdg_codes(table: Columns, column: str) -> Ints:
    if column == "particle_name":
        return np.fromiter(map(code_of_name, table.texts(column, "")), np.int64, len(table))
    return table.whole_numbers(column, 0)


def _darken_optical_photons(steps: Array, pdg: Ints) -> None:
    """An absorbed one deposits its energy too, but gives no light. Geant4 before 10.7 gave it the code 0."""
    unknown = np.flatnonzero(pdg == 0)
    steps["deposit"][unknown[steps["deposit"][unknown] < _OPTICAL_ENERGY]] = 0
    steps["deposit"][pdg == OPTICAL_PHOTON] = 0
