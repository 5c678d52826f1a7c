"""What a scene holds."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from photonbench.arrays import Bools
from photonbench.geometry.layout import layout_of
from photonbench.geometry.sensors import sensors_of
from photonbench.scene.optics import Properties
from photonbench.scene.scene import Scene
from photonbench.scene.solids import Boolean, Primitive, Solid, Transformed


@dataclass(frozen=True, slots=True)
class VolumeEntry:
    name: str
    level: int  # mothers above it, where it first appears
    solid: str
    material: str
    size: tuple[float, ...]  # mm: of its box
    copies: int  # in the whole world
    sensors: int


@dataclass(frozen=True, slots=True)
class MaterialEntry:
    name: str
    index: tuple[float, float] | None  # least and greatest RINDEX
    properties: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class SurfaceEntry:
    name: str
    model: str
    finish: str
    type: str
    skins: int
    borders: int
    properties: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Contents:
    volumes: list[VolumeEntry]  # depth first, each once
    materials: list[MaterialEntry]
    surfaces: list[SurfaceEntry]


def contents_of(scene: Scene) -> Contents:
    materials = []
    for material in scene.materials.values():
        index = material.properties.tables.get("RINDEX")
        span = None if index is None else (float(index.values.min()), float(index.values.max()))
        materials.append(MaterialEntry(material.name, span, _names(material.properties)))
    skins, borders = Counter(scene.skins.values()), Counter(scene.borders.values())
    surfaces = [
        SurfaceEntry(name, s.model, s.finish, s.type, skins[name], borders[name], _names(s.properties))
        for name, s in scene.surfaces.items()
    ]
    return Contents(_volumes(scene), materials, surfaces)


def transparent_placements(scene: Scene) -> Bools:
    """By placement: whether its material has a refractive index."""
    layout = layout_of(scene.world)
    clear = {name for name, material in scene.materials.items() if "RINDEX" in material.properties.tables}
    return np.array([volume.material in clear for volume in layout.volumes])[layout.volume_of]


def coated_placements(scene: Scene) -> Bools:
    """By placement: whether a skin, or a border on the way in, keeps light out with metal or paint."""
    shut = {name for name, s in scene.surfaces.items() if s.type == "dielectric_metal" or s.finish.endswith("painted")}
    entered = {second for (_, second), name in scene.borders.items() if name in shut}
    placements = layout_of(scene.world).placements
    return np.array([one.key in entered or scene.skins.get(one.volume.name) in shut for one in placements])


def sensor_placements(scene: Scene) -> Bools:
    sensors = sensors_of(scene)
    return sensors.by_surface.chosen | sensors.by_rule.chosen


def _volumes(scene: Scene) -> list[VolumeEntry]:
    layout = layout_of(scene.world)
    each = layout.copies
    copies, sensors = (np.bincount(layout.volume_of, counts) for counts in (each, each * sensor_placements(scene)))
    entries: dict[int, VolumeEntry] = {}
    waiting = [(0, 0)]
    while waiting:
        number, level = waiting.pop()
        if number not in entries:
            volume, size = layout.volumes[number], tuple(np.ptp(layout.shapes[number].bounds, axis=0).tolist())
            counts = int(copies[number]), int(sensors[number])
            entries[number] = VolumeEntry(volume.name, level, _kind(volume.solid), volume.material, size, *counts)
            daughters = dict.fromkeys(layout.volume_of[layout.daughters(number)].tolist())
            waiting += [(daughter, level + 1) for daughter in reversed(daughters)]
    return list(entries.values())


def _kind(solid: Solid) -> str:
    while isinstance(solid, Transformed):
        solid = solid.solid
    return solid.kind if isinstance(solid, Primitive) else solid.operation if isinstance(solid, Boolean) else "mesh"


def _names(properties: Properties) -> tuple[str, ...]:
    return (*properties.tables, *properties.constants)
