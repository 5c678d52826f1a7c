"""What the heading of a table's column means: a name in any case, perhaps with a unit, as in `X (cm)` or `x_cm`."""

import re
from functools import lru_cache

from photonbench.errors import InputError

_LENGTH = {"nm": 1e-6, "um": 1e-3, "μm": 1e-3, "mm": 1.0, "cm": 10.0, "m": 1e3}
_WAVELENGTH = {"nm": 1.0, "um": 1e3, "μm": 1e3, "mm": 1e6, "m": 1e9}
_TIME = {"ps": 1e-3, "ns": 1.0, "us": 1e3, "μs": 1e3, "ms": 1e6, "s": 1e9}
_PHOTON_ENERGY = {"ev": 1.0, "mev": 1e6}
_PARTICLE_ENERGY = {"ev": 1e-6, "kev": 1e-3, "mev": 1.0, "gev": 1e3}
_ANY_UNIT = {*_LENGTH, *_TIME, *_PARTICLE_ENERGY}

_UNITS: dict[str, dict[str, float] | None] = {  # by column; None where a unit changes nothing
    **dict.fromkeys(("x", "y", "z", "x0", "y0", "z0", "x1", "y1", "z1", "length"), _LENGTH),
    **dict.fromkeys(("time", "t0", "t1"), _TIME),
    **dict.fromkeys(("deposit", "visible", "kinetic_energy"), _PARTICLE_ENERGY),
    **dict.fromkeys(("dx", "dy", "dz", "pol_x", "pol_y", "pol_z", "intensity")),
    **dict.fromkeys(("event", "pdg", "charge", "beta0", "beta1")),
    "wavelength": _WAVELENGTH,
    "energy": _PHOTON_ENERGY,
}
_BY_LETTERS = {
    **{column.replace("_", ""): column for column in _UNITS},
    **{f"{word}{axis}": axis for word in ("pos", "position") for axis in "xyz"},
    **{f"{word}{axis}": f"d{axis}" for word in ("dir", "direction") for axis in "xyz"},
    **{f"{word}{axis}": f"pol_{axis}" for word in ("polarization", "polarisation") for axis in "xyz"},
    "t": "time",
    "edep": "deposit",
}


@lru_cache(maxsize=1024)
def parse_heading(heading: str) -> tuple[str | None, str]:
    """The column, if it is one that we know, and its unit or an empty string."""
    name, *bracketed = re.split(r"[(\[/]", heading.casefold(), maxsplit=1)
    words, unit = re.findall(r"[^\W_]+", name), "".join(bracketed).strip(")] ")
    if not unit and len(words) > 1 and words[-1] in _ANY_UNIT:
        unit = words.pop()
    return _BY_LETTERS.get("".join(words)), unit


def scale_of(column: str, unit: str, table_name: str) -> float:
    units = _UNITS.get(column)
    if not (unit and units):
        return 1.0
    if unit not in units:
        raise InputError(f"{table_name}: column {column} is in {unit!r}. Convert it to one of {', '.join(units)}.")
    return units[unit]
