"""What happens to a photon at a boundary."""
