"""`photonbench explain`."""

from dataclasses import asdict
from typing import Annotated

from photonbench.cli.options import AlsoOutOption, RunOptions, SceneArgument, Unused, count_option
from photonbench.cli.validate import BackendsOption


def explain(
    scene: SceneArgument,
    options: Annotated[RunOptions, Unused("save")],
    photon: Annotated[int, count_option("The photon's id.", metavar="ID")] = 0,
    backends: BackendsOption = None,
    out: AlsoOutOption = None,
) -> None:
    """Fly one photon on two backends, and show its steps side by side and where they part."""
    from photonbench.report.explanation_tables import explanation_text
    from photonbench.report.markdown import write_markdown
    from photonbench.results.folder import output_folder
    from photonbench.results.records import write_record
    from photonbench.validation.explain import explain_job, job_reaching

    loaded = options.load_scene(scene)
    job = job_reaching(
        photon, loaded, options.chosen_source(), options.job(loaded), is_counted=options.count is not None
    )
    explanation = explain_job(loaded, job, options.list_or_one(backends, "backend"), options.engine_settings())
    print(summary := explanation_text(explanation))
    if out is not None:
        with output_folder(out, overwrite=options.overwrite) as folder:
            write_markdown(folder, summary)
            write_record(folder, "explanation", asdict(explanation))
