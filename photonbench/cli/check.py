"""`photonbench check`."""

import math
import sys
from dataclasses import asdict, fields
from typing import Annotated

import typer

from photonbench.cli.options import RunOptions, SceneArgument, Without, parse_numbers
from photonbench.errors import InputError

_OF_RUNS = {field.name for field in fields(RunOptions)} - {"sensor", "settings", "out", "overwrite"}
_PANEL = "Pictures"


def check(
    scene: SceneArgument,
    options: Annotated[RunOptions, Without(*_OF_RUNS)],
    plane: Annotated[
        str | None,
        typer.Option(
            "--slice", metavar="AXIS=MM", help="Such as z=120; by default near the middle.", rich_help_panel=_PANEL
        ),
    ] = None,
    focus: Annotated[
        str | None, typer.Option(metavar="GLOB", help="Frame these volumes.", rich_help_panel=_PANEL)
    ] = None,
    view: Annotated[
        str, typer.Option(metavar="AZIMUTH,ELEVATION", help="The viewer's place, in degrees.", rich_help_panel=_PANEL)
    ] = "-55,24",
    pixels: Annotated[
        int, typer.Option(min=0, max=2000, help="Rays across the view; 0 draws no pictures.", rich_help_panel=_PANEL)
    ] = 900,
) -> None:
    """List what a scene holds and all that is wrong or suspicious in it, and draw it."""
    from photonbench.inspection.review import review, warnings_as_findings
    from photonbench.report.scene_tables import contents_text, finding_lines, verdict
    from photonbench.results.folder import new_folder_name, output_folder
    from photonbench.results.records import write_record

    azimuth, elevation = parse_numbers(view, "--view", "AZIMUTH,ELEVATION")
    chosen_plane = None if plane is None else _parse_plane(plane)
    with warnings_as_findings() as of_reading:
        loaded = options.load_scene(scene)
        reviewed = review(loaded)
    findings, navigator = of_reading + reviewed.findings, reviewed.navigator if pixels else None
    out = options.out or new_folder_name(loaded.name, "check")
    with output_folder(out, overwrite=options.overwrite) as folder:
        print(contents_text(loaded.name, reviewed.contents), end="\n\n", flush=True)
        sys.stderr.writelines(f"{line}\n" for line in finding_lines(findings))
        if navigator:
            from photonbench.report.scene_pictures import ScenePictures

            ScenePictures(loaded, navigator, focus).save(folder, (azimuth, elevation), chosen_plane, pixels)
        listed = [asdict(finding) for finding in findings]
        write_record(folder, "check", {"scene": loaded.name, "findings": listed, **asdict(reviewed.contents)})
    print(f"{verdict(findings)} Wrote {'view.png, slice.png and ' * bool(navigator)}check.json in {out}")
    severities = {finding.severity for finding in findings}
    if severities - {"warning"}:
        raise typer.Exit(2 if "error" in severities else 1)


def _parse_plane(text: str) -> tuple[int, float]:
    axis, _, level = text.partition("=")
    try:
        plane = ["x", "y", "z"].index(axis.strip().lower()), float(level)
        if math.isfinite(plane[1]):
            return plane
    except ValueError:
        pass
    raise InputError(f"--slice is {text!r}. Give an axis and a position in mm, such as z=120.")
