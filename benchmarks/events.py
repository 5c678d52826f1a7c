"""Light from particles, and what is done with its hits: each job beside the time of the kernel alone.

    python -m benchmarks.events [JOB ...] [--backend gpu] [--precision double] [--scale 1]

A time is the median of warm calls from Python, unless it is that of a command. At scale 1 the counts suit a large
GPU, and other backends start from a thousandth of that. The small events have the same size everywhere.
"""

import os
import subprocess
import sys
import tomllib
from collections.abc import Iterator
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.jobs import Bench, kernel_seconds, main, median_call, timed, warm
from photonbench import Result, load_scene, merge

SPHERE = "pmt-sphere-muon"  # 10,000 photons for each MeV


def steps(events: int, each: int, deposit: float, half: tuple[float, ...], centre_z: float = 0) -> pd.DataFrame:
    """Events at random places in a box. Each is a random walk of short steps that lose `deposit` MeV each."""
    rng = np.random.default_rng(0)
    moves = rng.normal(0, 0.01, (events, each, 3))
    ends = rng.uniform(-1, 1, (events, 1, 3)) * half + (0, 0, centre_z) + moves.cumsum(axis=1)
    points = {
        f"{axis}{end}": at[..., i].ravel()
        for end, at in enumerate((ends - moves, ends))
        for i, axis in enumerate("xyz")
    }
    return pd.DataFrame({"event": np.arange(events).repeat(each), **points, "deposit": deposit, "t0": 0.0})


def line(what: str, wall: float, result: Result, *, has_kernel: bool = True) -> str:
    kernel = kernel_seconds(result)
    size = f"{result.photons:.3g} photons, {result.fates['detected']:.3g} hits"
    own = f"kernel {1e3 * kernel:,.2f} ms, " * has_kernel
    return f"{what} ({size}): {own}whole {1e3 * wall:,.2f} ms, {wall / kernel:.2f} times the kernel"


def table_of_steps(bench: Bench) -> Iterator[str]:
    table = steps(bench.count(1e4), 100, 0.01, (8000, 8000, 8000))
    with bench.simulation(SPHERE) as simulation:
        wall, result = warm(lambda: simulation.propagate(table))
        yield line(f"A DataFrame of {len(table):,} steps", wall, result)
        yield line("Its hit_table()", warm(result.hit_table)[0], result, has_kernel=False)
        yield line("Its hits merged", *warm(lambda: simulation.propagate(table, save=(), merge_hits=1)))


def rows(bench: Bench) -> Iterator[str]:
    """Each row gives one photon, so that nearly all the time outside the kernel is the rows' own."""
    table = steps(bench.count(1e4), 100, 1e-4, (8000, 8000, 8000))
    names = {"event": "eventID", "x1": "posX", "y1": "posY", "z1": "posZ", "deposit": "edep", "t0": "time"}
    points = table[list(names)].rename(columns=names).assign(PDGEncoding=11)
    sources: dict[str, Any] = {"a DataFrame": table, "a DataFrame of GATE's points": points}
    sources |= {"a .npy file": bench.folder / "rows.npy", "a CSV file": bench.folder / "rows.csv"}
    np.save(sources["a .npy file"], table.to_records(index=False))
    table.to_csv(sources["a CSV file"], index=False, float_format="%.9g")
    if find_spec("uproot"):
        sources["GATE's ROOT file"] = bench.folder / "rows.root"
        with import_module("uproot").recreate(sources["GATE's ROOT file"]) as file:
            file.mktree("Hits", dict(points.dtypes)).extend({name: points[name].to_numpy() for name in points})
    with bench.simulation(SPHERE) as simulation:
        for what, source in sources.items():
            wall, result = warm(partial(simulation.propagate, source, save=()))
            each = 1e6 * (wall - kernel_seconds(result)) / len(table)
            yield f"A row of {what} ({len(table):,} rows): {each:.2f} µs outside the kernel"


def muon(bench: Bench) -> Iterator[str]:
    count = bench.count(5e7)
    with bench.simulation(SPHERE) as simulation:
        for what, options in MUON_OUTPUTS.items():
            yield line(f"The muon, {what}", *warm(lambda given=options: simulation.propagate(count=count, **given)))


MUON_OUTPUTS: dict[str, dict[str, Any]] = {
    "save=hit": {},
    "save=hit,birth": {"save": "hit,birth"},
    "hits merged": {"save": (), "merge_hits": 1},
    "save=seq": {"save": "seq"},
}


def pions(bench: Bench) -> Iterator[str]:
    source = tomllib.loads(load_scene("rich").file.with_suffix(".toml").read_text())["source"]
    source["events"] = bench.count(1e5)
    with bench.simulation("rich") as simulation:
        yield line(f"{source['events']:,} pions in rich", *warm(lambda: simulation.propagate(source)))


def small_events(bench: Bench) -> Iterator[str]:
    events = {SPHERE: steps(1, 100, 0.01, (0, 0, 0)), "crystal": steps(1, 20, 0.025, (0, 0, 0), 10)}
    for scene, table in events.items():
        with bench.simulation(scene) as simulation:
            wall, kernel = median_call(partial(simulation.propagate, table), 201 if bench.scale >= 1 else 3)
        yield f"One event of {len(table)} steps in {scene}: kernel {1e3 * kernel:.2f} ms, whole {1e3 * wall:.2f} ms"


def files(bench: Bench) -> Iterator[str]:
    count, folder = bench.count(2e7), bench.folder
    with bench.simulation(SPHERE) as simulation:
        simulation.propagate(count=count, out=folder / "first")
        wall, result = timed(lambda: simulation.propagate(count=count, out=folder / "second"))
    yield line("The muon into a folder", wall, result)
    yield line("Its hit_table()", warm(result.hit_table)[0], result, has_kernel=False)
    for name in ("hits.h5", "hits.root") if find_spec("uproot") else ("hits.h5",):
        wall, _ = timed(lambda name=name: result.export(folder / name))
        yield line(
            f"Exported as {name}, {(folder / name).stat().st_size / 1e6:,.1f} MB", wall, result, has_kernel=False
        )
    wall, merged = timed(lambda: merge([folder / "first", folder / "second"], folder / "merged"))
    yield line("Two such runs merged", wall, merged, has_kernel=False)
    yield line("The command report", command("report", folder / "second")[0], result, has_kernel=False)


def memory(bench: Bench) -> Iterator[str]:
    """Run it first, since a child process starts from the peak of its parent."""
    options = [word for name, value in bench.options.items() for word in (f"--{name}", value)]
    piece, file = steps(bench.count(1e4), 2, 0.005, (8000, 8000, 8000)), bench.folder / "steps.csv"
    for pieces in (1, 10, 100):
        for number in range(pieces):
            later = piece.assign(event=piece["event"] + number * bench.count(1e4))
            later.to_csv(file, mode="a" if number else "w", header=not number, index=False, float_format="%.8g")
        out = ("--out", bench.folder / "events", "--overwrite")
        wall, peak = command("run", SPHERE, "--gensteps", file, "--merge-hits", 1, "--save", "none", *out, *options)
        yield f"The command run on a file of {pieces * bench.count(1e4):,} events: {wall:.2f} s, {peak:,.0f} MiB"


def command(*arguments: Any) -> tuple[float, float]:
    """Its seconds, and its peak memory in MiB."""
    words = [sys.executable, "-m", "photonbench", *map(str, arguments)]
    with subprocess.Popen(words, stdout=subprocess.DEVNULL) as child:
        wall, (_, status, usage) = timed(lambda: os.wait4(child.pid, 0))
    if status:
        sys.exit(f"{' '.join(words)} failed.")
    return wall, usage.ru_maxrss / 1024


if __name__ == "__main__":
    main(__doc__, (memory, table_of_steps, rows, muon, pions, small_events, files), precision="double")
