"""From a GDML file to a scene."""

from pathlib import Path

from photonbench.errors import warn
from photonbench.gdml.sections import Reading
from photonbench.scene.scene import Scene


def read_gdml(path: str | Path) -> Scene:
    """Read a file as Geant4 does. `faults.GdmlError` lists all that is wrong with what its world holds."""
    reading = Reading(Path(path))
    for message in reading.warnings:
        warn(message)
    return reading.scene()
