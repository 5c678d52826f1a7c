"""`photonbench run`."""

from dataclasses import replace
from typing import Annotated

import typer

from photonbench.cli.options import RunOptions, SceneArgument, count_option, parse_numbers


def run(
    scene: SceneArgument,
    options: RunOptions,
    time_bins: Annotated[
        str | None,
        typer.Option(
            metavar="START,STOP,N", help="A histogram of hit times in ns for each sensor.", rich_help_panel="Output"
        ),
    ] = None,
    record_points: Annotated[int, count_option("Points that record.npy keeps of each photon.", "Output")] = 32,
) -> None:
    """Fly photons through a scene, and save the hits."""
    from photonbench.results.folder import new_folder_name
    from photonbench.results.tallies import TimeBins
    from photonbench.simulation.engine import Engine
    from photonbench.simulation.runs import run_to_folder

    bins = None if time_bins is None else TimeBins(*parse_numbers(time_bins, "--time-bins", "START,STOP,N"))
    loaded = options.load_scene(scene)
    job = replace(options.job(loaded), record_points=record_points)
    out = options.out or new_folder_name(loaded.name, "run")
    with Engine(loaded, options.backend, options.engine_settings()) as engine:
        result = run_to_folder(engine, job, bins, out, options.overwrite)
    print(result, out)
