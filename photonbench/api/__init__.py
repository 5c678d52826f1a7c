"""The Python entries that leave the same folder as their commands, plots included."""
