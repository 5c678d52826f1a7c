"""A scene from whatever names one."""

import tomllib
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from photonbench.errors import InputError, suggestion
from photonbench.gdml.read import read_gdml
from photonbench.scene.scene import Scene, SensorRule, SourceTable

_PACKAGE = Path(__file__).parents[1]
BUNDLED = _PACKAGE / "geometries" if (_PACKAGE / "geometries").is_dir() else _PACKAGE.parent / "geometries"


def bundled_scenes() -> list[str]:
    return sorted(path.stem for path in BUNDLED.glob("*.toml"))


def load_scene(scene: str | Path | Scene, *, settings: Iterable[str] = (), sensors: Iterable[str] = ()) -> Scene:
    """A bundled scene by its name, a GDML file or a study file."""
    if not isinstance(scene, Scene):
        path = BUNDLED / f"{scene}.toml" if scene in bundled_scenes() else Path(scene)
        if not path.is_file():
            raise InputError(
                f"There is no file or bundled scene {str(scene)!r}.{suggestion(str(scene), bundled_scenes())}"
            )
        if path.suffix == ".toml":
            study = tomllib.loads(path.read_text())
            source = SourceTable(study["source"], path) if "source" in study else None
            scene = replace(read_gdml(path.parent / study["gdml"]), name=path.stem, source=source)
        else:
            scene = read_gdml(path)
    if list(settings):
        raise InputError("--set is not supported.")
    rules = [SensorRule(glob, float(qe) if qe else None) for glob, _, qe in (text.partition("=") for text in sensors)]
    return replace(scene, sensor_rules=(*scene.sensor_rules, *rules))
