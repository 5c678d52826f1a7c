"""Changes to the materials and surfaces of a scene. Each returns a new scene that shares the old one's geometry."""

import reprlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Literal

from photonbench.errors import InputError, suggestion
from photonbench.scene.catalogue import PROPERTIES
from photonbench.scene.optics import Material, Properties, Surface, Table
from photonbench.scene.properties import CHOICES, choice
from photonbench.scene.quantities import angle, property_value, quantity
from photonbench.scene.scene import Scene
from photonbench.scene.structure import matches, plain_name, stripped
from photonbench.scene.units import TEMPERATURES

Owners = Literal["material", "surface"]

_SURFACE_KEYS = (*CHOICES, "value", "polish", "sigma_alpha")
_OTHER_REFLECTIONS = ("TRANSMITTANCE", "REALRINDEX", "IMAGINARYRINDEX")


@contextmanager
def naming(place: str) -> Iterator[None]:
    """Put a place before the message of any bad input."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def noted(scene: Scene, edit: str) -> Scene:
    return replace(scene, edits=(*scene.edits, edit))


def set_value(scene: Scene, target: str, value: Any) -> Scene:
    """`target` is OWNER.PROPERTY. "material:" or "surface:" before it settles a name that both kinds have."""
    owner, _, key = (part.strip() for part in target.rpartition("."))
    if not owner or not key:
        raise InputError(f"{target!r} must be OWNER.PROPERTY, such as water.ABSLENGTH.")
    kinds: list[Owners] = ["material", "surface"]
    for kind in kinds:
        if owner.startswith(f"{kind}:"):
            return set_values(scene, kind, owner.removeprefix(f"{kind}:"), {key: value})
    found = [kind for kind in kinds if owners_matching(scene, kind, owner)]
    if not found:
        raise _no_owner(owner, "material in use and no optical surface", [*scene.materials, *scene.surfaces])
    if len(found) > 1:
        raise InputError(f"{owner!r} names a material and a surface. Write material:{target} or surface:{target}.")
    return set_values(scene, found[0], owner, {key: value})


def set_values(scene: Scene, kind: Owners, glob: str, values: Mapping[str, Any]) -> Scene:
    """Add, change or, for None or "none", remove properties of all materials or surfaces that match."""
    names = owners_matching(scene, kind, glob)
    if not names:
        what = "material in use" if kind == "material" else "optical surface"
        raise _no_owner(glob, what, scene.materials if kind == "material" else scene.surfaces)
    materials, surfaces = dict(scene.materials), dict(scene.surfaces)
    for key, value in sorted(values.items(), key=lambda item: item[0].lower() != "model"):  # it says what `value` is
        with naming(f"{glob}.{key}"):
            for name in names:
                if kind == "material":
                    materials[name] = _edited_material(materials[name], key, value)
                else:
                    surfaces[name] = _edited_surface(surfaces[name], key, value)
        scene = noted(scene, f"{glob}.{key}={value if isinstance(value, str | float) else reprlib.repr(value)}")
    return replace(scene, materials=materials, surfaces=surfaces)


def owners_matching(scene: Scene, kind: Owners, glob: str) -> list[str]:
    names = scene.materials if kind == "material" else scene.surfaces
    if kind == "material" and stripped(glob) in names:
        return [stripped(glob)]
    return [glob] if glob in names else [name for name in names if matches(name, glob)]


def add_surface(scene: Scene, name: str) -> Scene:
    """A polished dielectric of the unified model, which is on nothing yet."""
    surface = Surface(name, "an edit", model="unified", value=0.0)
    return noted(replace(scene, surfaces={**scene.surfaces, name: surface}), f"new surface {name}")


def detect_as_opticks(scene: Scene) -> Scene:
    """A surface with an EFFICIENCY detects that share of all that reaches it, and absorbs the rest."""
    surfaces = dict(scene.surfaces)
    for name, surface in scene.surfaces.items():
        if surface.can_detect:
            tables = {key: table for key, table in surface.properties.tables.items() if key not in _OTHER_REFLECTIONS}
            energies = tables["EFFICIENCY"].energies
            properties = Properties(tables | {"REFLECTIVITY": Table(energies, 0 * energies)})
            # A metal acts whatever the materials are; a bare dielectric needs two different indices.
            surfaces[name] = Surface(name, surface.where, "unified", "polished", "dielectric_metal", 0.0, properties)
    return noted(replace(scene, surfaces=surfaces), "detection as in Opticks")


def _no_owner(glob: str, what: str, known: Iterable[str]) -> InputError:
    names = list(dict.fromkeys(map(plain_name, known)))
    listed = f" There are {', '.join(names[:12])}{', ...' * (len(names) > 12)}." if names else ""
    return InputError(f"{glob!r} matches no {what}.{suggestion(glob, names) or listed}")


def _edited_material(material: Material, key: str, value: Any) -> Material:
    if key.lower() != "temperature":
        return replace(material, properties=_edited_properties(material.properties, key, value, ["temperature"]))
    if (temperature := quantity(value, TEMPERATURES)) <= 0:
        raise InputError("it must be above 0 K.")
    return replace(material, temperature=temperature)


def _edited_surface(surface: Surface, key: str, value: Any) -> Surface:
    attribute = key.lower().replace("-", "_").replace("sigmaalpha", "sigma_alpha")
    if attribute not in _SURFACE_KEYS:
        return replace(surface, properties=_edited_properties(surface.properties, key, value, _SURFACE_KEYS))
    if attribute in CHOICES:
        chosen: dict[str, Any] = {attribute: choice(attribute, str(value))}
        return replace(surface, **chosen)
    fitting = "polish" if surface.model == "glisur" else "sigma_alpha"
    if attribute not in (fitting, "value"):
        raise InputError(
            f"the model of {surface.name!r} is {surface.model}, which takes {fitting}. Set the model first."
        )
    number = angle(value) if attribute == "sigma_alpha" else quantity(value, {})
    if number < 0 or (fitting == "polish" and number > 1):
        raise InputError("it must be from 0 to 1." if fitting == "polish" else "it cannot be negative.")
    return replace(surface, value=number)


def _edited_properties(properties: Properties, key: str, value: Any, others: Iterable[str]) -> Properties:
    """A table that is there keeps its place in the order, as it would in the file."""
    tables, constants = dict(properties.tables), dict(properties.constants)
    name = key if key in tables or key in constants else key.upper()
    removing = value is None or (isinstance(value, str) and value.strip().lower() == "none")
    if name not in PROPERTIES and not (removing and name in tables | constants):
        raise InputError(f"there is no such property.{suggestion(key, [*PROPERTIES, *others])}")
    new = None if removing else property_value(value, PROPERTIES[name], tables.get(name))
    if isinstance(new, Table):
        tables[name] = new
    else:
        tables.pop(name, None)
    if isinstance(new, float):
        constants[name] = new
    else:
        constants.pop(name, None)
    return Properties(tables, constants)
