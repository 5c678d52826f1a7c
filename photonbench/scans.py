"""One scene at many values of its properties."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from itertools import product
from typing import TYPE_CHECKING, Any

from photonbench.backends.base import Precision
from photonbench.errors import InputError
from photonbench.results.result import Result
from photonbench.scene.scene import Scene
from photonbench.simulation.arguments import SceneLike
from photonbench.simulation.simulation import Simulation
from photonbench.studies.load import load_scene

if TYPE_CHECKING:
    import pandas as pd

MAX_POINTS = 100_000


def scan(
    scene: SceneLike,
    values: Mapping[str, Iterable[Any]],
    source: Any = None,
    *,
    count: float | None = None,
    measure: Callable[[Result], Mapping[str, Any]] | None = None,
    backend: str = "auto",
    precision: Precision = "double",
    deterministic: bool = False,
    seed: int = 0,
    first_id: int = 0,
    max_steps: int = 1000,
    threads: int | None = None,
    batch: int | None = None,
) -> "pd.DataFrame":
    """Fly the same photons at every combination of `values`, which maps "OWNER.PROPERTY" to what `--set` would take.

    A row has the values, `photons`, each fate's count, `steps`, and `efficiency` (hits for each photon) with its
    binomial `error`. `measure` adds columns from each point's result, which then holds its hits. All points share
    the sensors' numbers and the photons' ids, so differences between rows are more exact than their errors suggest.
    """
    import pandas as pd

    points = _points(values)
    scenes = _scenes(load_scene(scene), points)
    rows = []
    with Simulation(
        scenes[0],
        backend,
        precision=precision,
        deterministic=deterministic,
        seed=seed,
        max_steps=max_steps,
        threads=threads,
        batch=batch,
    ) as run:
        for point, edited in zip(points, scenes, strict=True):
            if edited is not run.scene:
                run.update(edited)
            result = run.propagate(source, count=count, first_id=first_id, save=("hit",) if measure else ())
            rows.append({**point, **_counts(result), **(measure(result) if measure else {})})
    return pd.DataFrame(rows)


def _points(values: Mapping[str, Iterable[Any]]) -> list[dict[str, Any]]:
    """The last property runs fastest."""
    example = '{"water.ABSLENGTH": [100, 200]}'
    if not isinstance(values, Mapping) or not values:
        raise InputError(f"A scan needs properties and their values, such as {example}.")
    axes = {}
    for target, axis in values.items():
        axes[target] = list(axis) if isinstance(axis, Iterable) and not isinstance(axis, str | Mapping) else []
        if not axes[target]:
            raise InputError(f"The scan of {target} needs a list of values, as in {example}.")
    if (total := math.prod(map(len, axes.values()))) > MAX_POINTS:
        raise InputError(f"The scan has {total:,} points; the limit is {MAX_POINTS:,}. Split it.")
    return [dict(zip(axes, point, strict=True)) for point in product(*axes.values())]


def _scenes(scene: Scene, points: Iterable[Mapping[str, Any]]) -> list[Scene]:
    """All before any flies, so that a bad value is found at once. What detects at one point is a sensor at all."""
    scenes = [load_scene(scene, settings=point) for point in points]
    detecting = {name for each in scenes for name, surface in each.surfaces.items() if surface.can_detect}
    counted = scene.counted_surfaces | detecting
    return [replace(each, counted_surfaces=counted) for each in scenes]


def _counts(result: Result) -> dict[str, float]:
    photons, fates = result.photons, result.fates
    hits, flown = fates["detected"], sum(fates.values())
    error = math.sqrt(hits * (1 - hits / flown)) / photons if photons else math.nan
    efficiency = hits / photons if photons else math.nan
    return {"photons": photons, **fates, "steps": result.summary["steps"], "efficiency": efficiency, "error": error}
