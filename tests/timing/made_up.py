"""Timings with a known truth."""

import numpy as np
import pandas as pd

from photonbench.timing.result import Sweep
from photonbench.timing.samples import Sample

GPU = {"name": "Made-up GPU", "compute_capability": "9.0", "multiprocessors": 132, "memory_gb": 85}
MACHINE = {"photonbench": "0.1.0", "cpu": "Made-up CPU", "cores": 16, "gpus": [GPU], "driver": "580.65.06"}


def samples(backend, overhead, cost, counts, *, rng=None, noise=0.0, spikes=0.0, repeats=5, steps=6.0, **columns):
    """Wall times of overhead + cost x photons, scattered by `noise`; a share `spikes` takes 2 to 10 times as long."""
    rng = rng or np.random.default_rng(0)
    rows = []
    for number in range(1 + repeats):
        for photons in map(int, counts):
            luck = np.exp(noise * rng.normal()) * (rng.uniform(2, 10) if rng.random() < spikes else 1)
            sample = Sample(
                scene="tank",
                backend=backend,
                precision="double",
                photons=photons,
                repeat=max(0, number - 1),
                warmup=int(number == 0),
                wall_s=(overhead + cost * photons) * luck * (50 if number == 0 else 1),
                propagate_s=(0.25 * overhead + 0.8 * cost * photons) * luck,
                steps=round(steps * photons + 4 * photons**0.5 * rng.normal()),
                hits=photons // 10,
                cut=0,
                threads=1,
                ranks=1,
                seed=number,
                generate_s=0.1 * cost * photons * luck,
                upload_s=0.0,
                download_s=0.06 * cost * photons * luck,
                setup_s=0.5 if backend == "gpu" else 0.1,
                compile_s=2.0,
                yardstick_s=0.03,
                contention=0.0,
            )
            rows.append(vars(sample) | columns)
    return pd.DataFrame(rows)


def sweep_of(*tables, machine=MACHINE, **options):
    record = {"options": {"counts": None, "budget": 60.0, "check": None, **options}, "machine": machine}
    return Sweep(pd.concat(tables, ignore_index=True), record)


def gpu_cpu_and_geant4(noise=0.0, **options):
    """The GPU costs 1 ns a photon, Geant4 10 us; the budget stopped the CPU at 1e7 and Geant4 at 1e5."""
    counts, rng = 10 ** np.arange(2, 9), np.random.default_rng(1)
    return sweep_of(
        samples("gpu", 1.1e-3, 1e-9, counts, noise=noise, rng=rng),
        samples("cpu", 1e-4, 1e-7, counts[:6], noise=noise, rng=rng, threads=16),
        samples("geant4", 1e-4, 1e-5, counts[:4], noise=noise, rng=rng),
        **options,
    )
