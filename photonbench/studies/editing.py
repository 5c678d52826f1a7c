"""A scene's optics changed by tables of keys, which have the same form in a study file and in Python."""

import reprlib
from collections.abc import Iterable, Mapping
from typing import Any

from photonbench.errors import InputError
from photonbench.scene.attachments import add_border, add_sensor, add_skin
from photonbench.scene.edits import add_surface, detect_as_opticks, naming, owners_matching, set_values
from photonbench.scene.scene import Scene

Changes = Mapping[str, Mapping[str, Any]]  # from an owner's name or glob to its keys and values


def with_optics(
    scene: Scene,
    materials: Changes | None = None,
    surfaces: Changes | None = None,
    sensors: str | Iterable[str] = (),
    detection: str = "geant4",
) -> Scene:
    for glob, values in _owners("materials", materials).items():
        scene = set_values(scene, "material", glob, values)
    for glob, values in _owners("surfaces", surfaces).items():
        scene = _edit_surface(scene, glob, values)
    for rule in texts("sensors", sensors):
        scene = add_sensor(scene, rule)
    if str(detection).lower() not in ("geant4", "opticks"):
        raise InputError(f'The detection rule is "geant4" or "opticks", not {detection!r}.')
    return detect_as_opticks(scene) if detection.lower() == "opticks" else scene


def texts(key: str, value: Any) -> list[str]:
    """One text or several."""
    items = list(value) if isinstance(value, Iterable) and not isinstance(value, str | Mapping) else [value]
    if not all(isinstance(item, str) for item in items):
        raise InputError(f"`{key}` must be a text or a list of texts, but it is {reprlib.repr(value)}.")
    return items


def _owners(key: str, changes: Any) -> Changes:
    if changes is None:
        return {}
    if not isinstance(changes, Mapping) or not all(isinstance(values, Mapping) for values in changes.values()):
        raise InputError(f"`{key}` must hold one table of keys for each name, as in [{key}.NAME].")
    return changes


def _edit_surface(scene: Scene, glob: str, given: Mapping[str, Any]) -> Scene:
    places = {key.lower(): value for key, value in given.items() if key.lower() in ("skin", "border")}
    values = {key: value for key, value in given.items() if key.lower() not in places}
    if places and not owners_matching(scene, "surface", glob):
        scene = add_surface(scene, glob)
        if str(values.get("model")).lower() == "glisur":
            values = {"polish": 1.0} | values
    try:
        scene = set_values(scene, "surface", glob, values)
    except InputError as error:
        is_new = not owners_matching(scene, "surface", glob)
        raise InputError(f"{error}{' A new surface needs a `skin` or a `border`.' * is_new}") from None
    name, *more = owners_matching(scene, "surface", glob)
    with naming(f"Surface {glob!r}"):
        if places and more:
            raise InputError(f"it matches {name!r} and {more[0]!r}, and a place can have only one. Give the full name.")
        for volumes in texts("skin", places.get("skin", ())):
            scene = add_skin(scene, name, volumes)
        for left, entered in _pairs(places.get("border", ())):
            scene = add_border(scene, name, left, entered)
    return scene


def _pairs(border: Any) -> list[list[str]]:
    several = isinstance(border, list | tuple) and not any(isinstance(item, str) for item in border)
    pairs = [texts("border", pair) for pair in (border if several else [border])]
    if any(len(pair) != 2 for pair in pairs):
        raise InputError('`border` must be ["volume left", "volume entered"], or a list of such pairs.')
    return pairs
