"""Making the parts of a scene's optics from what a user wrote, in one way for GDML files and for edits."""

from collections.abc import Sequence

import numpy as np

from photonbench.arrays import Floats
from photonbench.errors import InputError, suggestion
from photonbench.scene.optics import FINISHES, MODELS, SURFACE_TYPES, Properties, Table
from photonbench.scene.units import EV

CHOICES = {"model": MODELS, "finish": FINISHES, "type": SURFACE_TYPES}


def choice(attribute: str, text: str) -> str:
    """A surface's model, finish or type, from its name in any letter case or from its number in Geant4."""
    known: Sequence[str] = CHOICES[attribute]
    for number, name in enumerate(known):
        if text.strip().casefold() in (name.casefold(), str(number)):
            return name
    cure = suggestion(text, known) or f" Use one of {', '.join(known[:8])}."
    raise InputError(f"{text!r} is not a surface {attribute}.{cure}")


def table_of(energies: Floats, values: Floats) -> Table:
    """A table from rows in any order, with energies in MeV.

    Geant4 puts a row before those of equal energy that it already has, so a step must be written from above.
    """
    order = np.argsort(energies[::-1], kind="stable")
    return Table(energies[::-1][order] / EV, values[::-1][order])


def with_property(properties: Properties, name: str, value: Table | float) -> Properties:
    """As if appended to the owner in its file: a table that is given again moves to the end."""
    if not isinstance(value, Table):
        return Properties(properties.tables, {**properties.constants, name: value})
    earlier = {other: table for other, table in properties.tables.items() if other != name}
    return Properties(earlier | {name: value}, properties.constants)
