"""Everyday jobs, each beside the time that the kernel alone takes for it.

    python -m benchmarks.jobs [JOB ...] [--backend gpu] [--precision single] [--scale 1]

At scale 1 the counts suit a large GPU. Other backends start from a thousandth of that.
"""

import argparse
import re
import resource
import statistics
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from photonbench import PhotonbenchWarning, Result, Simulation, load_scene, make_map, scan
from photonbench.simulation.arguments import checked_job
from photonbench.simulation.engine import runnable


@dataclass(frozen=True)
class Bench:
    options: dict[str, Any]  # backend and precision
    scale: float
    folder: Path

    def count(self, photons: float) -> int:
        return max(1, round(photons * self.scale))

    def simulation(self, scene: Any = "tank", **options: Any) -> Simulation:
        return Simulation(scene, **self.options, **options)


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def warm(work: Callable[[], Any]) -> tuple[float, Any]:
    """The median of three calls after a first one, and the last result."""
    work()
    seconds = [timed(work)[0] for _ in range(2)]
    last, result = timed(work)
    return statistics.median([*seconds, last]), result


def kernel_seconds(result: Result) -> float:
    return result.summary["seconds"]["propagate"]


def median_call(work: Callable[[], Result], repeats: int) -> tuple[float, float]:
    """The seconds of warm calls, and those of their kernels, which vary too: the longest photon decides a small one."""
    work()
    calls = [(seconds, kernel_seconds(result)) for seconds, result in map(timed, [work] * repeats)]
    wall, kernel = np.median(calls, axis=0)
    return wall, kernel


def line(what: str, photons: int, wall: float, kernel: float) -> str:
    rate, ratio = photons / wall, wall / kernel
    return f"{what}: {photons:.3g} photons in {wall:.3g} s, {rate:.3g} a second, {ratio:.2f} times the kernel"


def photons_of_tank(count: int) -> np.ndarray:
    some = checked_job(load_scene("tank"), count=min(count, 10**6)).source.rows(0, min(count, 10**6))
    return np.resize(some, (count, 4, 4))


def memory(bench: Bench) -> Iterator[str]:
    """First among the jobs, since a process's peak never falls."""
    with bench.simulation() as simulation:
        for count in map(bench.count, (1e8, 1e9, 1e10)):
            hits = sum(map(len, simulation.stream_hits(count=count)))
            host = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**10
            device = sys.modules["cupy"].get_default_memory_pool().total_bytes() if simulation.backend == "gpu" else 0
            yield f"{count:.3g} photons, {hits:.3g} hits: host {host:,.0f} MiB, device {device / 2**20:,.0f} MiB"


def small_events(bench: Bench) -> Iterator[str]:
    with bench.simulation() as simulation:
        for name, source in (("a source", None), ("an array", photons_of_tank(10_000))):
            seconds = median_call(partial(simulation.propagate, source, count=10_000), 101)
            yield line(f"A warm call from {name}", 10_000, *seconds)


def large_runs(bench: Bench) -> Iterator[str]:
    count = bench.count(1e9)
    with bench.simulation() as simulation:
        wall, result = warm(lambda: simulation.propagate(count=count, save=(), time_bins=(0, 20, 100)))
        yield line("Hits tallied", count, wall, kernel_seconds(result))
        wall, _ = warm(lambda: sum(map(len, simulation.stream_hits(count=count))))
        yield line("Hits handed over in batches", count, wall, kernel_seconds(result))


def host_arrays(bench: Bench) -> Iterator[str]:
    photons = photons_of_tank(max(bench.count(5e7), 10**6))
    with bench.simulation() as simulation:
        wall, result = warm(lambda: simulation.propagate(photons))
    yield line("From an array to an array of hits", len(photons), wall, kernel_seconds(result))


def determinism(bench: Bench) -> Iterator[str]:
    for scene in ("tank", "pmt-sphere"):
        seconds = []
        for deterministic in (False, True):
            with bench.simulation(scene, deterministic=deterministic) as simulation:
                seconds.append(best_seconds_a_step(simulation, bench.count(5e8)))
        yield f"Deterministic in {scene}: a step costs {seconds[1] / seconds[0]:.2f} times the usual"


def growth(bench: Bench) -> Iterator[str]:
    sphere, seconds = load_scene("pmt-sphere"), {}
    for pmts in (1800, 18_000, 180_000):
        file = bench.folder / f"{pmts}.gdml"
        file.write_text(re.sub(r'(name="count" value=)"\d+"', rf'\1"{pmts}"', sphere.file.read_text()))
        with bench.simulation(file) as simulation:
            seconds[pmts] = best_seconds_a_step(simulation, bench.count(5e8), {"half": 500, "wavelength": [380, 500]})
        yield f"{pmts:,} PMTs: a step costs {seconds[pmts] / seconds[1800]:.2f} times that with 1,800"


def best_seconds_a_step(simulation: Simulation, count: int, source: Any = None) -> float:
    results = (simulation.propagate(source, count=count, save=()) for _ in range(3))
    return min(kernel_seconds(result) / result.summary["steps"] for result in results)


def scans(bench: Bench) -> Iterator[str]:
    count, values = bench.count(1e7), {"water.ABSLENGTH": np.linspace(100, 1000, 100).tolist()}
    with bench.simulation() as simulation:
        _, point = warm(lambda: simulation.propagate(count=count, save=()))
    wall, _ = timed(lambda: scan("tank", values, count=count, **bench.options))
    yield line("A scan of 100 points", 100 * count, wall, 100 * kernel_seconds(point))


def maps(bench: Bench) -> Iterator[str]:
    options = {"bins": (40, 50, 50), "count": bench.count(1e5), "medium": "argon", **bench.options}
    wall, library = timed(lambda: make_map("argon-box", bench.folder / "map", **options))
    yield line("A map of 100,000 voxels", library.summary["photons"], wall, library.summary["seconds"]["propagate"])


def main(description: str, all_jobs: Iterable[Callable[[Bench], Iterator[str]]], precision: str) -> None:
    jobs = {job.__name__: job for job in all_jobs}
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("jobs", nargs="*", default=list(jobs), metavar="JOB", help=", ".join(jobs))
    parser.add_argument("--backend", default="auto")
    parser.add_argument("--precision", default=precision)
    parser.add_argument("--scale", type=float)
    arguments = parser.parse_args()
    if unknown := set(arguments.jobs) - jobs.keys():
        parser.error(f"there is no job {unknown.pop()}; choose from {', '.join(jobs)}")
    warnings.simplefilter("ignore", PhotonbenchWarning)
    backend = runnable(arguments.backend).name
    scale = arguments.scale or (1 if backend == "gpu" else 1e-3)
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench({"backend": backend, "precision": arguments.precision}, scale, Path(folder))
        for name in arguments.jobs:
            for text in jobs[name](bench):
                print(text, flush=True)


if __name__ == "__main__":
    main(__doc__, (memory, small_events, large_runs, host_arrays, determinism, growth, scans, maps), precision="single")
