"""The layout of a photon, its flags and its random streams."""
