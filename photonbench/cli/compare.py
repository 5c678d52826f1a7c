"""`photonbench compare`."""

from pathlib import Path
from typing import Annotated

import typer

from photonbench.cli.options import AlsoOutOption, OverwriteOption


def compare(
    baseline: Annotated[Path, typer.Argument(metavar="BASELINE_DIR", help="The folder of an earlier sweep.")],
    current: Annotated[Path, typer.Argument(metavar="CURRENT_DIR", help="The folder of the sweep to judge.")],
    tolerance: Annotated[
        float | None,
        typer.Option(metavar="SHARE", help="The slowdown to accept; by default 0.1 on a GPU and 0.35 on the host."),
    ] = None,
    out: AlsoOutOption = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Hold a sweep against its baseline, as Markdown. Fails on a real slowdown, or if the physics moved."""
    from photonbench.report.comparison_tables import comparison_text
    from photonbench.report.markdown import write_markdown
    from photonbench.results.folder import output_folder
    from photonbench.timing import comparison

    result = comparison.compare(baseline, current, tolerance=tolerance)
    summary = comparison_text(result)
    if out is not None:
        with output_folder(out, overwrite=overwrite) as folder:
            write_markdown(folder, summary)
            result.write(folder)
    print(summary)
    if not result.passed:
        raise typer.Exit(1)
