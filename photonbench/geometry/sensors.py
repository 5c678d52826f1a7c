"""Which placements are sensors, and their ids."""

from dataclasses import dataclass

import numpy as np

from photonbench.arrays import Floats, Ints
from photonbench.errors import InputError
from photonbench.geometry.instances import Numbering, number_paths
from photonbench.geometry.layout import layout_of
from photonbench.photons.rows import MAX_SENSORS
from photonbench.scene.scene import Scene

NO_RULE = -1.0
DETECT_ALL = 2.0  # above every random number, and unlike an efficiency of 1 it draws none


@dataclass(frozen=True, eq=False)
class Sensors:
    """Those that a surface makes come first; those that only a rule makes follow them.

    A hit on a border surface belongs to the placement entered, and one on a skin to the placement that wears it.
    """

    by_surface: Numbering
    by_rule: Numbering
    rule_efficiency: Floats  # by placement: a chance, NO_RULE or DETECT_ALL

    @property
    def count(self) -> int:
        return self.by_surface.count + self.by_rule.count

    def ids(self, paths: Ints, last: Ints) -> Ints:
        """The sensor ids of paths (N, depth), which are padded with -1 and end in the placements `last`."""
        sums = [np.where(paths >= 0, group.offsets[paths], 0).sum(axis=1) for group in (self.by_surface, self.by_rule)]
        return np.select(
            [self.by_surface.chosen[last], self.by_rule.chosen[last]], [sums[0], sums[1] + self.by_surface.count], -1
        )


def sensors_of(scene: Scene) -> Sensors:
    layout = layout_of(scene.world)
    detecting = scene.counted_surfaces | {name for name, surface in scene.surfaces.items() if surface.can_detect}
    chosen = np.array([scene.skins.get(volume.name) in detecting for volume in layout.volumes])[layout.volume_of]
    if entered := {second for (_, second), surface in scene.borders.items() if surface in detecting}:
        chosen |= np.array([placement.key in entered for placement in layout.placements])
    efficiency = np.full(len(chosen), NO_RULE)
    for rule in scene.sensor_rules:
        efficiency[layout.matching(rule.glob)] = DETECT_ALL if rule.efficiency is None else rule.efficiency
    sensors = Sensors(number_paths(layout, chosen), number_paths(layout, (efficiency >= 0) & ~chosen), efficiency)
    if sensors.count > MAX_SENSORS:
        raise InputError(
            f"{scene.name} has {sensors.count:,} sensors, and a hit can name only {MAX_SENSORS:,}. "
            "Make a volume that holds several of them the sensor."
        )
    return sensors
