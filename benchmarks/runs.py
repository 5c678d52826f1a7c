"""What a run costs around its backend: memory for many photons, and time for many sensors.

    python -m benchmarks.runs [--backend cpu] [--counts 1e6,1e7]

Times are CPU times, each beside one to compare it with. Memory that stays level as the count grows is constant.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from pathlib import Path

import numpy as np

from photonbench.results.sensors import sensor_pieces, write_sensors
from photonbench.studies.load import load_scene

WALL = """<gdml><solids><box name="world" x="2e4" y="2e4" z="2e4"/><box name="row" x="15000" y="20" z="20"/>
<orb name="pmt" r="9"/></solids><structure>
<volume name="pmt"><materialref ref="G4_Pb"/><solidref ref="pmt"/></volume>
<volume name="row"><materialref ref="G4_AIR"/><solidref ref="row"/>{pmts}</volume>
<volume name="world"><materialref ref="G4_AIR"/><solidref ref="world"/>{rows}</volume>
</structure><setup name="Default" version="1"><world ref="world"/></setup></gdml>"""
PLACED = '<physvol name="{0}{1}"><volumeref ref="{0}"/><position name="at" {2}="{3}"/></physvol>'


def seconds(work: Callable[[], object]) -> float:
    return min(timeit.repeat(work, timer=time.process_time, number=1))


def many_sensors(folder: Path, rows: int = 300, each: int = 600) -> None:
    pmts = "".join(PLACED.format("pmt", n, "x", 20.0123 * (n - each / 2)) for n in range(each))
    lines = "".join(PLACED.format("row", n, "y", 25.0456 * (n - rows / 2)) for n in range(rows))
    (folder / "wall.gdml").write_text(WALL.format(pmts=pmts, rows=lines))
    scene, hits = load_scene(folder / "wall.gdml", sensors=["pmt"]), np.arange(rows * each)
    ours = seconds(lambda: write_sensors(folder, sensor_pieces(scene), hits))
    plain = seconds(lambda: np.savetxt(folder / "plain.csv", np.outer(hits, np.arange(6) / 7), "%.13g"))
    print(f"{len(hits):,} sensors: {ours:.2f} s for their files, {ours / plain:.2f} times savetxt of their numbers")


def memory(folder: Path, backend: str, counts: list[str]) -> None:
    for options in (["--save", "hit,steps"], ["--save", "none", "--time-bins", "0,20,100"]):
        for count in counts:
            run = ["run", "tank", "--backend", backend, "--count", count, "--out", str(folder / "out"), "--overwrite"]
            with subprocess.Popen(
                [sys.executable, "-m", "photonbench", *run, *options], stdout=subprocess.DEVNULL
            ) as child:
                _, status, usage = os.wait4(child.pid, 0)
            if status:
                sys.exit("The run failed.")
            print(f"{count} photons with {' '.join(options)}: {usage.ru_maxrss / 1024:.0f} MiB at the peak")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--backend", default="cpu")
    parser.add_argument("--counts", default="1e6,1e7")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        memory(Path(folder), arguments.backend, arguments.counts.split(","))  # first: a child inherits our own peak
        many_sensors(Path(folder))


if __name__ == "__main__":
    main()
