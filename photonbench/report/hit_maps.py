"""Where the hits of a run lie: on a plane, or by their direction from the middle of the detector."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LogNorm, Normalize

from photonbench.arrays import Floats, Ints, Rows
from photonbench.errors import InputError
from photonbench.photons.rows import positions
from photonbench.report.run_plots import ResultLike, pieces_of, result_of, sample_of, say_no_hits
from photonbench.report.style import COLOUR_MAP, axes_or_new, to_scale
from photonbench.results.result import Result
from photonbench.simulation.arguments import whole_number

PLANES = ("xy", "xz", "yx", "yz", "zx", "zy")
SPHERE = "sphere"

_PLANE_ACROSS = ("zy", "xz", "xy")  # by the axis that is looked along
_MANY_SENSORS = 16  # so many make a picture by themselves, and would beat against a grid of bins
_SLICES, _WALL_SLICES = 50, 4  # points that lie in so few slices of an axis are on walls across it
_FLAT = 0.3  # thickness over width
_COLOURS = colormaps[COLOUR_MAP].with_extremes(under="0.9", bad="0.9")  # grey for no hit


def plot_hit_map(
    result: ResultLike, ax: Axes | None = None, *, view: str | None = None, bins: int | None = None
) -> Axes:
    """`view` is a plane such as "xy", or "sphere"; by default whichever suits the hits.

    Many sensors, or a run without a hit list, show each sensor's count at its origin. A few sensors show the places
    of their hits on a grid, and so do many if `bins` gives its size.
    """
    result, ax = result_of(result), axes_or_new(ax)
    if view not in (None, SPHERE, *PLANES):
        raise InputError(f"The view {view!r} is unknown. Choose {SPHERE} or one of {', '.join(PLANES)}.")
    if not result.fates["detected"]:
        return say_no_hits(ax)
    origins = sensor_origins(result)
    if bins is not None or ("hit" in result.arrays and len(np.unique(sample_of(origins), axis=0)) < _MANY_SENSORS):
        view = view or _best_view(positions(sample_of(result.hits)).astype(float))
        bins = int(np.clip(np.sqrt(len(result.hits) / 8), 16, 100)) if bins is None else bins
        drawn, label = _draw_hits(ax, result.hits, view, whole_number(bins, "bins", 1, 2000))
    else:
        view = view or _best_view(sample_of(origins))
        drawn, label = _draw_sensors(ax, origins, result.sensor_hits, view)
    ax.grid(False)
    if view == SPHERE:
        ax.set(xlabel="Azimuth about z (degrees)", xlim=(-180, 180), xticks=range(-180, 181, 90))
        ax.set(ylabel="Cosine of the angle to z", ylim=(-1, 1), yticks=np.linspace(-1, 1, 5))
    else:
        label_plane(ax, view)
    ax.figure.colorbar(drawn, cax=ax.inset_axes((1.03, 0, 0.035, 1)), label=label)
    return ax


def sensor_origins(result: Result) -> Floats:
    return result.sensor_table()[["x", "y", "z"]].to_numpy()


def on_plane(points: Floats, plane: str) -> Floats:
    return points[..., ["xyz".index(axis) for axis in plane]]


def label_plane(ax: Axes, plane: str) -> None:
    ax.set(xlabel=f"{plane[0]} (mm)", ylabel=f"{plane[1]} (mm)")
    to_scale(ax, np.ptp(ax.get_xlim()), np.ptp(ax.get_ylim()))


def _best_view(points: Floats) -> str:
    def slices_filled(values: Floats) -> tuple[int, float]:
        counts = np.sort(np.histogram(values.round(2), _SLICES)[0])[::-1]
        return int(np.searchsorted(counts.cumsum(), 0.9 * len(values))) + 1, float(np.ptp(values))

    filled = [slices_filled(values) for values in points.T[::-1]]  # z first, which wins a tie
    if min(filled)[0] <= _WALL_SLICES:
        return _PLANE_ACROSS[2 - filled.index(min(filled))]
    variances, directions = np.linalg.eigh(np.cov(points.T))
    return _PLANE_ACROSS[np.abs(directions[:, 0]).argmax()] if variances[0] < _FLAT**2 * variances[1] else SPHERE


def _projected(points: Floats, view: str, centre: Floats) -> Floats:
    """On the sphere, equal areas are equal solid angles."""
    if view != SPHERE:
        return on_plane(points, view)
    x, y, z = (points - centre).T
    return np.column_stack([np.degrees(np.arctan2(y, x)), np.sin(np.arctan2(z, np.hypot(x, y)))])


def _middle(points: Floats) -> Floats:
    return (points.min(axis=0) + points.max(axis=0)) / 2


def _norm(values: Floats | Ints) -> Normalize:
    """Logarithmic where a bright spot would hide the rest."""
    lit = values[values > 0]
    return LogNorm(lit.min(), lit.max()) if lit.max() > 10 * np.median(lit) else Normalize(lit.min() / 100, lit.max())


def _draw_hits(ax: Axes, hits: Rows, view: str, bins: int) -> tuple[ScalarMappable, str]:
    corners = np.array([end(positions(piece), axis=0) for piece in pieces_of(hits) for end in (np.min, np.max)], float)
    if view == SPHERE:
        low, high, unit = np.array([-180, -1]), np.array([180, 1]), "sr"
    else:
        ends = on_plane(corners, view)
        low, high, unit = ends.min(axis=0) - 1e-3, ends.max(axis=0) + 1e-3, "mm²"
    edges = np.linspace(low, high, bins + 1, dtype=float).T
    flats = (_projected(positions(piece), view, _middle(corners)) for piece in pieces_of(hits))
    counts = sum(np.histogram2d(flat[:, 0], flat[:, 1], list(edges))[0] for flat in flats)
    area = (4 * np.pi if view == SPHERE else np.prod(high - low)) / bins**2
    density = np.transpose(counts) / area
    return ax.pcolormesh(*edges, density, cmap=_COLOURS, norm=_norm(density), rasterized=True), f"Hits (1/{unit})"


def _draw_sensors(ax: Axes, origins: Floats, hits: Ints, view: str) -> tuple[ScalarMappable, str]:
    """Sensors that hide each other are added up."""
    places, place_of = np.unique(_projected(origins, view, _middle(origins)).round(6), axis=0, return_inverse=True)
    counts = np.bincount(place_of.ravel(), hits)
    order = counts.argsort()  # the brightest on top
    size = float(np.clip((190_000 if view == SPHERE else 45_000) / len(places), 1, 200))
    x, y = places[order].T
    dots = ax.scatter(x, y, size, counts[order], cmap=_COLOURS, norm=_norm(counts), lw=0, rasterized=True)
    ax.margins(0.5 / np.sqrt(len(places)) + 0.02)
    return dots, "Hits per sensor" if len(places) == len(origins) else "Hits on the sensors at a place"
