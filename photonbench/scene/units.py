"""Geant4's units, in which mm, ns, MeV, rad, K and the positron's charge are 1.

Geant4 knows two sets of spellings: one for unit attributes such as `lunit`, and one for names in expressions.
"""

import math

EV = 1e-6

_ELEMENTARY_CHARGE = 1.602176634e-19  # coulomb
_METRE, _SECOND = 1e3, 1e9
_COULOMB = 1 / _ELEMENTARY_CHARGE
_JOULE = EV / _ELEMENTARY_CHARGE
_KILOGRAM = _JOULE * _SECOND * _SECOND / (_METRE * _METRE)
_NEWTON = _JOULE / _METRE
_PASCAL = _NEWTON / (_METRE * _METRE)
_AMPERE = _COULOMB / _SECOND
_VOLT = EV
_WEBER = _VOLT * _SECOND
_TESLA = _WEBER / (_METRE * _METRE)
_FARAD = _COULOMB / _VOLT
_HERTZ = 1 / _SECOND


def _spelt(units: dict[str, float], base: float = 1.0) -> dict[str, float]:
    return {name: factor * base for names, factor in units.items() for name in names.split()}


LENGTHS = _spelt(
    {
        "millimeter mm": 1,
        "centimeter cm": 10,
        "meter m": 1e3,
        "kilometer km": 1e6,
        "micrometer um": 1e-3,
        "nanometer nm": 1e-6,
        "angstrom Ang": 1e-7,
        "fermi fm": 1e-12,
        "parsec pc": 3.0856775807e19,
    }
)
ANGLES = _spelt({"radian rad": 1, "milliradian mrad": 1e-3, "degree deg": math.pi / 180})
TEMPERATURES = _spelt({"kelvin K": 1})

# Spelt alike in attributes and in expressions.
_COMMON = {
    **ANGLES,
    **TEMPERATURES,
    **_spelt({"mm2": 1, "cm2": 1e2, "m2": 1e6, "km2": 1e12, "mm3": 1, "cm3 mL": 1e3, "cL": 1e4, "liter L": 1e6}),
    **_spelt({"m3": 1e9, "km3": 1e18, "steradian sr mole mol": 1}),
    **_spelt({"barn": 1, "millibarn mbarn": 1e-3, "microbarn": 1e-6, "nanobarn": 1e-9, "picobarn": 1e-12}, 1e-22),
    **_spelt({"picosecond ps": 1e-3, "nanosecond ns": 1, "microsecond us": 1e3, "millisecond ms": 1e6}),
    **_spelt({"second s": 1, "minute": 60, "hour": 3600, "day": 86400, "year": 365 * 86400}, _SECOND),
    **_spelt({"hertz Hz becquerel Bq": 1, "kilohertz kHz": 1e3, "megahertz MHz": 1e6, "curie Ci": 3.7e10}, _HERTZ),
    **_spelt({"electronvolt eV": EV, "kiloelectronvolt keV": 1e-3, "megaelectronvolt MeV": 1, "joule J": _JOULE}),
    **_spelt({"gigaelectronvolt GeV": 1e3, "teraelectronvolt TeV": 1e6, "petaelectronvolt PeV": 1e9}),
    **_spelt({"kilogram kg": 1, "gram g": 1e-3, "milligram mg": 1e-6}, _KILOGRAM),
    **_spelt({"pascal Pa": 1, "bar": 1e5, "atmosphere atm": 101325}, _PASCAL),
    **_spelt({"ampere A": 1, "milliampere mA": 1e-3, "microampere": 1e-6, "nanoampere": 1e-9}, _AMPERE),
    **_spelt({"volt V": 1, "kilovolt kV": 1e3, "megavolt MV": 1e6}, _VOLT),
    **_spelt({"tesla T": 1, "kilogauss": 0.1, "gauss": 1e-4}, _TESLA),
    **_spelt({"coulomb C": _COULOMB, "watt W": _JOULE / _SECOND, "newton N": _NEWTON, "weber Wb": _WEBER}),
    **_spelt({"gray Gy": _JOULE / _KILOGRAM}),
}

IN_EXPRESSIONS = {
    **_COMMON,
    **{name: value for name, value in LENGTHS.items() if name not in ("Ang", "fm")},
    **_spelt({"metre": 1e3, "decimeter": 100, "micron": 1e-3, "diopter dioptre dpt": 1e-3}),
    **_spelt({"cc milliliter": 1e3, "centiliter": 1e4, "litre": 1e6, "candela cd lumen lm": 1, "lux lx": 1e-6}),
    **_spelt({"amp": _AMPERE, "ohm": _VOLT / _AMPERE, "siemens S": _AMPERE / _VOLT, "henry H": _WEBER / _AMPERE}),
    **_spelt({"farad F": 1, "millifarad mF": 1e-3, "microfarad uF": 1e-6}, _FARAD),
    **_spelt({"nanofarad nF": 1e-9, "picofarad pF": 1e-12}, _FARAD),
    **_spelt({"Gs": 1e-4, "kGs": 0.1}, _TESLA),
    **_spelt({"kilobecquerel kBq": 1e3, "megabecquerel MBq": 1e6, "gigabecquerel GBq": 1e9}, _HERTZ),
    **_spelt({"millicurie mCi": 3.7e7, "microcurie uCi": 3.7e4}, _HERTZ),
    **_spelt({"sievert Sv": 1, "kilogray": 1e3, "milligray": 1e-3, "microgray": 1e-6}, _JOULE / _KILOGRAM),
    **_spelt({"kilobar kbar": 1e8, "millibar mbar": 100}, _PASCAL),
    **_spelt({"kilojoule kJ": 1e3, "megajoule MJ": 1e6, "gigajoule GJ": 1e9}, _JOULE),
    **_spelt({"kilowatt kW": 1e3, "megawatt MW": 1e6, "gigawatt GW": 1e9}, _JOULE / _SECOND),
    **_spelt({"kilonewton kN": 1e3 * _NEWTON, "millielectronvolt": 1e-9}),
}

_SIMPLE = {
    **_COMMON,
    **LENGTHS,
    **{f"{name}meter{power}": size**power for name, size in (("milli", 1.0), ("centi", 10.0)) for power in (2, 3)},
    **_spelt({"meter2": 1e6, "meter3": 1e9, "kilometer2": 1e12, "kilometer3": 1e18, "dL": 1e5}),
    **_spelt({"mubarn": 1e-28, "nbarn": 1e-31, "pbarn": 1e-34, "millisteradian msr": 1e-3}),
    **_spelt({"min": 60, "h": 3600, "d": 86400, "y": 365 * 86400}, _SECOND),
    **_spelt({"eplus e+": 1, "millielectronVolt meV": 1e-9, "muA": 1e-6 * _AMPERE, "nA": 1e-9 * _AMPERE}),
    **_spelt({"kG": 0.1, "G": 1e-4}, _TESLA),
}
_RATIOS = """
    cm/ns mm/ns cm/us km/s cm/ms m/s cm/s mm/s GeV/cm MeV/cm keV/cm eV/cm g/cm3 mg/cm3 kg/m3 g/cm2 mg/cm2 kg/cm2 cm2/g
    volt/m V/m kilovolt/m kV/m megavolt/m MV/m g/mole g/mol
"""
IN_ATTRIBUTES = {
    **_SIMPLE,
    **{name: _SIMPLE[name.split("/")[0]] / _SIMPLE[name.split("/")[1]] for name in _RATIOS.split()},
    **{f"{energy}/c": _SIMPLE[energy] for energy in ("eV", "keV", "MeV", "GeV", "TeV")},
    **{f"{energy}*cm2/g": _SIMPLE[energy] * 100 / _SIMPLE["g"] for energy in ("eV", "keV", "MeV", "GeV")},
}
