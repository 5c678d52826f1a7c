"""`photonbench merge`."""

from pathlib import Path
from typing import Annotated

import typer

from photonbench.cli.map import show_map
from photonbench.cli.options import OutOption, OverwriteOption
from photonbench.cli.run import print_record


def merge(
    folders: Annotated[list[Path], typer.Argument(metavar="DIR...", help="The folders of runs, or those of maps.")],
    out: OutOption = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Add runs or maps from separate jobs."""
    from photonbench.results.folder import new_folder_name
    from photonbench.results.records import folder_kind

    if folder_kind(folders[0]) == "map":
        from photonbench.maps.merge import merge_maps

        out = out or new_folder_name("merged", "map")
        merge_maps(folders, out, overwrite=overwrite)
        show_map(out)
    else:
        from photonbench.results.merge import merge_runs

        out = out or new_folder_name("merged", "run")
        print_record(merge_runs(folders, out, overwrite=overwrite).summary, out)
