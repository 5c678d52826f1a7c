"""`photonbench validate` from Python."""

import os
from collections.abc import Callable
from functools import partial
from typing import Any

from photonbench.backends.base import Precision
from photonbench.report.markdown import write_markdown
from photonbench.report.validation_plots import save_validation_plots
from photonbench.report.validation_tables import validation_text
from photonbench.results.folder import output_folder
from photonbench.simulation.arguments import SceneLike, checked_job, checked_settings
from photonbench.studies.load import load_scene
from photonbench.validation.outcome import Validation, write_validation
from photonbench.validation.pairs import BackendPair
from photonbench.validation.saved import ResultLike
from photonbench.validation.validate import validate_job, validate_saved


def validate(
    scene: SceneLike,
    source: Any = None,
    *,
    backends: BackendPair = None,
    independent: bool = False,
    count: float | None = None,
    precision: Precision = "double",
    deterministic: bool = False,
    seed: int = 0,
    first_id: int = 0,
    max_steps: int = 1000,
    threads: int | None = None,
    batch: int | None = None,
    out: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
) -> Validation:
    """Fly the same photons on two backends, by default the fastest and the most trusted at hand.

    They draw the same random numbers and are compared photon by photon. With `independent` they draw unrelated ones,
    Geant4 from its own engine, and are compared statistically. `out` becomes the folder that the command writes.
    """
    loaded = load_scene(scene)
    job = checked_job(loaded, source, count=count, seed=seed, first_id=first_id, max_steps=max_steps, batch=batch)
    settings = checked_settings(precision, deterministic, threads)
    return saved_in(out, overwrite, partial(validate_job, loaded, job, backends, settings, independent))


def validate_results(
    first: ResultLike, second: ResultLike, *, out: str | os.PathLike[str] | None = None, overwrite: bool = False
) -> Validation:
    """Compare two finished runs statistically. Each is a Result, its folder, or a folder of Opticks's arrays."""
    return saved_in(out, overwrite, partial(validate_saved, first, second))


def saved_in(out: str | os.PathLike[str] | None, overwrite: bool, work: Callable[[], Validation]) -> Validation:
    """The folder is taken before the work, so that a bad one costs no time."""
    if out is None:
        return work()
    with output_folder(out, overwrite=overwrite) as folder:
        validation = work()
        write_markdown(folder, validation_text(validation))
        save_validation_plots(validation, folder)
        write_validation(folder, validation)
    return validation
