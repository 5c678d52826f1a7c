"""Sweeps, baselines and profiles."""
