"""Which surfaces a scene uses, and how messages name the owners of properties."""

from photonbench.geometry.layout import layout_of
from photonbench.scene.optics import Material, Surface
from photonbench.scene.scene import Scene


def surfaces_in_use(scene: Scene) -> list[Surface]:
    """Those on a placed volume or between two placements, in the file's order. Only they are checked and tabulated."""
    layout = layout_of(scene.world)
    keys = {placement.key for placement in layout.placements} if scene.borders else set()
    names = {scene.skins.get(volume.name) for volume in layout.volumes}
    names |= {name for pair, name in scene.borders.items() if keys.issuperset(pair)}
    return [surface for name, surface in scene.surfaces.items() if name in names]


def describe(owner: Material | Surface) -> str:
    """The opening of a message about a material or a surface."""
    return f"{owner.where}: {kind_of(owner)} {owner.name!r}"


def kind_of(owner: Material | Surface) -> str:
    return "material" if isinstance(owner, Material) else "surface"
