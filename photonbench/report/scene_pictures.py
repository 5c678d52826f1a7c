"""The two pictures of `check`: a cutaway view and a slice, with one colour for each material."""

from collections.abc import Iterable
from itertools import cycle
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator
from scipy.ndimage import binary_dilation

from photonbench.arrays import Floats, Ints
from photonbench.geometry.navigation import Navigator
from photonbench.inspection.contents import coated_placements, sensor_placements, transparent_placements
from photonbench.inspection.cutaway import Paints, View, cutaway_of
from photonbench.inspection.section import PLANE_AXES, Section, richest_plane, section_of
from photonbench.inspection.tracing import frame_around, frame_of
from photonbench.report.style import GREY, new_figure, plain, save
from photonbench.scene.scene import Scene
from photonbench.scene.structure import plain_name

_SENSOR = "#F29E0C"
_GAS = ("#DCEBF5", "#E2F1E7", "#ECE6F5")
_CLEAR = ("#62AEE8", "#4CC7AE", "#A9D8F0", "#A795E2", "#93CC7C", "#E5A1C8", "#6F8BDD", "#C3DF86")
_OPAQUE = ("#9AA0A8", "#B59A82", "#6F7F8F", "#8FA382", "#A98290", "#C4BBA4", "#7A6F68", "#8B8BB0")
_GAS_BELOW = 1.01  # refractive index
_LEGEND_ENTRIES = 24


class ScenePictures:
    def __init__(self, scene: Scene, navigator: Navigator, focus: str | None = None) -> None:
        self._scene, self._navigator, self._layout = scene, navigator, navigator.layout
        self._clear, self._sensors = transparent_placements(scene), sensor_placements(scene)
        focused = None if focus is None else frame_around(self._layout, self._layout.matching(focus))
        self._frame = frame_of(self._layout, self._clear) if focused is None else focused
        self._palette = _palette(scene)
        by_volume = np.array([to_rgb(self._palette[volume.material]) for volume in self._layout.volumes])
        self._colours = by_volume[self._layout.volume_of]

    def save(self, folder: Path, angles: tuple[float, float], plane: tuple[int, float] | None, pixels: int) -> None:
        save(self.cutaway(angles, pixels), folder / "view", ["png"])
        save(self.section(plane, pixels * 3 // 2), folder / "slice", ["png"])

    def cutaway(self, angles: tuple[float, float], pixels: int) -> Figure:
        colours = np.where(self._sensors[:, None], to_rgb(_SENSOR), self._colours)
        paints = Paints(colours, self._clear, self._sensors, coated_placements(self._scene))
        view = cutaway_of(self._navigator, paints, self._frame, angles, pixels)
        figure = new_figure(8, 6.2)
        ax = figure.add_subplot(title=f"{plain(self._scene.name)}, with the near quarter cut away")
        ax.imshow(view.image, origin="lower", interpolation="lanczos")
        ax.set_axis_off()
        _draw_axes(ax, view)
        self._legend(figure, view.seen[~self._sensors[view.seen]], sensor=bool(self._sensors[view.seen].any()))
        return figure

    def section(self, plane: tuple[int, float] | None, pixels: int) -> Figure:
        plane = plane or richest_plane(self._navigator, self._sensors, self._frame)
        section = section_of(self._navigator, self._sensors, self._frame, plane, pixels)
        rows, columns = section.placements.shape
        figure = new_figure(8, float(np.clip(1 + 5.4 * rows / columns, 3, 6.2)))
        across, up = (f"{'xyz'[axis]} (mm)" for axis in PLANE_AXES[section.axis])
        title = f"{plain(self._scene.name)} at {'xyz'[section.axis]} = {round(section.level, 6) + 0:.6g} mm"
        ax = figure.add_subplot(title=title, xlabel=across, ylabel=up)
        ax.imshow(self._section_image(section), origin="lower", extent=section.extent)
        seen = np.unique(section.placements)
        self._legend(figure, seen[seen >= 0], sensor=bool(section.sensor_boundaries.any()))
        return figure

    def _section_image(self, section: Section) -> Floats:
        image = np.vstack([self._colours, np.ones(3)])[section.placements]
        image[section.boundaries] *= 0.35
        image[binary_dilation(section.sensor_boundaries, iterations=2)] = to_rgb(_SENSOR)
        return image

    def _legend(self, figure: Figure, placements: Ints, *, sensor: bool) -> None:
        shown = {self._layout.volumes[volume].material for volume in np.unique(self._layout.volume_of[placements])}
        entries = [(_SENSOR, "sensor")] * sensor
        entries += [(colour, _label(self._scene, name)) for name, colour in self._palette.items() if name in shown]
        handles = [Patch(facecolor=colour, edgecolor=GREY, linewidth=0.5, label=label) for colour, label in entries]
        figure.legend(handles=handles[:_LEGEND_ENTRIES], loc="outside right center", frameon=False, fontsize="small")
        figure.set_layout_engine("compressed", w_pad=0.15, h_pad=0.1)


def _palette(scene: Scene) -> dict[str, str]:
    """Pale for gases, bright for other transparent materials and dull for opaque ones, in that order."""
    indices = {name: _index(scene, name) for name in scene.materials}

    def painted(names: Iterable[str], colours: Iterable[str]) -> dict[str, str]:
        return dict(zip(names, cycle(colours), strict=False))

    return (
        painted((name for name, index in indices.items() if 0 < index < _GAS_BELOW), _GAS)
        | painted((name for name, index in indices.items() if index >= _GAS_BELOW), _CLEAR)
        | painted((name for name, index in indices.items() if index <= 0), _OPAQUE)
    )


def _index(scene: Scene, material: str) -> float:
    """At 3 eV, or 0 if there is none."""
    table = scene.materials[material].properties.tables.get("RINDEX")
    return 0 if table is None else float(table.at(3.0))


def _label(scene: Scene, material: str) -> str:
    index = _index(scene, material)
    return f"{plain(plain_name(material)[:28])}, {f'n = {index:.5g}' if index else 'opaque'}"


def _draw_axes(ax: Axes, view: View) -> None:
    """Three arrows of one round length, which give the directions and the scale."""
    size = max(view.image.shape[:2])
    length = MaxNLocator(1, steps=[1, 2, 5, 10]).tick_values(0, 0.05 * size * view.pitch)[-1]
    origin = np.array([-0.02, -0.06]) * size
    for name, direction in zip("xyz", view.axes.T, strict=True):
        tip = origin + direction * length / view.pitch
        arrow = {"arrowstyle": "-|>", "color": GREY, "shrinkA": 0, "shrinkB": 0}
        ax.annotate("", tuple(tip), tuple(origin), arrowprops=arrow, annotation_clip=False)
        x, y = tip + 0.02 * size * direction
        ax.text(x, y, name, color=GREY, ha="center", va="center")
    ax.text(origin[0], origin[1] - 0.08 * size, f"arrows: {length:,g} mm", color=GREY, ha="center", fontsize="small")
