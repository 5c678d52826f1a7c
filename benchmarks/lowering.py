"""Shows that lowering solids and building trees take time in step with their size.

python -m benchmarks.lowering [--scale 0.1]
"""

import argparse
import os
import tempfile
import time
from collections.abc import Callable

import numpy as np

from photonbench.geometry.bvh import build_bvh
from photonbench.geometry.lowering import lower_solids
from photonbench.scene.solids import Boolean, Primitive, Solid, Tessellated, Transformed

Work = Callable[[], object]


def box(x: float, y: float, z: float) -> Primitive:
    return Primitive("box", "", "box", {"x": x, "y": y, "z": z})


def pipe(radius: float) -> Primitive:
    return Primitive("pipe", "", "tube", {"rmin": 1, "rmax": radius, "z": 5, "startphi": 0, "deltaphi": 7})


def different_boxes(count: int) -> Work:
    solids = [box(1 + number, 2, 3) for number in range(count)]
    return lambda: lower_solids(solids)


def different_pipes(count: int) -> Work:
    solids = [pipe(2 + number) for number in range(count)]
    return lambda: lower_solids(solids)


def holes_in_a_plate(count: int) -> Work:
    solid: Solid = box(2000, 2000, 5)
    hole = pipe(2)
    for x, y in np.random.default_rng(0).uniform(-999, 999, (count, 2)):
        solid = Boolean("", "", "subtraction", (solid, Transformed("", "", hole, np.eye(3), np.array([x, y, 0]))))
    return lambda: lower_solids([solid])


def triangles_of_a_ring(count: int) -> Work:
    side = round((count / 2) ** 0.5)
    around, across = np.indices((side, side)) * 2 * np.pi / side
    radii = 100 + 30 * np.cos(across)
    vertices = np.stack([radii * np.cos(around), radii * np.sin(around), 30 * np.sin(across)], axis=-1).reshape(-1, 3)
    a, b, c, d = (
        np.roll(np.arange(side**2).reshape(side, side), by, (0, 1)) for by in ((0, 0), (1, 0), (1, 1), (0, 1))
    )
    solid = Tessellated("", "", vertices, np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3))
    return lambda: lower_solids([solid])


def boxes_in_a_tree(count: int) -> Work:
    boxes = np.random.default_rng(0).uniform(0, 1000, (count, 1, 3)) + np.array([[0], [1]])
    return lambda: build_bvh(boxes)


SIZES = {
    different_boxes: 100_000,
    different_pipes: 20_000,
    holes_in_a_plate: 10_000,
    triangles_of_a_ring: 1_000_000,
    boxes_in_a_tree: 1_000_000,
}


def seconds(work: Work) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1.0, help="of all sizes")
    scale = parser.parse_args().scale
    print(f"{'':22}{'size':>10}{'CPU s':>8}{'for 10 times the size':>24}")
    with tempfile.TemporaryDirectory() as os.environ["XDG_CACHE_HOME"]:
        for prepare, size in SIZES.items():
            count = round(size * scale)
            small, large = seconds(prepare(count // 10)), seconds(prepare(count))
            print(f"{prepare.__name__.replace('_', ' '):22}{count:>10,}{large:>8.2f}{large / small:>18.1f} times")


if __name__ == "__main__":
    main()
