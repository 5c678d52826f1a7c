"""The table of benchmarks/speed.py."""

import pandas as pd

from benchmarks.speed import speed_table
from tests.timing.made_up import samples, sweep_of


def test_it_gives_the_kernels_rate_at_the_largest_count_and_the_median_ratio_from_file_to_file():
    tables = (
        samples(backend, 0, 0, [photons], scene=scene, precision=precision, wall_s=2 * seconds, propagate_s=seconds)
        for scene, backend, precision, photons, seconds in [
            ("a|b", "gpu", "single", 10**6, 0.01),
            ("a|b", "gpu", "single", 10**8, 0.1),
            ("a|b", "gpu", "double", 10**6, 0.002),
            ("a|b", "gpu", "double", 10**7, 0.025),
            ("no gpu", "cpu", "single", 10**6, 1.0),
        ]
    )
    files = pd.DataFrame({"scene": ["a|b"] * 3 + ["no gpu"], "wall_s": [5, 50, 4, 10]})
    files = files.assign(photons=5e6, geant4_photons=1e5, geant4_s=0.8)
    rows = [line.strip("| ").split(" | ") for line in speed_table(sweep_of(*tables), files).splitlines()[2:]]
    assert [[cell.strip() for cell in row] for row in rows] == [
        [r"a\|b", "1,000", "400", "8.00"],
        ["no gpu", "-", "-", "4.00"],
    ]
