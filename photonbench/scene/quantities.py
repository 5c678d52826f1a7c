"""Values as users type them in edits: numbers, texts with a unit, and tables against energy or wavelength."""

import math
import numbers
import re
import reprlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from photonbench.arrays import Floats
from photonbench.errors import InputError, suggestion
from photonbench.photons.rows import HC
from photonbench.scene.catalogue import Kind, Measure
from photonbench.scene.expressions import BUILT_IN, ExpressionError, UnknownNameError, evaluate
from photonbench.scene.optics import Table
from photonbench.scene.properties import table_of
from photonbench.scene.units import ANGLES, EV, LENGTHS

FLAT_ENERGIES = np.array([1.0, 15.0])  # eV: the span of a table that one number makes, 83 to 1240 nm

_TIMES = {name: BUILT_IN[name] for name in ("ps", "ns", "us", "ms", "s")}
_ENERGIES = {name: BUILT_IN[name] for name in ("eV", "keV", "MeV", "GeV")}
_UNITS: dict[Measure, Mapping[str, float]] = {
    "length": LENGTHS,
    "time": _TIMES,
    "speed": LENGTHS | _TIMES,
    "per energy": _ENERGIES,
    "probability": {"percent": 0.01},
    "any": BUILT_IN,
}
_UNIT_AFTER_NUMBER = re.compile(r"^(\s*[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?+)\s*(?=[A-Za-z])")
_ROW = re.compile(r"\s*(.+?)\s*\*?\s*(eV|nm)\s*:(.+)")
_TABLE_KEYS = ("eV", "nm", "values", "unit", "per")


def quantity(value: Any, units: Mapping[str, float]) -> float:
    """A number, or a text such as "1.3 m" or "8000/MeV" that may use `units`."""
    if isinstance(value, numbers.Real) and -1e300 < value < 1e300:  # type: ignore[operator]
        return float(value)
    if not isinstance(value, str):
        raise InputError(f"{reprlib.repr(value)} is not a finite number.")
    text = value.replace("µ", "u").replace("μ", "u").replace("%", "percent").replace("°", "deg")
    try:
        return float(evaluate(_UNIT_AFTER_NUMBER.sub(r"\1*", text), {"pi": math.pi, **units}))
    except UnknownNameError as error:
        cure = f"Use {', '.join(sorted(units, key=len)[:8])}." if units else "It takes none."
        raise InputError(f"{error.name!r} in {value!r} is not a unit of this value. {cure}") from None
    except ExpressionError as error:
        raise InputError(f"cannot evaluate {value!r}: {error}.") from None


def angle(value: Any) -> float:
    """Only zero goes without a unit, since degrees and radians are so easily mixed up."""
    radians = quantity(value, ANGLES)
    if radians and radians == quantity(value, dict.fromkeys(ANGLES, math.e)):
        raise InputError(f'{value} needs a unit: write "{value} deg" or "{value} rad".')
    return radians


def property_value(value: Any, kind: Kind, earlier: Table | None) -> Table | float:
    """One number makes a flat table, on the energies of the `earlier` one if there is one."""
    units = _UNITS.get(kind.measure, {})
    if isinstance(value, str) and ":" in value:
        value = _rows_of(value)
    if isinstance(value, Mapping | Table):
        if not kind.is_table:
            raise InputError("it is one number, not a table.")
        table = value if isinstance(value, Table) else _table(value, kind, units)
        _check_range(table.values, kind)
        return table
    if kind.measure == "spectrum" or (np.iterable(value) and not isinstance(value, str) and kind.is_table):
        raise InputError('a table needs its axis: write {nm = [400, 500], values = [1, 2]} or "400nm:1,500nm:2".')
    number = quantity(value, units)
    _check_range(np.array([number]), kind)
    energies = FLAT_ENERGIES if earlier is None else earlier.energies
    return Table(energies, np.full(len(energies), number)) if kind.is_table else number


def _rows_of(text: str) -> dict[str, list[str]]:
    """From "400nm:1.34,700nm:1.33"."""
    rows = [_ROW.fullmatch(row) for row in re.split("[,;]", text) if row.strip()]
    matches = [row for row in rows if row]
    if len(matches) < len(rows) or len({row[2] for row in matches}) != 1:
        raise InputError(f'cannot read {text!r}. Write rows as "400nm:1.34,700nm:1.33", all in nm or all in eV.')
    return {matches[0][2]: [row[1] for row in matches], "values": [row[3] for row in matches]}


def _table(given: Mapping[str, Any], kind: Kind, units: Mapping[str, float]) -> Table:
    spellings = {key.lower(): key for key in _TABLE_KEYS}
    keys = {spellings.get(str(key).lower(), str(key)): value for key, value in given.items()}
    for key in keys.keys() - _TABLE_KEYS:
        raise InputError(f"a table has no key {key!r}.{suggestion(key, _TABLE_KEYS)} It has {', '.join(_TABLE_KEYS)}.")
    if ("eV" in keys) == ("nm" in keys):
        raise InputError("a table needs one axis, either `eV` or `nm`.")
    axis = "eV" if "eV" in keys else "nm"
    nodes, values = _column(keys, axis, {}), _column(keys, "values", units)
    if len(nodes) != len(values):
        raise InputError(f"`{axis}` has {len(nodes)} numbers and `values` has {len(values)}.")
    if (nodes <= 0).any() or len(set(nodes)) < len(nodes):
        raise InputError(f"the numbers in `{axis}` must be above zero and differ from each other.")
    energies = nodes if axis == "eV" else HC / nodes
    unit = str(keys.get("unit", 1))
    values = values * quantity(f"1{unit}" if unit.startswith("/") else unit, units)
    if (per := keys.get("per", axis)) not in ("eV", "nm") or ("per" in keys and kind.measure != "spectrum"):
        raise InputError('`per` is "eV" or "nm", and belongs to an emission spectrum.')
    if kind.measure == "spectrum" and per == "nm":  # Geant4 takes a density in energy
        values = values * HC / (energies * energies)
    return table_of(energies * EV, values)


def _column(keys: Mapping[str, Any], key: str, units: Mapping[str, float]) -> Floats:
    column = keys.get(key)
    if column is None or isinstance(column, str) or not np.iterable(column) or not (cells := list(column)):
        raise InputError(f"`{key}` must be a list of numbers, but it is {reprlib.repr(column)}.")
    return np.array([quantity(cell, units) for cell in cells])


def _check_range(values: Floats, kind: Kind) -> None:
    if kind.measure == "probability" and values.max() > 1:
        raise InputError(f'{values.max():g} is not a probability. Give 0 to 1, or write "{values.max():g}%".')
    if kind.measure in ("index", "speed") and values.min() <= 0:
        raise InputError(f"it must be above zero, not {values.min():g}.")
    if kind.measure != "number" and values.min() < 0:
        raise InputError(f"it cannot be negative, as {values.min():g} is.")
