"""Where points are and which boundary rays meet next, for many at once, in NumPy and float64."""

from photonbench.geometry.navigation.navigator import Boundaries, Navigator, is_one_level, last_placements
from photonbench.geometry.navigation.solids import Probe

__all__ = ["Boundaries", "Navigator", "Probe", "is_one_level", "last_placements"]
