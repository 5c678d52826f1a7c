"""Where the header for users' Geant4 applications is."""

from pathlib import Path


def get_include() -> str:
    """The folder that holds `photonbench_steps.hh`, for a compiler's -I."""
    return str(Path(__file__).with_name("include"))
