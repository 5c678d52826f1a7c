"""From a source, in whatever form the user has it, to the photons of a run."""

import tomllib
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from photonbench.errors import InputError
from photonbench.scene.scene import Scene
from photonbench.sources.base import Light
from photonbench.sources.generated import Request
from photonbench.sources.given import GivenLight
from photonbench.sources.keys import Keys
from photonbench.sources.lamps import lamp_light
from photonbench.sources.locator import Locator

Source = Any  # None for the scene's own, a mapping of keys, a path, a NumPy or CuPy array, or a DataFrame


def light_of(scene: Scene, source: Source, *, count: int | None = None, seed: int = 0, first_id: int = 0) -> Light:
    request = Request(Locator(scene.world), count, seed, first_id)
    if source is None and scene.source:
        return lamp_light(scene, Keys.of(scene.source.keys, str(scene.source.file), scene.source.file.parent), request)
    if isinstance(source, Mapping):
        if "photons" not in source:
            return lamp_light(scene, Keys.of(source, "The source", Path()), request)
        source = source["photons"]
    if isinstance(source, str | PathLike):
        path = Path(source)
        if path.suffix == ".toml":
            return lamp_light(scene, Keys.of(tomllib.loads(path.read_text()), str(path), path.parent), request)
        return GivenLight(np.asarray(np.load(path, mmap_mode="r")), str(path), request)
    if source is None:
        raise InputError(f"{scene.name} has no source of its own. Add --source-volume.")
    return GivenLight(source, "The array", request)
