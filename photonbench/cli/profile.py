"""`photonbench profile`."""

from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import asdict, replace
from typing import Annotated

from photonbench.cli.options import AlsoOutOption, RunOptions, SceneArgument, Unused


def profile(
    scene: SceneArgument,
    options: Annotated[RunOptions, Unused("save")],
    out: AlsoOutOption = None,
) -> None:
    """Show where the time goes, by kernel and copy, and where the steps go, by volume and process."""
    from photonbench.report.markdown import write_markdown
    from photonbench.report.profile_tables import profile_text
    from photonbench.results.folder import output_folder
    from photonbench.results.machine import machine_record
    from photonbench.results.records import write_record
    from photonbench.simulation.engine import runnable
    from photonbench.simulation.ranks import ONE_PROCESS
    from photonbench.timing.nsight import kernel_figures
    from photonbench.timing.plan import make_plan
    from photonbench.timing.profiles import profile_plan

    backend = runnable(options.backend).name
    plan = make_plan(
        [options.load_scene(scene)],
        options.chosen_source(),
        ranks=ONE_PROCESS,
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
            write_markdown(folder, summary)
            write_record(folder, "profile", {**asdict(result), "machine": machine_record()})
    print(summary)


def _given_flags(options: RunOptions) -> Iterator[str]:
    """The user's options once more, for the `run` that Nsight Compute watches."""
    for name in sorted(options.given - {"backend", "count", "overwrite", "save"}):
        flag, value = "--set" if name == "settings" else f"--{name.replace('_', '-')}", getattr(options, name)
        for each in value if isinstance(value, list | tuple) else [value]:
            yield flag if each is True else f"{flag}={each}"
