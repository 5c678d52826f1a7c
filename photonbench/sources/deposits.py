"""Point deposits at the ends of steps, as GATE writes them.

A step that leaves a scintillator ends on its face, and rounding may put that point on either side.
"""

import numpy as np

from photonbench.arrays import Array, Bools
from photonbench.sources.media import scintillating, step_media
from photonbench.sources.request import Request
from photonbench.sources.sampling.steps import CountingTask

_INSET = 1e-3  # mm: above the rounding of a float32 position within 5 m of the origin


def move_into_scintillators(steps: Array, request: Request) -> None:
    """Moves a point by _INSET along each axis on which only one side of it scintillates."""
    media, points = (
        step_media(request.scene),
        steps.view(np.float64).copy().view(steps.dtype),
    )  # a backend may keep its steps
    is_scintillator = np.append(scintillating(media), False)  # the last is for -1, outside the world

    def scintillates(shift: Array) -> Bools:
        """Counting photons, of no kind, is the backend's fast way to find materials."""
        task = CountingTask(media, points, None, 1, 0, (False, False), 0, 0, tuple(shift))
        return is_scintillator[request.count_photons(task)["material"]]

    for shift in _INSET * np.eye(3):
        above, below = scintillates(shift), scintillates(-shift)
        moved = np.flatnonzero(above != below)
        for end in ("start", "end"):
            steps[end][moved] += np.where(above[moved, None], shift, -shift)
