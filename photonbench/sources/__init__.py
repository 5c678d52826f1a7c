"""Where photons come from."""
