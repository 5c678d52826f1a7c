"""What sources ask of the geometry."""

from photonbench.scene.structure import Volume


class Locator:
    def __init__(self, world: Volume) -> None:
        self._world = world
