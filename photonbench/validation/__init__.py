"""Whether two backends give the same photons."""
