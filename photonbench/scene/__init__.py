"""A detector as frozen data: solids, volumes, materials, surfaces. Lengths in mm, times in ns, angles in rad."""
