"""An optical bench: many small experiments side by side in one scene, so that one kernel serves them all.

A station is a cube of the near material, 2 m wide, whose middle holds the face z = 0 of a block of the far material.
Photons start above that face, and take one step.
"""

import zlib
from dataclasses import dataclass

import numpy as np

from photonbench.photons import rows
from photonbench.photons.flags import Flag
from tests.scenes import Lab, box

PITCH = 2500


def build(materials, stations):
    """`stations` maps a name to the near material, the far one, and the keywords of the block's skin or None."""
    lab = Lab(box(2 * PITCH * 8, 2 * PITCH * 8, PITCH), "G4_Pb")
    for name, properties in materials.items():
        lab.material(name, **properties)
    for name, (near, far, surface) in stations.items():
        lab.add(f"{name} cell", box(2000), near, at=centre_of(name, stations))
        lab.add(f"{name} block", box(1800, 1800, 100), far, f"{name} cell", at=(0, 0, -50))
        if surface:
            lab.surface(name, skin=f"{name} block", **surface)
    return lab


def centre_of(name, stations):
    row, column = divmod(list(stations).index(name), 7)
    return np.array([column - 3, row - 3, 0.0]) * PITCH


def beam(centre, count, degrees, polarization, wavelength, height):
    """In the plane y = 0, aimed at `centre`. The polarization is in degrees from s towards p."""
    angle, twist = np.radians(degrees), np.radians(polarization)
    direction = np.array([np.sin(angle), 0, -np.cos(angle)])
    field = np.cos(twist) * np.array([0, 1, 0]) + np.sin(twist) * np.array([np.cos(angle), 0, np.sin(angle)])
    start = centre - height * direction
    return rows.pack(start, 0, direction, field, wavelength, flag=Flag.TO, photon_id=np.arange(count))


@dataclass
class Outcome:
    start: np.ndarray  # one row
    photons: np.ndarray
    branches: int = 0

    def __getitem__(self, chosen):
        return Outcome(self.start, self.photons[self.flags == chosen if isinstance(chosen, Flag) else chosen])

    @property
    def flags(self):
        return rows.last_flags(self.photons)

    @property
    def directions(self):
        return rows.directions(self.photons).astype(float)

    @property
    def polarizations(self):
        return rows.polarizations(self.photons).astype(float)

    @property
    def paths(self):
        return np.linalg.norm(rows.positions(self.photons) - rows.positions(self.start), axis=1)

    @property
    def times(self):
        return rows.times(self.photons)

    @property
    def energies(self):
        return rows.HC / rows.wavelengths(self.photons).astype(float)

    def assert_shares(self, **shares):
        """The flags named have these chances, and no other flag occurs."""
        assert np.isin(self.flags, [Flag[name] for name, share in shares.items() if share > 0]).all()
        for name, share in shares.items():
            assert_share(self.flags == Flag[name], share)

    def assert_transverse(self):
        np.testing.assert_allclose(np.linalg.norm([self.directions, self.polarizations], axis=2), 1, atol=1e-5)
        np.testing.assert_allclose((self.directions * self.polarizations).sum(axis=1), 0, atol=1e-4)


def assert_share(chosen, share):
    assert abs(chosen.mean() - share) <= 4.5 * np.sqrt(share * (1 - share) / len(chosen)) + 1e-12


def assert_distributed(values, cumulative):
    """Kolmogorov's test at a level of 1e-5."""
    expected = cumulative(np.sort(values))
    assert len(values) > 1000
    assert abs(expected - (np.arange(len(values)) + 0.5) / len(values)).max() < 2.5 / np.sqrt(len(values))


def write_surface_table(path, numbers):
    """As Geant4's data set holds one. Only the numbers other than zero are formatted, which is much quicker."""
    flat, text, written = numbers.ravel(), [], 0
    for index in np.flatnonzero(flat):
        text.append("0 " * (index - written) + f"{flat[index]:.6f} ")
        written = index + 1
    path.write_bytes(zlib.compress(("".join(text) + "0 " * (len(flat) - written)).encode(), 1))
