"""Which Geant4 is wanted, and where the user's one and its data sets lie."""

import os
import shutil
from pathlib import Path

VERSION = "11.4"
HOW_TO_GET = (
    f"Install it with `micromamba create -p ~/geant4 -c conda-forge 'geant4={VERSION}.*=noqt*'` and set "
    "GEANT4_PREFIX=~/geant4, or put the `geant4-config` of your own build on the PATH."
)


def named_prefix() -> Path | None:
    prefix = os.environ.get("GEANT4_PREFIX")
    return Path(prefix).expanduser() if prefix else None


def geant4_config() -> str | None:
    """The script `geant4-config`: under GEANT4_PREFIX if that is set, or else on the PATH."""
    prefix = named_prefix()
    return shutil.which("geant4-config", path=prefix / "bin" if prefix else None)


def data_set_folder(variable: str, name: str) -> Path | None:
    """Where an environment variable points, or else the newest data set of that name in a Geant4 installation."""
    if named := os.environ.get(variable):
        return Path(named)
    config = shutil.which("geant4-config")
    beside_config = Path(config).resolve().parents[1] if config else None
    prefixes = filter(None, [named_prefix(), beside_config, os.environ.get("CONDA_PREFIX")])
    folders = [folder for prefix in prefixes for folder in Path(prefix).glob("share/Geant4*/data")]
    if shared := os.environ.get("GEANT4_DATA_DIR"):
        folders.insert(0, Path(shared))
    return next((found for folder in folders for found in sorted(folder.glob(f"*{name}*"), reverse=True)), None)
