"""`photonbench export`."""

from pathlib import Path
from typing import Annotated

import typer

from photonbench.errors import InputError


def export(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder of a run or of a map.")],
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A .h5 or .root file for a run; .root for a map.")],
    channels: Annotated[
        str | None, typer.Option(metavar="ORDER", help="Of a map: id, or the axes to sort sensors by, as -z,-y,-x.")
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace FILE.")] = False,
) -> None:
    """Write a run's hits as HDF5 or ROOT, or a map as LArSoft's photon library."""
    from photonbench.maps.larsoft import CHANNEL_CHOICES
    from photonbench.maps.library import load_map
    from photonbench.results.records import folder_kind
    from photonbench.results.result import load_result

    if folder_kind(folder) != "map":
        result = load_result(folder)
        if channels is not None:
            raise InputError(f"--channels is for maps, and {folder} holds a run. Leave it out.")
        result.export(file, overwrite=overwrite)
        print(f"Saved in {file}")
        return
    if channels is None:
        raise InputError(f"--channels is missing. {CHANNEL_CHOICES}")
    library = load_map(folder)
    library.export_larsoft(file, channels, overwrite=overwrite)
    print(f"Saved in {file}. Give LArSoft's PhotonVisibilityService these voxels, which are in cm:")
    print("  UseCryoBoundary: false")
    for axis, edges in zip("XYZ", library.edges, strict=True):
        print(f"  {axis}Min: {edges[0] / 10:.12g}  {axis}Max: {edges[-1] / 10:.12g}  N{axis}: {len(edges) - 1}")
