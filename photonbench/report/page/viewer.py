"""The 3D view of a run: what viewer.js draws, and the switches for its layers."""

import json
import math
from collections.abc import Iterable
from html import escape
from string import Template
from typing import Any

import numpy as np

from photonbench.arrays import Floats
from photonbench.report.page.document import asset
from photonbench.report.path_plots import FATE_COLOURS, SENSOR_COLOUR, paths_of
from photonbench.report.style import GREY
from photonbench.report.wireframe import wireframe_of
from photonbench.results.result import Result
from photonbench.simulation.arguments import SceneLike

_MOST_PATHS = 300
_MOST_POINTS = 50_000
_OPAQUE_POINTS = 250  # a layer with more is drawn fainter, so that the others show through
_DIGITS = 5  # of a coordinate, against the size of the view


def viewer(result: Result, scene: SceneLike | None) -> str:
    paths = paths_of(result, int(np.clip(_MOST_POINTS // result["record"].shape[1], 1, _MOST_PATHS)))
    detector = wireframe_of(result, paths.in_view, scene)
    centre = np.quantile(paths.in_view, [0, 1], axis=0).mean(axis=0)
    radius = 1.1 * float(np.linalg.norm(paths.in_view - centre, axis=1).max())

    def flat(points: Floats) -> list[float]:
        return (points - centre).round(_DIGITS - math.floor(math.log10(radius))).ravel().tolist()

    def layer(colour: str, opacity: float, lines: Iterable[Floats], dots: Iterable[Floats] = ()) -> dict[str, Any]:
        numbers = [number for dot in dots for number in flat(dot)]
        return {"colour": colour, "opacity": opacity, "lines": list(map(flat, lines)), "dots": numbers}

    layers = {}
    for fate, lines in paths.by_fate.items():
        ends = [line[-1] for line in lines if fate == "detected"]
        opacity = float(np.clip(_OPAQUE_POINTS / sum(map(len, lines)), 0.35 if ends else 0.2, 0.7))
        layers[f"{fate} ({len(lines)})"] = layer(FATE_COLOURS[fate], opacity, lines, ends)
    layers["volumes"] = layer(GREY, 0.35 if len(detector.volumes) > 4 * _OPAQUE_POINTS else 0.8, detector.volumes)
    opacity = 0.3 if len(detector.dots) > _OPAQUE_POINTS else 0.9
    layers["sensors"] = layer(SENSOR_COLOUR, opacity, detector.sensors, [detector.dots])
    layers = {name: each for name, each in layers.items() if each["lines"] or each["dots"]}
    shown = sum(map(len, paths.by_fate.values()))
    return Template(asset("viewer.html")).substitute(
        switches="\n".join(
            f'<label><input type="checkbox" checked style="accent-color: {each["colour"]}"> {name}</label>'
            for name, each in layers.items()
        ),
        note=escape(f"These are {shown:,} of {result.photons:,} photons, evenly spread. {detector.note}"),
        data=json.dumps({"radius": radius, "layers": list(layers.values())}, separators=(",", ":")),  # no user's words
    )
