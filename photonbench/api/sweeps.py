"""`photonbench sweep` from Python."""

import os
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from photonbench.report.sweep_files import write_sweep_files
from photonbench.simulation.arguments import SceneLike
from photonbench.simulation.ranks import ONE_PROCESS
from photonbench.timing.plan import make_plan
from photonbench.timing.result import Sweep
from photonbench.timing.sweeps import run_plan


def sweep(
    scene: SceneLike | Iterable[SceneLike] = (),
    source: Any = None,
    *,
    backends: Iterable[str] | None = None,
    counts: Iterable[float] | None = None,
    precision: str | None = None,
    threads: int | None = None,
    warmups: int | None = None,
    repeats: int | None = None,
    budget: float | None = None,
    check: str | None = None,
    deterministic: bool | None = None,
    seed: int | None = None,
    first_id: int | None = None,
    max_steps: int | None = None,
    batch: int | None = None,
    suite: str | os.PathLike[str] | None = None,
    external: str | os.PathLike[str] | None = None,
    out: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
) -> Sweep:
    """Time each backend at each count, in one scene or several.

    An argument left at None takes the suite's value or the command's default. `out` becomes the folder that the
    command writes, and the same call resumes it after an interruption.
    """
    plan = make_plan(
        [scene] if not isinstance(scene, Iterable) or isinstance(scene, str) else list(scene),
        source,
        suite=suite,
        ranks=ONE_PROCESS,
        backends=backends,
        counts=counts,
        precision=precision,
        threads=threads,
        warmups=warmups,
        repeats=repeats,
        budget=budget,
        check=check,
        deterministic=deterministic,
        seed=seed,
        first_id=first_id,
        max_steps=max_steps,
        batch=batch,
    )
    if out is not None:
        return run_plan(plan, ONE_PROCESS, external, out, overwrite, write_sweep_files)
    with tempfile.TemporaryDirectory() as scratch:
        return run_plan(plan, ONE_PROCESS, external, Path(scratch, "sweep"), overwrite=False)
