"""`photonbench validate`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from photonbench.cli.options import RunOptions, Unused
from photonbench.errors import InputError

if TYPE_CHECKING:
    from photonbench.validation.outcome import Validation

BackendsOption = Annotated[
    str | None,
    typer.Option(
        metavar="A,B",
        help="By default --backend, against geant4 or else reference.",
        rich_help_panel="Engine",
    ),
]


def validate(
    scene: Annotated[
        str, typer.Argument(metavar="SCENE|DIR", help="A bundled scene's name, a GDML or study file; or a saved run.")
    ],
    options: Annotated[RunOptions, Unused("save")],
    other: Annotated[
        Path | None, typer.Argument(metavar="[DIR]", help="A second saved run. Either may be Opticks's arrays.")
    ] = None,
    backends: BackendsOption = None,
    independent: Annotated[
        bool,
        typer.Option(
            "--independent", help="Draw unrelated numbers, and compare statistically.", rich_help_panel="Engine"
        ),
    ] = False,
) -> None:
    """Check that two backends give the same photons, or that two saved runs agree. Exits with 1 if not."""
    from photonbench.api.validations import saved_in
    from photonbench.report.validation_tables import validation_text
    from photonbench.results.folder import new_folder_name

    if other is None:
        name, work = _of_scene(scene, options, backends, independent)
    else:
        name, work = _of_folders(Path(scene), other, options, backends)
    out = options.out or new_folder_name(name, "validation")
    validation = saved_in(out, options.overwrite, work)
    print(f"{validation_text(validation)}\nSaved in {out}")
    if not validation.passed:
        raise typer.Exit(1)


def _of_scene(
    scene: str, options: RunOptions, backends: str | None, independent: bool
) -> tuple[str, Callable[[], "Validation"]]:
    from photonbench.validation.validate import validate_job

    try:
        loaded = options.load_scene(scene)
    except InputError:
        if Path(scene).is_dir():
            raise InputError(f"{scene} is a folder. Name a second one to compare it with, or name a scene.") from None
        raise
    pair = options.list_or_one(backends, "backend")
    return loaded.name, partial(validate_job, loaded, options.job(loaded), pair, options.engine_settings(), independent)


def _of_folders(
    first: Path, second: Path, options: RunOptions, backends: str | None
) -> tuple[str, Callable[[], "Validation"]]:
    from photonbench.validation.validate import validate_saved

    if backends or options.given - {"out", "overwrite"}:
        raise InputError(
            "Saved runs are compared as they are. With two folders, give no option but --out and --overwrite."
        )
    return first.resolve().name, partial(validate_saved, first, second)
