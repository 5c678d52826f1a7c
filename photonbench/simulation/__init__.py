"""Runs: a scene, a source and a backend put together."""
