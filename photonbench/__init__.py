"""Optical photon simulation and benchmarks."""
