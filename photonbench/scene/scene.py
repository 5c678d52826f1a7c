"""A whole detector."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from photonbench.scene.optics import Material, Surface
from photonbench.scene.structure import Volume


@dataclass(frozen=True, slots=True)
class SensorRule:
    """Placements that end every photon that reaches them from outside, and detect it with a chance."""

    glob: str
    efficiency: float | None = None  # None detects all, and draws no number


@dataclass(frozen=True, slots=True)
class SourceTable:
    """A source as a TOML table, not yet read."""

    keys: Mapping[str, Any]
    file: Path  # names the table in messages; paths in it start from this file's folder


@dataclass(frozen=True, eq=False, repr=False)
class Scene:
    """A GDML file with edits to its optics. Edits never touch `world`, so edited scenes share their geometry."""

    name: str
    file: Path  # the GDML file
    digest: str  # of that file and all that it includes
    world: Volume
    materials: Mapping[str, Material]  # those that volumes use
    surfaces: Mapping[str, Surface]  # all that the file defines soundly, in use or not
    skins: Mapping[str, str]  # a volume's name to its surface's
    borders: Mapping[tuple[str, str], str]  # the keys of the placement left and the one entered, to a surface's name
    sensor_rules: tuple[SensorRule, ...] = ()
    counted_surfaces: frozenset[str] = field(default_factory=frozenset)  # make sensors even without EFFICIENCY (scans)
    edits: tuple[str, ...] = ()  # what has changed since the file was read, in words
    source: SourceTable | None = None

    def __repr__(self) -> str:
        return f"<Scene {self.name!r} from {self.file}>"
