"""Photons from the emitters' tables, in NumPy. kernel/sources/ does the same, number for number."""
