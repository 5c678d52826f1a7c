"""`photonbench explain`."""

from typing import Annotated

from photonbench.cli.options import RunOptions, SceneArgument, Without, count_option
from photonbench.cli.validate import BackendsOption


def explain(
    scene: SceneArgument,
    options: Annotated[RunOptions, Without("backend", "save", "out", "overwrite")],
    photon: Annotated[int, count_option("The photon's id.", metavar="ID")] = 0,
    backends: BackendsOption = None,
) -> None:
    """Fly one photon on two backends, and show its steps side by side and where they part."""
    from photonbench.report.explanation_tables import explanation_text
    from photonbench.validation.explain import explain_job, job_reaching

    loaded = options.load_scene(scene)
    job = job_reaching(
        photon, loaded, options.chosen_source(), options.job(loaded), is_counted=options.count is not None
    )
    print(explanation_text(explain_job(loaded, job, backends, options.engine_settings())))
