"""`photonbench sweep`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from photonbench.cli.options import RunOptions, Unused, count_option, parse_count
from photonbench.cli.run import resumable
from photonbench.words import split_list

_TIMING = "Timing"
_SHARED_WITH_SUITES = ("precision", "deterministic", "seed", "first_id", "max_steps", "threads", "batch")


def _option(help: str, metavar: str) -> Any:
    return typer.Option(metavar=metavar, help=help, rich_help_panel=_TIMING)


def sweep(
    options: Annotated[RunOptions, Unused("save")],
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
        detection=options.detection,
        ranks=ranks,
        backends=options.list_or_one(backends, "backend"),
        counts=options.list_or_one(counts and [parse_count(text, "--counts") for text in split_list(counts)], "count"),
        warmups=warmups,
        repeats=repeats,
        budget=budget,
        check=check,
        **{name: getattr(options, name) for name in _SHARED_WITH_SUITES if name in options.given},
    )
    out = options.out or ranks.broadcast(new_folder_name(suite.stem if suite else plan.cases[0].name, "sweep"))
    with resumable(out, ranks):
        result = run_plan(plan, ranks, external, out, options.overwrite, write_sweep_files)
    if ranks.is_first:
        print(f"Samples and plots are in {out}\n\n{sweep_text(result)}")
    if not result.passed:
        raise typer.Exit(1)
