"""How the times of a sweep changed against its baseline."""

import os
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from photonbench.report.markdown import count
from photonbench.report.style import BLUE, GREEN, GREY, ORANGE, VERMILION, new_figure, plain, styled
from photonbench.timing.comparison import Comparison, load_comparison

_LOOKS = {"same": (BLUE, "o"), "slower": (VERMILION, ">"), "faster": (GREEN, "<"), "unclear": (ORANGE, "D")}


def plot_comparison(comparison: Comparison | str | os.PathLike[str], ax: Axes | None = None) -> Axes:
    """Each timing over its baseline with its interval, on a band of the ratios that are allowed."""
    if not isinstance(comparison, Comparison):
        comparison = load_comparison(Path(comparison).expanduser())
    changes, rows = comparison.changes, range(len(comparison.changes))
    ax = ax or styled(new_figure(7.5, 1.3 + 0.27 * len(changes)).add_subplot())
    marks = np.array([(change.ratio, *change.harmless) for change in changes])
    limits = marks[marks > 0].min() / 1.5, marks.max() * 1.5
    low, high = marks[:, 1:].clip(*limits).T
    ax.barh(rows, high - low, 0.8, low, color="0.88", label="allowed")
    ax.axvline(1, color=GREY, linewidth=0.8)
    for verdict, (colour, marker) in _LOOKS.items():
        if own := [row for row in rows if changes[row].verdict == verdict]:
            ax.hlines(own, *np.clip([changes[row].interval for row in own], *limits).T, color=colour)
            ax.plot(marks[own, 0], own, marker, color=colour, label=verdict)
    names = (f"{each.scene}, {each.backend}, {count(each.photons) if each.photons else 'all'}" for each in changes)
    ax.set_yticks(rows, map(plain, names), fontsize="small")
    ax.set(xscale="log", xlim=limits, ylim=(len(changes) - 0.4, -0.6), xlabel="Wall time over the baseline's")
    ax.xaxis.set(
        major_locator=LogLocator(subs=(1, 2, 5) if limits[1] < 100 * limits[0] else (1,)),
        minor_formatter=NullFormatter(),
    )
    ax.xaxis.set_major_formatter(FuncFormatter(lambda ratio, _: f"{ratio:g}"))
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize="small")
    return ax
