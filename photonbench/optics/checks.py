"""What a simulation checks of the optics in use."""

from photonbench.errors import InputError, warn
from photonbench.optics.refusals import optics_errors
from photonbench.optics.suspicions import optics_warnings
from photonbench.scene.scene import Scene


def check_optics(scene: Scene) -> None:
    """Warn of all that is suspicious, then raise one InputError for all that cannot be simulated."""
    for message in optics_warnings(scene):
        warn(message)
    if errors := list(optics_errors(scene)):
        raise InputError("\n".join(errors))
