"""Rays into the frames of placements, and normals back out. A placement that changes nothing costs nothing."""

from dataclasses import replace

import numpy as np

from photonbench.arrays import Floats, Ints
from photonbench.geometry.layout import Layout
from photonbench.geometry.navigation.rays import Rays
from photonbench.geometry.navigation.vectors import apply


class Frames:
    """Placement -1, which pads paths, is the identity."""

    def __init__(self, layout: Layout) -> None:
        self._rotations = np.concatenate([layout.rotations, [np.eye(3)]]).transpose(1, 2, 0).copy()
        self._translations = np.concatenate([layout.translations, [np.zeros(3)]]).T.copy()
        self._turns = (self._rotations != np.eye(3)[:, :, None]).any(axis=(0, 1))
        self._shifts = self._translations.any(axis=0)
        self._any_moves = bool(self._turns.any() or self._shifts.any())

    def into(self, placements: Ints, rays: Rays) -> Rays:
        """From the mothers' frames."""
        if not self._any_moves:
            return rays
        points, directions = rays.points, rays.directions
        if self._shifts.take(placements).any():
            points = points - self._translations.take(placements, axis=1)
        if self._turns.take(placements).any():
            inverses = self._rotations.take(placements, axis=2).swapaxes(0, 1)
            points, directions = apply(inverses, points), apply(inverses, directions)
        return replace(rays, points=points, directions=directions)

    def along(self, paths: Ints, rays: Rays) -> Rays:
        """From the world's frame into those in which paths (depth, N) end."""
        for placements in paths[1:]:
            rays = self.into(placements, rays)
        return rays

    def out_of(self, paths: Ints, vectors: Floats) -> Floats:
        """Directions from the frames in which paths (depth, N) end into the world's."""
        for placements in paths[:0:-1]:
            if self._any_moves and self._turns.take(placements).any():
                vectors = apply(self._rotations.take(placements, axis=2), vectors)
        return vectors
