"""Photon libraries: what each sensor sees from each voxel."""
