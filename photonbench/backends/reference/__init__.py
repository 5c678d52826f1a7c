"""The physics in NumPy and float64, independent of the kernel."""
