"""`photonbench profile`."""

from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated

import typer

from photonbench.cli.options import RunOptions, SceneArgument, Without


def profile(
    scene: SceneArgument,
    options: Annotated[RunOptions, Without("save")],
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also save the profile in this folder.", rich_help_panel="Output")
    ] = None,
) -> None:
    """Show where the time goes, by kernel and copy, and where the steps go, by volume and process."""
    from photonbench.report.profile_tables import profile_text
    from photonbench.results.folder import output_folder
    from photonbench.results.machine import machine_record
    from photonbench.results.records import write_record
    from photonbench.simulation.ranks import Ranks
    from photonbench.timing.contenders import runnable
    from photonbench.timing.nsight import kernel_figures
    from photonbench.timing.plan import make_plan
    from photonbench.timing.profiles import profile_plan

    backend = runnable(options.backend)
    plan = make_plan(
        [options.load_scene(scene)],
        options.chosen_source(),
        ranks=Ranks(),
        backends=[backend],
        counts=options.count,
        precision=options.engine_settings().precision,
        **{
            name: getattr(options, name)
            for name in ("threads", "deterministic", "seed", "first_id", "max_steps", "batch")
        },
    )
    with output_folder(out, overwrite=options.overwrite) if out else nullcontext() as folder:
        result = profile_plan(plan)
        if backend == "gpu":
            own = ["--backend=gpu", f"--count={result.photons}", "--save=none", "--", scene]
            result = replace(result, kernel=kernel_figures([*_given_flags(options), *own]))
        summary = profile_text(result)
        if folder:
            (folder / "summary.md").write_text(summary + "\n", encoding="utf-8")
            write_record(folder, "profile", {**asdict(result), "machine": machine_record()})
    print(summary)


def _given_flags(options: RunOptions) -> Iterator[str]:
    """The user's options once more, for the `run` that Nsight Compute watches."""
    for name in sorted(options.given - {"backend", "count", "overwrite"}):
        flag, value = "--set" if name == "settings" else f"--{name.replace('_', '-')}", getattr(options, name)
        for each in value if isinstance(value, list | tuple) else [value]:
            yield flag if each is True else f"{flag}={each}"
