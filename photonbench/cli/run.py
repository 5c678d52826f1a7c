"""`photonbench run`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from photonbench.cli.options import RunOptions, SceneArgument, count_option, parse_numbers


def run(
    scene: SceneArgument,
    options: RunOptions,
    time_bins: Annotated[
        str | None,
        typer.Option(
            metavar="START,STOP,N", help="Histogram each sensor's hit times, in ns.", rich_help_panel="Output"
        ),
    ] = None,
    record_points: Annotated[int, count_option("Points that record.npy keeps of each photon.", "Output")] = 32,
) -> None:
    """Fly photons through a scene, and save the hits."""
    from photonbench.results.folder import new_folder_name
    from photonbench.results.records import read_record
    from photonbench.results.tallies import TimeBins
    from photonbench.simulation.engine import Engine
    from photonbench.simulation.ranks import launched_ranks
    from photonbench.simulation.runs import run_to_folder

    ranks = launched_ranks()
    bins = None if time_bins is None else TimeBins(*parse_numbers(time_bins, "--time-bins", "START,STOP,N"))
    loaded = options.load_scene(scene)
    job = options.job(loaded, record_points)
    out = options.out or ranks.broadcast(new_folder_name(loaded.name, "run"))
    with Engine(loaded, options.backend, ranks.place(options.engine_settings(), options.backend)) as engine:
        run_to_folder(engine, job, bins, out, options.overwrite, ranks)
    if ranks.is_first:
        print_record(read_record(out.expanduser(), "run"), out)


def print_record(record: Mapping[str, Any], out: Path) -> None:
    """What a run, a map or a merge of them did, in a few lines."""
    options, flown = record["options"], record["photons"] + record["branches"]
    branches = f" and {record['branches']:,} branches" if record["branches"] else ""
    ranks = f" on {len(record['ranks'])} ranks" if len(record.get("ranks", ())) > 1 else ""
    print(
        f"{record['scene']['name']}: {record['photons']:,} photons{branches}, {record['steps']:,} steps, "
        f"{record['seconds']['wall']:.3g} s ({options['backend']}{ranks}, {options['precision']} precision)"
    )
    for fate, count in record["fates"].items():
        print(f"  {fate:<9}{count:>{len(f'{flown:,}')},}  {count / max(flown, 1):7.2%}")
    print(f"Saved in {out}")
