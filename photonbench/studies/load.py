"""A scene from whatever names one."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from photonbench.errors import InputError, suggestion
from photonbench.gdml.read import read_gdml
from photonbench.scene.edits import naming, set_value
from photonbench.scene.scene import Scene
from photonbench.studies.editing import Changes, texts, with_optics
from photonbench.studies.file import Study, read_study

_PACKAGE = Path(__file__).parents[1]
BUNDLED = _PACKAGE / "geometries" if (_PACKAGE / "geometries").is_dir() else _PACKAGE.parent / "geometries"


def bundled_scenes() -> list[str]:
    return sorted(path.stem for path in BUNDLED.glob("*.toml"))


def load_scene(
    scene: str | os.PathLike[str] | Scene,
    *,
    settings: Iterable[str] | Mapping[str, Any] = (),
    sensors: Iterable[str] = (),
    detection: str = "geant4",
) -> Scene:
    """A bundled scene by its name, a GDML file or a study file.

    `settings` are "OWNER.PROPERTY=VALUE" texts, or a mapping from "OWNER.PROPERTY" to values. `sensors` and
    `detection` are as in `edit`.
    """
    loaded = scene if isinstance(scene, Scene) else _read(_find(scene, Path()))
    for target, value in (
        settings.items() if isinstance(settings, Mapping) else map(_split, texts("settings", settings))
    ):
        loaded = set_value(loaded, target, value)
    return with_optics(loaded, sensors=sensors, detection=detection)


def edit(
    scene: str | os.PathLike[str] | Scene,
    *,
    materials: Changes | None = None,
    surfaces: Changes | None = None,
    sensors: str | Iterable[str] = (),
    detection: str = "geant4",
) -> Scene:
    """The scene with other optics; the one given stays as it is.

    `materials` and `surfaces` map names or globs to properties. A surface also takes `model`, `finish`, `type`,
    `sigma_alpha` or `polish`, and `skin` or `border`, with which a new name makes a new surface. `sensors` are
    GLOB or GLOB=QE. With `detection="opticks"` a surface detects its EFFICIENCY and absorbs the rest.
    """
    return with_optics(load_scene(scene), materials, surfaces, sensors, detection)


def _find(name: str | os.PathLike[str], folder: Path) -> Path:
    if not isinstance(name, str | os.PathLike):
        raise InputError(f"A scene is a name, a path or a Scene, not {type(name).__name__}.")
    bundled = bundled_scenes()
    if name in bundled:
        return BUNDLED / f"{name}.toml"
    path = folder / os.path.expanduser(name)  # noqa: PTH111 (these two never raise, unlike Path's)
    if os.path.isfile(path):  # noqa: PTH113
        return path
    hint = suggestion(str(name), bundled)
    raise InputError(f"{str(path)!r} is neither a file nor one of the bundled scenes ({', '.join(bundled)}).{hint}")


def _read(path: Path) -> Scene:
    studies: dict[Path, Study] = {}
    while path.suffix.lower() == ".toml":
        if path.resolve() in studies:
            raise InputError(f"{path} starts from itself. Name a GDML file or another scene in it.")
        study = studies[path.resolve()] = read_study(path)
        with naming(str(path)):
            path = _find(study.base, path.parent)
    scene = read_gdml(path)
    for study in reversed(studies.values()):
        scene = study.applied_to(scene)
    return scene


def _split(setting: str) -> tuple[str, str]:
    target, has_value, value = setting.rpartition("=")
    if not has_value:
        raise InputError(f"--set {setting!r} has no value. Write OWNER.PROPERTY=VALUE, such as water.ABSLENGTH=130.")
    return target, value
