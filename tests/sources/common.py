"""One scene for most tests of sources, and ways to look at photons."""

from types import SimpleNamespace

import numpy as np
from scipy import stats

from photonbench.photons import rows as r
from photonbench.photons.births import birth_flags
from photonbench.sources.choose import resolve_source
from tests.scenes import Lab, box

WATER_INDEX = [(2.0, 1.30), (3.0, 1.35), (4.0, 1.45)]
PEAKED_INDEX = [(2.0, 1.2), (2.5, 1.6), (3.0, 1.2), (3.5, 1.25), (4.0, 1.7), (4.5, 1.3)]
PLASTIC = {
    "RINDEX": 1.5,
    "SCINTILLATIONCOMPONENT1": [(2.0, 0), (2.2, 1), (2.4, 3), (2.5, 0)],
    "SCINTILLATIONCOMPONENT2": [(2.6, 1), (3.0, 1)],
    "SCINTILLATIONCOMPONENT3": [(3.1, 1), (3.5, 1)],
}
PLASTIC_CONSTANTS = {
    "SCINTILLATIONYIELD": 1000,
    "RESOLUTIONSCALE": 2,
    **{f"SCINTILLATIONYIELD{n}": weight for n, weight in enumerate((5, 3, 2), 1)},
    **{f"SCINTILLATIONTIMECONSTANT{n}": decay for n, decay in enumerate((2, 20, 200), 1)},
    "SCINTILLATIONRISETIME1": 1,
}


def bench_lab():
    """Three cubes of 100 mm along z, in air: water at -200, plastic at 0, and one with a peaked index at 200."""
    lab = Lab()
    lab.material("water", RINDEX=WATER_INDEX)
    lab.material("plastic", constants=PLASTIC_CONSTANTS, **PLASTIC)
    lab.material("peaked", RINDEX=PEAKED_INDEX)
    for name, z in (("water", -200), ("plastic", 0), ("peaked", 200)):
        lab.add(f"{name}_cube", box(100), name, at=(0, 0, z))
    return lab


def photons_of(scene, source, count=None, **options):
    resolved = resolve_source(scene, source, count=count, **options)
    wide = resolved.births(0, resolved.count)
    return SimpleNamespace(
        source=resolved,
        births=wide,
        rows=resolved.rows(0, resolved.count),
        position=r.positions(wide),
        time=r.times(wide),
        direction=r.directions(wide),
        polarization=r.polarizations(wide),
        wavelength=r.wavelengths(wide),
        energy=r.HC / r.wavelengths(wide),
        flag=birth_flags(wide),
    )


def follows(values, cdf):
    return stats.kstest(values, cdf).pvalue > 1e-3


def is_uniform(values, low, high):
    return follows(values, stats.uniform(low, high - low).cdf)


def is_share(found, chance):
    return stats.binomtest(int(found.sum()), len(found), chance).pvalue > 1e-3


def cdf_of(density, low, high):
    x = np.linspace(low, high, 20001)
    running = np.cumsum(density((x[1:] + x[:-1]) / 2))
    return lambda values: np.interp(values, x, np.r_[0, running / running[-1]])


def genstep(kind, count, *rows, integers=()):
    """`rows` are rows 1 to 5; `integers` are (row, column, value)."""
    step = np.array([(0, 0, 0, 0), *rows], np.float32)
    for row, column, value in ((0, 0, kind), (0, 3, count), *integers):
        step.view(np.int32)[row, column] = value
    return step


def torch(kind, count=100, *, at=(1, 2, 3), direction=(0, 0, 1), zenith=(0, 1), azimuth=(0, 1), radius=10, phase=0):
    rows = (*at, 7), (*direction, 0), (0, 0, 0, 500), (*zenith, *azimuth), (radius, phase, 0, 0)
    return genstep(6, count, *rows, integers=[(5, 3, kind)])


def cherenkov_genstep(count, *, z=-210, inverse_beta=1.1, wavelengths=(350, 600), yields=(3, 1)):
    rows = (0, 0, z, 5), (0, 0, 20, 25), (0, -1, 1, 280), (inverse_beta, *wavelengths, 0.8), (0.4, *yields, 260)
    return genstep(18, count, *rows)


def scintillation_genstep(count, *, kind=16, component=2, charge=1, z=-10):
    rows = (0, 0, z, 5), (0, 0, 20, 20), (0, charge, 1, 10), (0, 0, 0, 0), (30, 0, 0, 0)
    return genstep(kind, count, *rows, integers=[(4, 0, component)])


def events_in(source):
    """Each one's number and photons."""
    return np.column_stack([source.events.numbers, source.events.sizes()]).tolist() if source.events else []
