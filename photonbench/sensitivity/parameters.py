"""The properties that hits are differentiated by, reweighted to or fitted for.

A parameter is the logarithm of a factor on a property: on its whole table, or on one node of it.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from itertools import combinations

import numpy as np

from photonbench.arrays import Floats
from photonbench.errors import InputError, suggestion
from photonbench.optics.media import medium_of
from photonbench.photons.trace import Process
from photonbench.scene.catalogue import PROPERTIES
from photonbench.scene.edits import Owners, naming, owners_of_target, set_values
from photonbench.scene.optics import Surface, Table
from photonbench.scene.quantities import quantity
from photonbench.scene.scene import Scene
from photonbench.scene.units import LENGTHS

MAX_PARAMETERS = 64  # of one run: each photon carries two sums for each
_NODE = re.compile(r"(.*?)\s*\[\s*(\*|\d+)\s*\]\s*")
_ROUGHNESS = ("SIGMA_ALPHA", "POLISH", "VALUE")  # all stand for `Surface.value`
_NO_LIMIT = 1e30  # for a factor; a record in JSON cannot hold infinity
_RARE_EVENT_GAIN = 4.0  # the most that reweighting may multiply the chance of an event that no hit may have met


class Scored(IntEnum):
    """The properties that have a likelihood-ratio estimator. A length has the number of its process."""

    ABSLENGTH = Process.ABSORPTION
    RAYLEIGH = Process.RAYLEIGH
    MIEHG = Process.MIE
    WLSABSLENGTH = Process.WLS
    WLSABSLENGTH2 = Process.WLS2
    REFLECTIVITY = Process.BOUNDARY
    TRANSMITTANCE = Process.BOUNDARY + 1
    EFFICIENCY = Process.BOUNDARY + 2


@dataclass(frozen=True)
class Parameter:
    name: str  # as the user wrote it, with a node's number for [*]
    kind: Owners
    owners: tuple[str, ...]
    key: str  # the property
    node: int | None  # counted from 0 at the least energy; None for the whole table
    value: float  # in Geant4's units; of a table or of several owners, the greatest
    is_scored: bool  # if not, its derivative comes from the difference of two runs
    least_scale: float = 1.0  # the factors between which reweighting can be trusted
    greatest_scale: float = 1.0
    scale_at_one: float = _NO_LIMIT  # the factor that takes a probability, or R + T, to 1

    @property
    def scored(self) -> Scored:
        return Scored[self.key]

    @property
    def is_length(self) -> bool:
        return self.scored < Scored.REFLECTIVITY


def parameters_of(scene: Scene, names: Iterable[str], *, can_score: bool = True) -> tuple[Parameter, ...]:
    """From OWNER.PROPERTY, followed by [K] for one node of its table or by [*] for each."""
    parameters = tuple(each for name in names for each in _named(scene, name.strip(), can_score))
    if len(parameters) > MAX_PARAMETERS:
        raise InputError(
            f"{len(parameters):,} parameters are more than the {MAX_PARAMETERS} of one run. "
            "Name fewer nodes, or repeat the run for the others."
        )
    for first, second in combinations(parameters, 2):
        is_alike = (first.kind, first.key, first.node) == (second.kind, second.key, second.node)
        if is_alike and set(first.owners) & set(second.owners):
            raise InputError(f"{first.name} and {second.name} name the same property. Keep one.")
    return parameters


def split_node(name: str) -> tuple[str, str | None]:
    """OWNER.PROPERTY, and what the brackets after it hold."""
    match = _NODE.fullmatch(name)
    return (match[1], match[2]) if match else (name, None)


def value_of(name: str, given: float | str) -> float:
    """A number, or text with a unit such as "50 cm" or "90%", in the unit of the property that `name` ends in."""
    kind = PROPERTIES.get(split_node(name)[0].rpartition(".")[2].strip().upper())
    with naming(name or "A factor"):
        return quantity(given, LENGTHS if kind and kind.measure == "length" else {"percent": 0.01})


def property_of(scene: Scene, kind: Owners, owner: str, key: str) -> Table | float | None:
    """The property, or None if it is not set. A Rayleigh length that Geant4 derives counts as set."""
    if kind == "surface" and key in _ROUGHNESS:
        return scene.surfaces[owner].value
    properties = (scene.materials[owner] if kind == "material" else scene.surfaces[owner]).properties
    if kind == "material" and key == "RAYLEIGH" and key not in properties.tables:
        return medium_of(scene.materials[owner]).rayleigh
    return properties.tables.get(key) or properties.constants.get(key)


def greatest_of(value: Table | float | None, node: int | None = None) -> float:
    """Of a property, or of one node of its table. 0 for one that is not set."""
    if not isinstance(value, Table):
        return value or 0.0
    return float(value.values.max() if node is None else value.values[node])


def table_of(scene: Scene, parameter: Parameter, owner: str) -> Table:
    """One owner's table of a parameter that is scored."""
    table = property_of(scene, parameter.kind, owner, parameter.key)
    assert isinstance(table, Table)
    return table


def part_of(table: Table, node: int | None) -> Table:
    """What a parameter governs of a table: all of it, or one node's term of the linear interpolation."""
    return table if node is None else Table(table.energies, table.values * (np.arange(len(table.values)) == node))


def scaled(scene: Scene, parameters: Sequence[Parameter], scales: Iterable[float]) -> Scene:
    for parameter, scale in zip(parameters, scales, strict=True):
        key = "value" if parameter.key in _ROUGHNESS else parameter.key
        for owner in parameter.owners:
            old = property_of(scene, parameter.kind, owner, parameter.key)
            if isinstance(old, Table):
                values = old.values.copy()
                values[slice(None) if parameter.node is None else parameter.node] *= scale
                new: Table | float = Table(old.energies, values)
            else:
                new = float((old or 0) * scale)
            edited = set_values(scene, parameter.kind, owner, {key: new})
            scene = replace(edited, edits=scene.edits)
        scene = replace(scene, edits=(*scene.edits, f"{parameter.name} times {scale:.6g}"))
    return scene


def _named(scene: Scene, name: str, can_score: bool) -> Iterator[Parameter]:
    target, index = split_node(name)
    kind, matching, key = owners_of_target(scene, target)
    key = key.upper()
    if key not in _ROUGHNESS and key not in PROPERTIES:
        raise InputError(f"{name}: there is no such property.{suggestion(key, [*PROPERTIES, 'sigma_alpha', 'polish'])}")
    if key in PROPERTIES and not PROPERTIES[key].in_flight:
        raise InputError(f"{name} describes how light is made, and derivatives cover only its propagation.")
    found = {owner: value for owner in matching if (value := property_of(scene, kind, owner, key)) is not None}
    if not any(map(greatest_of, found.values())):
        raise InputError(
            f"{target} is {'zero' if found else 'not set'} in this scene, so no photon ever meets its effect and no "
            "factor changes it. Set it to a value above zero, and run again."
        )
    is_scored = can_score and key in Scored.__members__ and (kind == "material") == (Scored[key] < Scored.REFLECTIVITY)
    for node in [None] if index is None else _nodes(name, index, list(found.values())):
        value = max(greatest_of(each, node) for each in found.values())
        limits = _scale_limits(scene, name, Scored[key], found, node) if is_scored else ()
        label = target if node is None else f"{target}[{node}]"
        yield Parameter(label, kind, tuple(found), key, node, value, is_scored, *limits)


def _nodes(name: str, index: str, values: Sequence[Table | float]) -> Sequence[int]:
    tables = [value for value in values if isinstance(value, Table)]
    if not tables or not all(np.array_equal(table.energies, tables[0].energies) for table in tables):
        raise InputError(f"{name} needs a table, or tables with the same energies. Name one, or drop the brackets.")
    energies = tables[0].energies
    if not np.diff(energies).all():
        raise InputError(f"{name}: the table repeats an energy, so only its scale can be varied. Drop the brackets.")
    if index != "*" and int(index) >= len(energies):
        raise InputError(f"{name}: the table has the nodes 0 to {len(energies) - 1}, by rising energy.")
    return range(len(energies)) if index == "*" else [int(index)]


def _scale_limits(
    scene: Scene, name: str, scored: Scored, owners: Iterable[str], node: int | None
) -> tuple[float, ...]:
    """A parameter's `least_scale`, `greatest_scale` and, for a probability, `scale_at_one`.

    A chance p to survive may rise to sqrt(p), which for a length is a factor of 2. Up to there, paths that are too long
    to have been sampled add no variance.
    """
    if scored < Scored.REFLECTIVITY:
        return 0.0 if scored == Scored.ABSLENGTH else 1 / _RARE_EVENT_GAIN, 2.0
    limits = [_surface_limits(scene.surfaces[owner], name, scored, node) for owner in owners]
    return 0.0, *np.min(limits, axis=0).tolist()


def _surface_limits(surface: Surface, name: str, scored: Scored, node: int | None) -> tuple[float, float]:
    """`greatest_scale` and `scale_at_one`."""
    tables = {key: surface.properties.tables.get(key) for key in ("REFLECTIVITY", "TRANSMITTANCE", "EFFICIENCY")}
    energies = np.concatenate([table.energies for table in tables.values() if table])
    has_index = "REALRINDEX" in surface.properties.tables  # from which the reflectivity then follows
    reflected, passed, efficiency = (
        table.at(energies) if table else np.full(len(energies), float(key == "REFLECTIVITY" and not has_index))
        for key, table in tables.items()
    )
    if passed.min() < 0:
        raise InputError(f"{name}: the TRANSMITTANCE of {surface.name!r} is negative in places. Set it to 0 there.")
    own = part_of(surface.properties.tables[scored.name], node).at(energies)
    acts, survival = own > 0, reflected + passed

    def scale_for(rise: Floats) -> float:
        return float(np.min(1 + rise[acts] / own[acts], initial=_NO_LIMIT))

    if scored == Scored.EFFICIENCY:
        return (scale_for(1 - efficiency),) * 2
    if (acts & (survival >= 1 - 1e-9) & ((passed > 0) | (efficiency > 0))).any():
        raise InputError(
            f"{name}: REFLECTIVITY and TRANSMITTANCE of {surface.name!r} add up to 1 or more, so no photon is absorbed "
            "there and the paths do not tell what a change would do. Start from a lower value."
        )
    sharing = 2 if reflected.any() and passed.any() else 1  # both may rise at once
    return min(scale_for((np.sqrt(survival) - survival) / sharing), _RARE_EVENT_GAIN), scale_for(1 - survival)
