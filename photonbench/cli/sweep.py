"""`photonbench sweep`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from photonbench.cli.options import RunOptions, Without, count_option, parse_count, split_list
from photonbench.errors import InputError

_TIMING = "Timing"
_SHARED_WITH_SUITES = ("precision", "deterministic", "seed", "first_id", "max_steps", "threads", "batch")


def _option(help: str, metavar: str) -> Any:
    return typer.Option(metavar=metavar, help=help, rich_help_panel=_TIMING)


def sweep(
    options: Annotated[RunOptions, Without("save")],
    scenes: Annotated[
        list[str] | None, typer.Argument(metavar="SCENE...", help="Bundled scenes' names, GDML files or study files.")
    ] = None,
    backends: Annotated[
        str | None, _option("Such as gpu,cpu:single:4,geant4:all; by default all at hand.", "A,B,...")
    ] = None,
    counts: Annotated[str | None, _option("Such as 1e3,1e4; by default 100 to 1e8, as time allows.", "N,N,...")] = None,
    warmups: Annotated[int | None, count_option("Rounds that do not count; 1 by default.", _TIMING)] = None,
    repeats: Annotated[int | None, count_option("Timed rounds; 5 by default.", _TIMING)] = None,
    budget: Annotated[
        float | None, _option("For a backend in a scene: 5 to 12, or 60 with --counts.", "SECONDS")
    ] = None,
    check: Annotated[str | None, _option("First check the answers against a backend, auto or none.", "NAME")] = None,
    suite: Annotated[Path | None, _option("Scenes and options from a TOML file; flags override it.", "FILE")] = None,
    external: Annotated[Path | None, _option("Also draw timings from elsewhere, from a CSV file.", "FILE")] = None,
) -> None:
    """Time backends against the number of photons, and plot it."""
    from photonbench.report.sweep_files import write_sweep_files
    from photonbench.report.sweep_tables import sweep_text
    from photonbench.results.folder import new_folder_name
    from photonbench.simulation.ranks import launched_ranks
    from photonbench.timing.plan import make_plan
    from photonbench.timing.sweeps import run_plan

    ranks = launched_ranks()
    plan = make_plan(
        scenes or (),
        options.chosen_source(),
        suite=suite,
        settings=options.settings or (),
        sensors=options.sensor or (),
        ranks=ranks,
        backends=_list_or_one(backends, options, "backend"),
        counts=_list_or_one(counts and [parse_count(text) for text in split_list(counts)], options, "count"),
        warmups=warmups,
        repeats=repeats,
        budget=budget,
        check=check,
        **{name: getattr(options, name) for name in _SHARED_WITH_SUITES if name in options.given},
    )
    out = options.out or ranks.broadcast(new_folder_name(suite.stem if suite else plan.cases[0].name, "sweep"))
    try:
        result = run_plan(plan, ranks, external, out, options.overwrite, write_sweep_files)
    except (KeyboardInterrupt, SystemExit):  # Ctrl-C, or a batch system's SIGTERM
        print(f"Stopped. Finished samples are kept: to go on, repeat the command with --out {out}", file=sys.stderr)
        raise
    if ranks.is_first:
        print(f"Samples and plots are in {out}\n\n{sweep_text(result)}")
    if not result.passed:
        raise typer.Exit(1)


def _list_or_one(listed: Any, options: RunOptions, single: str) -> Any:
    """`--backend` and `--count` mean a list of one."""
    if single not in options.given:
        return listed
    if listed is not None:
        raise InputError(f"--{single} and --{single}s exclude each other.")
    return [getattr(options, single)]
