"""A volume's core: a daughter that takes up much of it and that none of its many siblings comes near.

A vessel within an array of sensors is one. A point in it or on it needs no search among the siblings.
"""

import numpy as np

from photonbench.geometry.box_logic import Boxes, face_count, reach
from photonbench.geometry.layout import Layout

_FEWEST_DAUGHTERS = 32
_LEAST_SHARE = 0.1  # of the box around all daughters
_MOST_FACES = 64
_CLEARANCE = 1e-3  # of the largest coordinate: more than a photon's tolerance can grow to in single precision


def core_of(layout: Layout, volume: int) -> int | None:
    """Its placement."""
    daughters = layout.daughters(volume)
    if len(daughters) < _FEWEST_DAUGHTERS:
        return None
    low, high = layout.bounds[daughters.start : daughters.stop].transpose(1, 0, 2)
    sizes = (high - low).prod(axis=1)
    largest = int(sizes.argmax())
    core = daughters[largest]
    logic = layout.shapes[layout.volume_of[core]].logic
    around_all = (high.max(axis=0) - low.min(axis=0)).prod()
    if not sizes[largest] > _LEAST_SHARE * around_all or face_count(logic) > _MOST_FACES:
        return None
    rotation, clearance = layout.rotations[core], _CLEARANCE * np.abs([low, high]).max()
    centres = ((low + high) / 2 - layout.translations[core]) @ rotation
    is_near, _ = reach(logic, Boxes(centres, (high - low) / 2 + clearance, rotation.T))
    return None if np.delete(is_near, largest).any() else core
