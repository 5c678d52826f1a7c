"""`photonbench run`."""

import shlex
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from photonbench.cli.options import RunOptions, SceneArgument, count_option, parse_numbers
from photonbench.words import counted

if TYPE_CHECKING:
    from photonbench.simulation.ranks import Ranks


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
    bins = None if time_bins is None else TimeBins.checked(parse_numbers(time_bins, "--time-bins", "START,STOP,N"))
    loaded = options.load_scene(scene)
    job = options.job(loaded, record_points)
    out = options.out or ranks.broadcast(new_folder_name(loaded.name, "run"))
    with Engine(loaded, options.backend, ranks.place(options.engine_settings(), options.backend)) as engine:
        run_to_folder(engine, job, bins, out, options.overwrite, ranks)
    if ranks.is_first:
        print_record(read_record(out, "run"), out)


@contextmanager
def resumable(out: Path, ranks: "Ranks") -> Iterator[None]:
    """Around work that keeps its finished parts: says how to go on after Ctrl-C or a batch system's SIGTERM."""
    try:
        yield
    except (KeyboardInterrupt, SystemExit):
        if ranks.is_first:
            typer.echo(f"Interrupted. To go on, repeat the command with --out {shlex.quote(str(out))}", err=True)
        raise


def print_record(record: Mapping[str, Any], out: Path) -> None:
    """What a run, a map or a merge of them did, in a few lines."""
    flown, parts = record["photons"] + record["branches"], record.get("parts", [record])
    backends, precisions = (
        " and ".join(dict.fromkeys(part["options"][name] for part in parts)) for name in ("backend", "precision")
    )
    branches = f" and {record['branches']:,} branches" if record["branches"] else ""
    ranks = f" on {len(record['ranks'])} ranks" if len(record.get("ranks", ())) > 1 else ""
    print(
        f"{record['scene']['name']}: {counted(record['photons'], 'photon')}{branches}, "
        f"{counted(record['steps'], 'step')}, "
        f"{record['seconds']['wall']:.3g} s ({backends}{ranks}, {precisions} precision)"
    )
    for fate, count in record["fates"].items():
        print(f"  {fate:<9}{count:>{len(f'{flown:,}')},}  {count / max(flown, 1):7.2%}")
    print(f"Saved in {out}")
