"""A sweep's plots. Each takes a `Sweep` or its folder, draws on the given axes or on new ones, and returns them."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter, PercentFormatter

from photonbench.errors import InputError
from photonbench.report import style
from photonbench.report.markdown import count, duration, figure
from photonbench.results.batch import PHASES
from photonbench.timing.curves import Clock, Curve, Point, Ratio, baselines
from photonbench.timing.result import Sweep, SweepLike, load_sweep

_SPARE_COLOURS = (style.ORANGE, style.SKY, style.PURPLE, style.GREY)
_SIBLING_COLOURS = {"gpu": (style.ORANGE,), "cpu": (style.SKY, style.PURPLE), "geant4": (style.GREY,)}
_SPARE_MARKERS = "vP<X>h"
_LOOKS: dict[str, dict[str, Any]] = {
    "end to end": {"linestyle": "-", "linewidth": 1.5},
    "kernel alone": {"linestyle": (0, (4, 2)), "linewidth": 1.0},
    "extrapolated": {"linestyle": (0, (1, 2)), "linewidth": 1.2},
}

Reading = Callable[[Curve, int, Clock], Ratio]


def plot_time(sweep: SweepLike, ax: Axes | None = None, *, scene: str | None = None) -> Axes:
    """The wall time of a warm call against its number of photons."""

    def seconds(curve: Curve, photons: int, clock: Clock) -> Ratio:
        return _as_ratio(point := curve.at(photons, clock), point.seconds)

    sweep = load_sweep(sweep)
    return _against_count(sweep, shown_curves(sweep, scene), ax, seconds, "Wall time (s)", kernel=False)


def plot_throughput(sweep: SweepLike, ax: Axes | None = None, *, scene: str | None = None) -> Axes:
    """Photons a second, end to end and for the kernel alone."""

    def rate(curve: Curve, photons: int, clock: Clock) -> Ratio:
        return _as_ratio(point := curve.at(photons, clock), point.rate)

    sweep = load_sweep(sweep)
    return _against_count(sweep, shown_curves(sweep, scene), ax, rate, "Throughput (photons/s)")


def plot_speedup(sweep: SweepLike, ax: Axes | None = None, *, scene: str | None = None) -> Axes:
    """The speed-up over Geant4 or, without it, over the slowest backend."""
    sweep = load_sweep(sweep)
    curves = shown_curves(sweep, scene)
    if not baselines(curves):
        raise InputError("A speed-up needs two backends, and this sweep has one. Add another to --backends.")
    baseline = baselines(curves)[0]

    def speedup(curve: Curve, photons: int, clock: Clock) -> Ratio:
        return curve.speedup(baseline, photons, clock)

    label = f"Speed-up over {style.plain(baseline.label)}"
    ax = _against_count(sweep, curves, ax, speedup, label, kernel=baseline.has("propagate_s"), hidden=baseline)
    ax.axhline(1, color=looks_of(curves)[baseline]["color"], linewidth=0.8)
    low, high = ax.get_ylim()
    ax.set_ylim(min(low, 0.7), max(high, 1.4))
    ax.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if max(high, 1) / min(low, 1) < 200 else (1,)))
    ax.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10g}×"))
    return ax


def plot_phases(sweep: SweepLike, ax: Axes | None = None, *, scene: str | None = None) -> Axes:
    """Each phase's share of the wall time at the largest count. Phases that overlap add up to more than the whole."""
    sweep, ax = load_sweep(sweep), style.axes_or_new(ax)
    curves = [curve for curve in shown_curves(sweep, scene) if not curve.external]
    largest = [curve.timed[curve.timed["photons"] == curve.counts[-1]] for curve in curves]
    places, left = np.arange(len(curves)), np.zeros(len(curves))
    for phase, colour in zip(PHASES, (style.ORANGE, style.SKY, style.BLUE, style.PURPLE), strict=True):
        shares = np.nan_to_num([(rows[f"{phase}_s"] / rows["wall_s"]).median() for rows in largest])
        ax.barh(places, shares, 0.6, left, color=colour, edgecolor="white", linewidth=0.5, label=phase)
        left = left + shares
    ax.barh(places, np.maximum(1 - left, 0), 0.6, left, color="0.8", label="the rest")
    walls = [duration(curve.at(curve.counts[-1], "wall_s").seconds) for curve in curves]
    names = [
        f"{style.plain(curve.label)}\n{count(curve.counts[-1])} photons in {wall}"
        for curve, wall in zip(curves, walls, strict=True)
    ]
    ax.set_yticks(places, names, fontsize="small")
    ax.set(xlabel="Share of the wall time", xlim=(0, max(1, *left)), ylim=(len(curves) - 0.5, -0.5))
    ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.grid(False)
    ax.tick_params(left=False, right=False, top=False, direction="out")
    ax.legend(loc="upper center", bbox_to_anchor=(0.5, -0.13), ncols=5, frameon=False, **_SMALL_LEGEND)
    add_title(ax, sweep, curves)
    return ax


_SMALL_LEGEND: dict[str, Any] = {"fontsize": "small", "columnspacing": 1.2, "handlelength": 1.2, "handletextpad": 0.5}


def shown_curves(sweep: Sweep, scene: str | None) -> list[Curve]:
    """Under MPI, those on one rank and on all; the scaling plots show the rest."""
    curves = sweep.curves(scene)
    return [curve for curve in curves if curve.contender.ranks in (1, max(each.contender.ranks for each in curves))]


def looks_of(curves: Sequence[Curve]) -> dict[Curve, dict[str, Any]]:
    """A backend keeps its colour and marker in every plot. Its further variants, and other programs, get spare ones."""
    looks: dict[Curve, dict[str, Any]] = {}
    for curve in curves:
        backend = "" if curve.external else curve.contender.backend
        own = [style.BACKEND_COLOURS[backend]] if backend in style.BACKEND_COLOURS else []
        colours = [*own, *_SIBLING_COLOURS.get(backend, ()), *_SPARE_COLOURS[:: -1 if curve.external else 1]]
        markers = [*style.BACKEND_MARKERS.get(backend, ""), *_SPARE_MARKERS]
        looks[curve] = {
            key: min(choices, key=[look[key] for look in looks.values()].count)
            for key, choices in (("color", colours), ("marker", markers))
        }
    return looks


def add_title(ax: Axes, sweep: Sweep, curves: Sequence[Curve]) -> None:
    machine = sweep.record.get("machine", {})
    uses_gpu = any(curve.contender.backend == "gpu" for curve in curves)
    hardware = [gpu["name"] for gpu in machine.get("gpus", ())[:uses_gpu]] + [machine["cpu"]] if machine else []
    ax.set_title(style.plain(curves[0].scene), loc="left", fontweight="bold")
    ax.set_title(style.plain("\n".join(hardware)), loc="right", fontsize="x-small", color=style.GREY)


def _as_ratio(point: Point, value: float) -> Ratio:
    return Ratio(value, point.error, point.extrapolated)


def _against_count(
    sweep: Sweep,
    curves: Sequence[Curve],
    ax: Axes | None,
    reading: Reading,
    label: str,
    *,
    kernel: bool = True,
    hidden: Curve | None = None,
) -> Axes:
    ax, looks = style.axes_or_new(ax), looks_of(curves)
    handles, kinds = [], set()
    for curve in (curve for curve in curves if curve is not hidden):
        counts = [*curve.counts, *sweep.unreached(curve)]
        values = [reading(curve, photons, "wall_s") for photons in counts]
        _draw(ax, counts, values, looks[curve], style.plain(curve.label))
        handles.append(Line2D([], [], label=style.plain(curve.label), markersize=4.5, **looks[curve]))
        if any(value.extrapolated for value in values):
            kinds.add("extrapolated")
        if kernel and curve.has("propagate_s"):
            alone = [reading(curve, photons, "propagate_s").value for photons in curve.counts]
            ax.plot(curve.counts, alone, color=looks[curve]["color"], **_LOOKS["kernel alone"])
            kinds |= {"end to end", "kernel alone"}
        if hidden and not curve.external:
            _label_end(ax, curve.counts[-1], values[len(curve.counts) - 1].value, looks[curve]["color"])
    handles += [_key_for(kind) for kind in _LOOKS if kind in kinds]
    ax.set(xscale="log", yscale="log", xlabel="Photons in one call", ylabel=label)
    ax.margins(x=0.09 if hidden else 0.04, y=0.08)
    _span_a_decade(ax)
    columns = min(3, len(handles)) if max(len(str(handle.get_label())) for handle in handles) < 26 else 2
    ax.legend(
        handles=handles, loc="upper center", bbox_to_anchor=(0.5, -0.15), ncols=columns, fontsize="small", frameon=False
    )
    add_title(ax, sweep, curves)
    return ax


def _draw(ax: Axes, counts: Sequence[int], values: Sequence[Ratio], look: dict[str, Any], label: str) -> None:
    """Measured points are filled and joined by a line; the others are hollow and joined by dots."""
    x, y = np.array(counts, float), np.array([value.value for value in values])
    spread = np.exp(np.nan_to_num([value.error for value in values]))
    bars = np.array([y - y / spread, y * spread - y])
    guessed = np.array([value.extrapolated for value in values])
    shared = {**look, "markersize": 4.5, "elinewidth": 0.8, "capsize": 2}
    ax.errorbar(x, np.where(guessed, np.nan, y), bars, label=label, **shared, **_LOOKS["end to end"])
    if guessed.any():
        beside = np.convolve(guessed, [1, 1, 1])[1:-1] > 0
        ax.plot(x, np.where(beside, y, np.nan), color=look["color"], **_LOOKS["extrapolated"])
        ax.errorbar(x[guessed], y[guessed], bars[:, guessed], linestyle="none", markerfacecolor="white", **shared)


def _key_for(kind: str) -> Line2D:
    hollow: dict[str, Any] = {"marker": "o", "markerfacecolor": "white", "markersize": 4.5}
    return Line2D([], [], color=style.GREY, label=kind, **_LOOKS[kind], **(hollow if kind == "extrapolated" else {}))


def _label_end(ax: Axes, photons: int, speedup: float, colour: str) -> None:
    ax.annotate(
        f"{figure(speedup)}×",
        (photons, speedup),
        xytext=(4, -4),
        textcoords="offset points",
        va="top",
        color=colour,
        fontsize="small",
    )


def _span_a_decade(ax: Axes) -> None:
    """So that each axis shows a power of ten, and small differences look small."""
    for axis, (low, high), set_limits in (
        (ax.xaxis, ax.get_xlim(), ax.set_xlim),
        (ax.yaxis, ax.get_ylim(), ax.set_ylim),
    ):
        if high / low < 10:
            set_limits(10 ** math.floor(math.log10(low)), 10 ** math.ceil(math.log10(high)))
        axis.set_minor_formatter(NullFormatter())
